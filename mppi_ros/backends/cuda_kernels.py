"""The GPU's loops over the stages: three kernels, run in this order.

A tile is one warp's 32 samples. It stays in shared memory from the first stage to the last, so a
sample's noise and costs never reach device memory.
"""

from typing import Any

from numba import cuda, float32, int32, uint32

from mppi_ros.backends import cuda_primitives
from mppi_ros.compiler.link import LINKED
from mppi_ros.compiler.primitives import Buffer, read, span, store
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
MAX_WARPS = 8  # in a block of `roll_out`
EVERY_THREAD = 0xFFFFFFFF
PADDING = 1  # puts the threads of a reduction, a step each, on different banks of shared memory
SHAPE: Shape = LINKED
RECORD: int = LINKED  # floats in a record of the sums
IN_SHARED_MEMORY: bool = LINKED  # False for tiles too large for it, which go to `scratch`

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
    inputs: Buffer,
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
    column, warp, size = thread % WARP, thread // WARP, (steps + EXTRA_STEPS) * RECORD
    if IN_SHARED_MEMORY:
        sums = cuda.shared.array(0, float32)
    else:
        sums = scratch[block * (len(scratch) // blocks) :]
    tile = sums[uint32(size) :]
    fetched = float32(0.0)
    for i in span(8 * thread, len(inputs), 8 * threads):
        fetched += read(inputs, i, 0)  # into the cache, while the noise is drawn
    for step in span(thread, steps + EXTRA_STEPS, threads):
        clear(sums, step * RECORD)
    for first in span(block * WARP, samples, blocks * WARP):
        sample = first + column
        for draw in span(warp, (steps * SHAPE.actions + 3) // 4, threads // WARP):
            generate_normals(tile, column, sample, draw, steps, inputs)
        cuda.syncthreads_or(int32(fetched > float32(0.0)))  # which keeps those reads
        if warp == 0:
            whole = populate_cost(tile, column, sample, steps, inputs, (spline, grid, recorded))
            generate_action_weights(tile, column, sample, samples, steps, inputs, whole)
        cuda.syncthreads()
        for step in span(thread, steps + EXTRA_STEPS, threads):
            reduce_actions(tile, 1, step, steps, sums, step * RECORD)
        cuda.syncthreads()
    for i in span(thread, size, threads):
        store(partials, block * size, i, sums[i])


@cuda.jit(fastmath=True)
def merge_blocks(parts: int, partials: Buffer, sums: Buffer) -> None:
    """Merges one step's records of `parts` blocks, pairwise, and writes the result to the host."""
    step, steps = cuda.blockIdx.x, cuda.gridDim.x
    thread, threads = cuda.threadIdx.x, cuda.blockDim.x
    mine, other = cuda.local.array(RECORD, float32), cuda.local.array(RECORD, float32)
    of_warps = cuda.shared.array((WARP, RECORD), float32)
    clear(mine, 0)
    for part in span(thread, parts, threads):
        for i in span(RECORD):
            other[i] = read(partials, (part * steps + step) * RECORD, i)
        merge(mine, 0, other, 0)
    merge_across_warp(mine, other)
    if thread % WARP == 0:
        for i in span(RECORD):
            of_warps[thread // WARP, i] = mine[i]
    cuda.syncthreads()
    if thread < WARP:
        clear(mine, 0)
        if thread < threads // WARP:
            for i in span(RECORD):
                mine[i] = of_warps[thread, i]
        merge_across_warp(mine, other)
        if thread == 0:
            for i in span(RECORD):
                store(sums, step * RECORD, i, mine[i])


def merge_across_warp(mine: Buffer, other: Buffer) -> None:
    """Leaves the merged records of a warp's threads in those of its first."""
    for level in span(5):
        for i in span(RECORD):
            other[i] = cuda.shfl_down_sync(EVERY_THREAD, mine[i], 1 << level)
        merge(mine, 0, other, 0)


SIGNATURES = {
    upload: f"void({_FLOATS}, {_FLOATS})",
    roll_out: f"void(int32, int32, {', '.join([_FLOATS] * 6)})",
    merge_blocks: f"void(int32, {_FLOATS}, {_FLOATS})",
}


def link_kernel(
    program: Program, kernel: Any, in_shared_memory: bool = True, unroll: int = 1
) -> Any:
    """A kernel with its stages bound to `program`, which compiles on first use."""
    sizes = {"STRIDE": WARP, "PADDING": PADDING, "STRIPS": WARP, "UNROLL": unroll}
    sizes |= {"RECORD": MEAN + program.shape.actions, "IN_SHARED_MEMORY": in_shared_memory}
    inner = cuda.jit(device=True, fastmath=True, forceinline=True)
    # Told that one block is all it needs to fit, ptxas spends registers on interleaving the steps.
    bounds = (MAX_WARPS * WARP, 1) if unroll > 1 else None
    outer = cuda.jit(fastmath=True, cache=True, launch_bounds=bounds)
    return program.link(kernel.py_func, cuda_primitives.bindings, sizes, inner, outer)
