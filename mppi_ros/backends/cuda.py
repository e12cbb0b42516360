"""The CUDA backend: buffers, the shape of the launch, and its graph."""

import warnings
from typing import Any

import numpy as np
from cuda.bindings import driver
from numba import cuda
from numba.cuda.core.errors import NumbaPerformanceWarning

from mppi_ros.backends import cuda_kernels as kernels
from mppi_ros.backends.backend import Backend, Floats
from mppi_ros.backends.cpu import Replayer
from mppi_ros.backends.cuda_graph import Graph, checked
from mppi_ros.backends.cuda_kernels import MAX_WARPS, PADDING, WARP
from mppi_ros.core.layout import EXTRA_STEPS
from mppi_ros.core.program import TABLES, Program
from mppi_ros.core.settings import MppiSettings

FIRST_CAPACITY = 2**19  # floats of each table: enough for a spline of 43,000 rows
RESERVED = 1024  # bytes of shared memory that the driver takes in each block
ENOUGH_WARPS = 12  # on a multiprocessor, to keep it busy
UNROLLED_OPERATIONS = 1200  # at most, in the steps that are interleaved
MAX_MERGERS = 512  # threads for one step
MAX_SCRATCH = 2**26  # floats


class CudaBackend(Backend):
    """The host writes the inputs into, and reads the sums from, memory that the GPU has mapped."""

    name = "cuda"

    def __init__(self, program: Program, settings: MppiSettings) -> None:
        super().__init__(program, settings)
        self._device, self._program = cuda.get_current_device(), program
        name = self._device.name
        self.description = name.decode() if isinstance(name, bytes) else name
        self._stream = cuda.stream()
        self.inputs, self._mapped_inputs = _mapped(self.inputs)
        self.sums, self._mapped_sums = _mapped(self.sums)
        self._upload, self._merge = map(self._compile, (kernels.upload, kernels.merge_blocks))
        self._shape_launch()
        self._inputs = self._zeros(self.inputs.size)
        self._partials = self._zeros(self._blocks * self.sums.size)
        self._tables = {
            n: self._zeros(FIRST_CAPACITY if n in program.tables else 16) for n in TABLES
        }
        self._graph = Graph(self._stream, self._launch, self.sums)
        for table_name, table in zip(TABLES, self.tables, strict=True):
            self.set_table(table_name, table)
        self._replayer = Replayer(program, self.steps)
        self.solve()

    def solve(self) -> Floats:
        """See `Backend`."""
        self._graph.run()
        return self.sums

    def set_table(self, name: str, table: Floats) -> None:
        """Also copies it to the GPU. One that outgrows its buffer needs a new graph, no compile."""
        super().set_table(name, table)
        if name not in self._program.tables:
            return
        if table.size > self._tables[name].size:
            self._tables[name] = self._zeros(table.size * 3 // 2)
            self._graph = Graph(self._stream, self._launch, self.sums)
        cuda.current_context()
        address = self._tables[name].__cuda_array_interface__["data"][0]
        stream = driver.CUstream(int(self._stream.handle))
        checked(driver.cuMemcpyHtoDAsync(address, table.ctypes.data, table.nbytes, stream))
        checked(driver.cuStreamSynchronize(stream))

    def replay(self, inputs: Floats, tables: tuple[Floats, ...], samples: int) -> Floats:
        """On the CPU, which draws the same noise, so that it never delays the solver's kernels."""
        return self._replayer(inputs, tables, samples)

    def close(self) -> None:
        """See `Backend`."""
        self._stream.synchronize()
        self._graph.close()

    def _shape_launch(self) -> None:
        """Chooses where the tile lives, and how many blocks of how many warps to run."""
        device = self._device
        tile = (self.steps + EXTRA_STEPS) * (self._program.shape.rows * WARP + PADDING)
        tiles = -(-self.samples // WARP)
        per_processor = -(-tiles // device.MULTIPROCESSOR_COUNT)
        tile += self.sums.size
        fitting = device.MAX_SHARED_MEMORY_PER_MULTIPROCESSOR // (4 * tile + RESERVED)
        # Large tiles leave room for too few warps to hide the latency of many samples' chains.
        in_shared = fitting >= min(per_processor, 2)
        # Few warps do not hide it either, so a short step is interleaved with the next ones.
        few = min(per_processor, fitting) < ENOUGH_WARPS
        most = UNROLLED_OPERATIONS // self._program.operations if few else 1
        unroll = next(n for n in (4, 5, 3, 2, 1) if self.steps % n == 0 and n <= max(most, 1))
        self._roll_out = self._compile(kernels.roll_out, in_shared, unroll)
        self._shared = 4 * tile if in_shared else 0
        function = next(iter(self._roll_out.overloads.values())).library.get_cufunc()
        attribute = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        checked(driver.cuKernelSetAttribute(attribute, self._shared, function.handle, device.id))

        def resident(warps: int) -> int:
            occupancy = cuda.current_context().get_active_blocks_per_multiprocessor
            if warps * WARP > function.attrs.maxthreads:
                return 0
            return int(occupancy(function, warps * WARP, self._shared))

        # As many helping warps as fit without displacing a block.
        needed = min(per_processor, resident(1))
        self._warps = max(w for w in range(1, MAX_WARPS + 1) if resident(w) >= needed)
        self._blocks = min(tiles, resident(self._warps) * device.MULTIPROCESSOR_COUNT)
        if not in_shared:
            self._blocks = min(self._blocks, max(MAX_SCRATCH // tile, 1))
        self._scratch = self._zeros(1 if in_shared else self._blocks * tile)

    def _launch(self) -> None:
        stream, inputs = self._stream, self._inputs
        mergers = min(-(-self._blocks // WARP) * WARP, MAX_MERGERS)
        with warnings.catch_warnings():  # small grids are meant
            warnings.simplefilter("ignore", NumbaPerformanceWarning)
            self._upload[-(-self.inputs.size // 128), 128, stream](self._mapped_inputs, inputs)
            self._roll_out[self._blocks, self._warps * WARP, stream, self._shared](
                np.int32(self.samples),
                np.int32(self.steps),
                inputs,
                *self._tables.values(),
                self._scratch,
                self._partials,
            )
            self._merge[len(self.sums), mergers, stream](
                np.int32(self._blocks), self._partials, self._mapped_sums
            )

    def _compile(self, kernel: Any, *variant: Any) -> Any:
        linked = kernels.link_kernel(self._program, kernel, *variant)
        linked.compile(kernels.SIGNATURES[kernel]).bind()
        linked.disable_compile()
        return linked

    @staticmethod
    def _zeros(size: int) -> Any:
        return cuda.to_device(np.zeros(size, np.float32))


def _mapped(array: Floats) -> tuple[Floats, Any]:
    """A copy in memory that the GPU reaches directly: the host's view, and a flat one for it."""
    memory = cuda.current_context().memhostalloc(array.nbytes, mapped=True)
    host: Floats = np.ndarray(array.shape, array.dtype, memory)
    host[:] = array
    return host, cuda.devicearray.DeviceNDArray((array.size,), (4,), array.dtype, gpu_data=memory)
