"""Kernel launches recorded once and replayed by one driver call, in a fifth of their usual time."""

import ctypes
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from cuda.bindings import driver
from numba import njit

from mppi_ros.compiler.atomics import call_address, fresh

SUCCESS, UNKNOWN, NOT_READY = 0, 999, 600  # of CUresult
UNWRITTEN = -1  # as a float, a NaN that the GPU never makes
PATIENCE = 200_000  # reads of an unwritten result, between questions to the driver


class CudaError(RuntimeError):
    """A call to the CUDA driver failed."""


def checked(result: tuple[Any, ...]) -> Any:
    """The value that a driver function returned, if it succeeded."""
    if result[0] != SUCCESS:
        raise CudaError(driver.CUresult(result[0]).name)
    return result[-1]


class Graph:
    """What `launch` does on `stream`, which ends by writing all of `results` in mapped memory.

    The launches' arguments are frozen; what their buffers hold is not.
    """

    def __init__(self, stream: Any, launch: Callable[[], None], results: Any) -> None:
        handle = driver.CUstream(int(stream.handle))
        relaxed = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        checked(driver.cuStreamBeginCapture(handle, relaxed))
        try:
            launch()
        finally:
            graph = checked(driver.cuStreamEndCapture(handle))
        executable = checked(driver.cuGraphInstantiate(graph, 0))
        checked(driver.cuGraphDestroy(graph))
        checked(driver.cuGraphUpload(executable, handle))
        self._destroy = weakref.finalize(self, driver.cuGraphExecDestroy, executable)
        library = ctypes.CDLL("libcuda.so.1")
        functions = (library.cuCtxSetCurrent, library.cuGraphLaunch, library.cuStreamQuery)
        addresses = [ctypes.cast(function, ctypes.c_void_p).value for function in functions]
        handles = map(int, (checked(driver.cuCtxGetCurrent()), executable, handle))
        arguments = np.array([*addresses, *handles], np.uint64), results.reshape(-1).view(np.int32)
        self._replay = partial(_replay.compile("i4(u8[::1], i4[::1])"), *arguments)

    def run(self) -> None:
        """Replays the launches and waits for their results, without the GIL, on any thread."""
        if status := self._replay():
            checked((status,))

    def close(self) -> None:
        """Frees the graph. Running it afterwards is an error."""
        self._replay = partial(int, driver.CUresult.CUDA_ERROR_INVALID_HANDLE)
        self._destroy()


@njit(cache=True, nogil=True, _nrt=False)
def _replay(pointers: Any, results: Any) -> int:
    """Watching the results arrive is quicker than having the driver say that they have."""
    set_context, launch, query = pointers[0], pointers[1], pointers[2]
    context, graph, stream = pointers[3], pointers[4], pointers[5]
    for i in range(len(results)):
        results[i] = UNWRITTEN
    status = call_address(set_context, (context,)) or call_address(launch, (graph, stream))
    arrived, reads = 0, 0
    while status == SUCCESS and arrived < len(results):
        reads += 1
        if fresh(results, arrived) != UNWRITTEN:
            arrived += 1
        elif reads % PATIENCE == 0:
            status = call_address(query, (stream,))
            if status == NOT_READY:
                status = SUCCESS
            elif status == SUCCESS and fresh(results, arrived) == UNWRITTEN:
                status = UNKNOWN
    return status
