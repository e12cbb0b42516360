"""The CPU's loops over the stages. A strip is one vector of samples, with its rows contiguous."""

from typing import Any

from numba import njit

from mppi_ros.compiler import lanes
from mppi_ros.compiler.atomics import compare_and_swap, fetch_and_add, let_others_run
from mppi_ros.compiler.link import LINKED
from mppi_ros.compiler.primitives import Buffer
from mppi_ros.compiler.vector import LANES
from mppi_ros.core.layout import ALIKE, EXTRA_STEPS, MEAN, Shape
from mppi_ros.core.philox import box_muller, philox
from mppi_ros.core.program import Program
from mppi_ros.core.stages import (
    clear,
    generate_action_weights,
    generate_normals,
    merge,
    populate_cost,
    reduce_actions,
    reduce_alike,
    weigh_whole_costs,
)

TILE = 128  # samples
STRIPS = TILE // LANES
CLAIMED, FINISHED = 0, 16  # counters of parts, a cache line apart
SHAPE: Shape = LINKED

_FLOATS = "f4[::1]"
_TABLES = f"UniTuple({_FLOATS}, 3)"


def roll_out(
    tile: Buffer, column: int, sample: int, steps: int, inputs: Buffer, tables: Any
) -> Any:
    """Stages 1 to 3 for one strip."""
    for draw in range((steps * SHAPE.actions + 3) // 4):
        generate_normals(tile, column, sample, draw, steps, inputs)
    return populate_cost(tile, column, sample, steps, inputs, tables)


def solve(
    counters: Any,
    end: int,
    samples: int,
    steps: int,
    inputs: Buffer,
    tables: Any,
    tile: Buffer,
    partials: Buffer,
    sums: Buffer,
) -> None:
    """Works on the parts of one call until none is left. Every thread runs this.

    Parts are numbered on from call to call, up to `end`, so a thread that comes late cannot take
    one of the next call. Whoever is given `sums` waits for all parts and merges them in their
    order, which makes the result the same for any number of threads.
    """
    record = MEAN + SHAPE.actions
    size = (steps + EXTRA_STEPS) * record
    parts, pitch = len(partials) // size, len(tile) // STRIPS
    alike = steps if inputs[ALIKE] else 0  # steps that need no weights of their own
    while fetch_and_add(counters, CLAIMED, 0) < end:
        ticket = fetch_and_add(counters, CLAIMED, 0)
        if ticket >= end or not compare_and_swap(counters, CLAIMED, ticket, ticket + 1):
            continue
        part = ticket % parts
        for step in range(steps + EXTRA_STEPS):
            clear(partials, part * size + step * record)
        for first in range(part * TILE, samples, parts * TILE):
            for column in range(0, len(tile), pitch):  # a count that LLVM will not unroll
                sample = first + column // pitch * LANES
                whole = roll_out(tile, column, sample, steps, inputs, tables)
                if alike:
                    weigh_whole_costs(tile, column, sample, samples, steps, inputs, whole)
                else:
                    generate_action_weights(tile, column, sample, samples, steps, inputs, whole)
            for step in range(alike, steps + EXTRA_STEPS):
                reduce_actions(tile, pitch, step, steps, partials, part * size + step * record)
            for step in range(alike):
                reduce_alike(tile, pitch, step, steps, partials, part * size + step * record)
        fetch_and_add(counters, FINISHED, 1)
    if len(sums):
        while fetch_and_add(counters, FINISHED, 0) < end:
            let_others_run()
        for at in range(0, size, record):
            clear(sums, at)
            for part in range(parts):
                merge(sums, at, partials, part * size + at)


def replay(strips: int, steps: int, inputs: Buffer, tables: Any, tile: Buffer) -> None:
    """Leaves the first strips' detailed results in `tile`."""
    for strip in range(strips):
        roll_out(tile, strip * (len(tile) // strips), strip * LANES, steps, inputs, tables)


def link_solve(program: Program) -> Any:
    """`solve`, compiled for `program`."""
    buffers = ", ".join([_FLOATS] * 3)
    return link_cpu(
        program, solve, f"void(i8[::1], i8, i8, i8, {_FLOATS}, {_TABLES}, {buffers})", False
    )


def link_replay(program: Program) -> Any:
    """`replay`, compiled for `program`."""
    return link_cpu(program, replay, f"void(i8, i8, {_FLOATS}, {_TABLES}, {_FLOATS})", True)


def link_cpu(
    program: Program, entry: Any, signature: str, detailed: bool, strips: int = STRIPS
) -> Any:
    """`entry` and the stages that it calls, as vector code."""
    options = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    inner = njit(forceinline=True, no_cpython_wrapper=True, **options)
    outer = njit(signature, cache=True, nogil=True, **options)
    sizes = {"STRIDE": LANES, "PADDING": 0, "UNROLL": 1, "STRIPS": strips}
    # Left as a loop, Philox's rounds would keep more vectors live than AVX2 has registers.
    sizes |= {noise.__name__: lanes.unrolled(noise) for noise in (philox, box_muller)}
    return program.link(entry, lanes.bindings, sizes, inner, outer, detailed)
