"""Times `generate_action` from the state on the host to the action on the host."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mppi_ros.core.controller import MppiController
from mppi_ros.settings.build import make_controller
from mppi_ros.settings.schema import Settings
from mppi_ros.sim.bodies import Body, make_body
from mppi_ros.sim.world import load_world

PERIOD = 0.02  # s of simulated time between calls
STRETCH = 1000  # calls at most that are simulated
WARM_UP = 20  # calls that are not timed


class Timing(NamedTuple):
    """The calls' durations, and the states that the vehicle went through."""

    microseconds: NDArray[np.float64]
    states: list[Any]

    def summary(self) -> dict[str, float]:
        """The median and the 99th percentile."""
        p50, p99 = np.percentile(self.microseconds, [50, 99]).round(1).tolist()
        return {"p50_us": p50, "p99_us": p99, "calls": len(self.microseconds)}


def set_up(settings: Settings) -> tuple[MppiController, Body]:
    """A controller with the track and map of `settings`, and a vehicle at the start."""
    track, grid = load_world(settings)
    controller, body = make_controller(settings), make_body(settings)
    if track:
        controller.set_spline(track.spline())
        body.place(**dict(zip(("x", "y", "yaw"), track.start, strict=True)))
    if grid:
        controller.set_map(grid)
    return controller, body


def time_calls(
    act: Callable[[Any, float], Any],
    body: Body,
    calls: int,
    pause: float = 0.0,
    progress: Callable[[range], Any] = iter,
) -> Timing:
    """Times `act(state, time)` on the states that it drives `body` through.

    The states of a stretch are recorded first and then given again, so that the simulation does
    not come between the timed calls: only a sleep of `pause` seconds does.
    """
    steps = max(round(PERIOD / body.timestep), 1)
    period, states = steps * body.timestep, []
    for call in progress(range(min(calls, STRETCH))):
        states.append(body.state)
        action = act(body.state, call * period)
        for _ in range(steps):
            body.step(action)
    durations = np.empty(WARM_UP + calls)
    for call in progress(range(len(durations))):
        state, now = states[call % len(states)], (len(states) + call) * period
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        act(state, now)
        durations[call] = time.perf_counter() - start
    return Timing(1e6 * durations[WARM_UP:], states)
