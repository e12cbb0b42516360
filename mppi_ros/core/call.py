"""The host's part of a call, before and after the backend's.

It is compiled because a controller sleeps between calls, and Python that has gone cold in the
caches takes several times as long as the GPU does.
"""

import math
from functools import cache
from typing import Any

from numba import from_dtype, njit, types

from mppi_ros.compiler.link import link
from mppi_ros.core.curve import nearest_row, project
from mppi_ros.core.layout import FIRST_DT, HEADER, INVERSE_TEMPERATURE, SPLINE_OFFSET, SPLINE_ROW
from mppi_ros.core.memory import MEMORY, Memory
from mppi_ros.core.plan import SENT, output_action, update_plan, warm_start
from mppi_ros.core.temperature import effective_samples, steer_temperature

ORIGIN_RANGE = 100.0  # m that the vehicle may be from the origin; float32 resolves 8 um there

# What `prepare` finds.
READY, NOT_FINITE, FAR_FROM_ORIGIN, NO_TEMPERATURE = range(4)


def prepare(
    holder: Any, request: Any, rows: Any, plan: Any, actuators: Any, inputs: Any, words: Any
) -> int:
    """Turns `request`, the state and then the time, into the kernels' inputs.

    `rows` is the spline, and `words` is `inputs` as 64-bit integers.
    """
    memory, states, (steps, actions) = holder[0], len(request) - 1, plan.shape
    for value in request:
        if not math.isfinite(value):
            return NOT_FINITE
    for index, origin in ((memory.x, memory.origin_x), (memory.y, memory.origin_y)):
        if index >= 0 and abs(request[index] - origin) > ORIGIN_RANGE:
            return FAR_FROM_ORIGIN
    locate(memory, request, rows, inputs)
    warm_start(memory, plan, request[states])

    previous, nominal = HEADER + actions * actions, len(inputs) - steps * actions  # see `Shape`
    for i in range(states):
        origin = memory.origin_x * (i == memory.x) + memory.origin_y * (i == memory.y)
        inputs[previous + actions + i] = request[i] - origin
    for i in range(actions):
        inputs[previous + i] = actuators[SENT, i]
        for step in range(steps):
            inputs[nominal + step * actions + i] = plan[step, i]
    words[0], words[1] = memory.seed, memory.calls
    memory.calls += 1
    inputs[FIRST_DT] = memory.first_dt
    inputs[INVERSE_TEMPERATURE] = 1.0 / memory.temperature
    return NO_TEMPERATURE if math.isnan(memory.temperature) else READY


def locate(memory: Memory, state: Any, rows: Any, inputs: Any) -> None:
    """Finds the state's place on the spline, if there is one, near the last."""
    if memory.spacing and memory.x >= 0 and memory.y >= 0:
        x, y = state[memory.x], state[memory.y]
        heading = state[memory.yaw] + memory.turn if memory.yaw >= 0 else math.nan
        spacing, closed = memory.spacing, memory.closed
        place = project(rows, spacing, closed, x, y, heading, memory.progress)
        memory.progress, memory.offset = place
        row, beyond = nearest_row(rows.shape[1], spacing, closed, memory.progress)
        inputs[SPLINE_ROW], inputs[SPLINE_OFFSET] = row, beyond


def finish(holder: Any, plan: Any, actuators: Any, inputs: Any, sums: Any) -> bool:
    """Leaves the action in `actuators[SENT]`. If no sample was valid, U stays and it says so."""
    memory, valid = holder[0], effective_samples(sums, 0) > 0.0
    if valid:
        update_plan(memory, plan, actuators, sums)
    output_action(memory, plan, actuators)
    steer_temperature(memory, sums, 1.0 / inputs[INVERSE_TEMPERATURE])
    return valid


@cache
def compiled() -> tuple[Any, Any]:
    """`prepare` and `finish`, as functions that do not even look at their arguments' types.

    They take the array that holds the memory: passing a record costs more than all their work.
    """
    holder, f4, f8 = from_dtype(MEMORY)[::1], types.float32, types.float64
    before = (holder, f8[::1], f8[:, ::1], f4[:, ::1], f8[:, ::1], f4[::1], types.uint64[::1])
    after = (holder, f4[:, ::1], f8[:, ::1], f4[::1], f4[:, ::1])
    options = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    inner, outer = njit(no_cpython_wrapper=True, **options), njit(cache=True, **options)
    return (
        link(prepare, {}, "", inner, outer).compile(before),
        link(finish, {}, "", inner, outer).compile(after),
    )
