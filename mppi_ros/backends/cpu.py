"""The CPU backend: vector code on all cores."""

import ctypes
import os
import threading
import weakref
from queue import SimpleQueue
from typing import Any

import numpy as np

from mppi_ros.backends.backend import Backend, Floats
from mppi_ros.backends.cpu_kernels import FINISHED, STRIPS, TILE, link_replay, link_solve
from mppi_ros.compiler.vector import LANES
from mppi_ros.core.program import Program
from mppi_ros.core.settings import MppiSettings

MAX_PARTS = 64
STEPS_FOR_A_THREAD = 8192  # sample steps that are worth the time it takes to wake one

_current_core = ctypes.PyDLL(None).sched_getcpu


class Replayer:
    """`Backend.replay` on the calling thread."""

    def __init__(self, program: Program, steps: int) -> None:
        self._kernel, self._shape, self._steps = link_replay(program), program.detailed_shape, steps

    def __call__(self, inputs: Floats, tables: tuple[Floats, ...], samples: int) -> Floats:
        strips, rows, steps = -(-samples // LANES), self._shape.rows, self._steps
        tile = np.empty((strips, steps + 1, rows, LANES), np.float32)
        self._kernel(strips, steps, inputs, tables, tile.reshape(-1))
        results = tile[:, :, self._shape.actions + 1 :, :samples]
        return results.transpose(0, 3, 1, 2).reshape(strips * results.shape[3], steps + 1, -1)[
            :samples
        ]


class CpuBackend(Backend):
    """The caller and a few workers claim parts of the samples, all without the GIL.

    Nobody waits for a worker that has not started, so a core that another process holds costs
    little. Numba's own pools wait for every thread.

    Each worker has its own share of the cores, and the caller stands in for the one whose share it
    is on. Left to itself, Linux often wakes a worker on the caller's core while another idles.
    """

    name = "cpu"

    def __init__(self, program: Program, settings: MppiSettings) -> None:
        super().__init__(program, settings)
        self._kernel, self._replayer = link_solve(program), Replayer(program, self.steps)
        self._parts = min(-(-self.samples // TILE), MAX_PARTS)
        useful = min(self._parts, -(-self.samples * self.steps // STEPS_FOR_A_THREAD))
        cores = sorted(os.sched_getaffinity(0))
        threads = min(settings.threads or len(cores), useful)
        self.description = f"{threads} thread{'s' * (threads > 1)}, {LANES} lanes"
        self._counters, self._end = np.zeros(2 * FINISHED, np.int64), 0
        self._partials = np.zeros(self._parts * self.sums.size, np.float32)
        self._flat_sums = self.sums.reshape(-1)
        size = STRIPS * program.shape.tile_rows(self.steps) * LANES
        self._tile = _aligned(size)
        self._queues: list[SimpleQueue[Any]] = [
            SimpleQueue() for _ in range(threads * (threads > 1))
        ]
        self._own_queue: dict[int, SimpleQueue[Any]] = {}  # by core
        for index, queue in enumerate(self._queues):
            share = cores[index % len(cores) :: threads]
            self._own_queue |= dict.fromkeys(share, queue)
            arguments = (queue, share, self._kernel, _aligned(size), self._partials)
            threading.Thread(target=_work, args=arguments, name="mppi", daemon=True).start()
        self._finalizer = weakref.finalize(self, _dismiss, self._queues)

    def solve(self) -> Floats:
        """See `Backend`."""
        self._end += self._parts
        job = (self._counters, self._end, self.samples, self.steps, self.inputs, self.tables)
        own = self._own_queue.get(_current_core())
        for queue in self._queues:
            if queue is not own:
                queue.put(job)
        self._kernel(*job, self._tile, self._partials, self._flat_sums)
        return self.sums

    def replay(self, inputs: Floats, tables: tuple[Floats, ...], samples: int) -> Floats:
        """See `Backend`."""
        return self._replayer(inputs, tables, samples)

    def close(self) -> None:
        """See `Backend`."""
        self._finalizer()


def _work(
    queue: SimpleQueue[Any], cores: list[int], kernel: Any, tile: Floats, partials: Floats
) -> None:
    os.sched_setaffinity(0, cores)
    no_sums = partials[:0]
    while job := queue.get():
        kernel(*job, tile, partials, no_sums)


def _dismiss(queues: list[SimpleQueue[Any]]) -> None:
    while queues:
        queues.pop().put(None)


def _aligned(size: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size]
