"""The GPU's loops over the stages: three kernels, run in this order.

A tile is one warp's 32 samples. It stays in shared memory from the first stage to the last, so a
sample's noise and costs never reach device memory.
"""

from typing import Any

from numba import cuda, float32

from mppi_ros.backends import cuda_primitives
from mppi_ros.compiler.link import LINKED
from mppi_ros.compiler.primitives import Buffer, span
from mppi_ros.core.layout import EXTRA_STEPS, MEAN, Shape
from mppi_ros.core.program import Program
from mppi_ros.core.stages import (
    clear,
    generate_action_weights,
    generate_normals,
    merge,
    populate_cost,
    reduce_actions,
)

WARP = 32
PADDING = 1  # puts the threads of a reduction, a step each, on different banks of shared memory
SHAPE: Shape = LINKED
SHARED_INPUTS: int = LINKED  # their size; 0 if they and the tile are too large for shared memory

_FLOATS = "float32[::1]"


@cuda.jit(fastmath=True)
def upload(host: Buffer, inputs: Buffer) -> None:
    """Copies the inputs from mapped host memory, sooner than the copy engine would."""
    i = cuda.grid(1)
    if i < len(inputs):
        inputs[i] = host[i]


@cuda.jit(fastmath=True)
def roll_out(
    samples: int,
    steps: int,
    given: Buffer,
    spline: Buffer,
    grid: Buffer,
    recorded: Buffer,
    scratch: Buffer,
    partials: Buffer,
) -> None:
    """Stages 1 to 5 for each of a block's tiles, summed into the block's part of `partials`.

    One warp runs the chain of dependent steps. Any others share the work before and after it.
    """
    block, blocks = cuda.blockIdx.x, cuda.gridDim.x
    thread, threads = cuda.threadIdx.x, cuda.blockDim.x
    column, warp, record = thread % WARP, thread // WARP, MEAN + SHAPE.actions
    if SHARED_INPUTS:
        tile, inputs = cuda.shared.array(0, float32), cuda.shared.array(SHARED_INPUTS, float32)
        for i in span(thread, SHARED_INPUTS, threads):
            inputs[i] = given[i]
    else:
        tile, inputs = scratch[block * (len(scratch) // blocks) :], given
    for step in span(thread, steps + EXTRA_STEPS, threads):
        clear(partials, (step * blocks + block) * record)
    for first in span(block * WARP, samples, blocks * WARP):
        cuda.syncthreads()
        sample = first + column
        for draw in span(warp, (steps * SHAPE.actions + 3) // 4, threads // WARP):
            generate_normals(tile, column, sample, draw, steps, inputs)
        cuda.syncthreads()
        if warp == 0:
            whole = populate_cost(tile, column, sample, steps, inputs, (spline, grid, recorded))
            generate_action_weights(tile, column, sample, samples, steps, inputs, whole)
        cuda.syncthreads()
        for step in span(thread, steps + EXTRA_STEPS, threads):
            reduce_actions(tile, 1, step, steps, partials, (step * blocks + block) * record)


@cuda.jit(fastmath=True)
def merge_blocks(parts: int, partials: Buffer, sums: Buffer) -> None:
    """Merges one step's `parts` records, pairwise, and writes the result to the host."""
    step, thread, threads = cuda.blockIdx.x, cuda.threadIdx.x, cuda.blockDim.x
    record = MEAN + SHAPE.actions
    merged = cuda.shared.array(0, float32)
    clear(merged, thread * record)
    for part in span(thread, parts, threads):
        merge(merged, thread * record, partials, (step * parts + part) * record)
    cuda.syncthreads()
    half = threads // 2
    while half:
        if thread < half:
            merge(merged, thread * record, merged, (thread + half) * record)
        cuda.syncthreads()
        half //= 2
    for i in span(thread, record, threads):
        sums[step * record + i] = merged[i]


SIGNATURES = {
    upload: f"void({_FLOATS}, {_FLOATS})",
    roll_out: f"void(int32, int32, {', '.join([_FLOATS] * 6)})",
    merge_blocks: f"void(int32, {_FLOATS}, {_FLOATS})",
}


def link_kernel(program: Program, kernel: Any, shared_inputs: int = 0) -> Any:
    """A kernel with its stages bound to `program`, which compiles on first use."""
    sizes = {"STRIDE": WARP, "STRIPS": WARP, "PADDING": PADDING, "SHARED_INPUTS": shared_inputs}
    inner = cuda.jit(device=True, fastmath=True, forceinline=True)
    outer = cuda.jit(fastmath=True, cache=True)
    return program.link(kernel.py_func, cuda_primitives.bindings, sizes, inner, outer)
