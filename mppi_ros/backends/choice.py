"""Picks the backend."""

import ctypes
import logging
import os
from collections.abc import Callable
from typing import Any

from mppi_ros.backends.backend import Backend
from mppi_ros.core.problem import Problem
from mppi_ros.core.program import Program
from mppi_ros.core.settings import MppiSettings
from mppi_ros.errors import InputError

NO_DEVICE, STUB_LIBRARY = 100, 34  # results of cuInit
REMEDY = (
    "Install the extra that matches `nvidia-smi`'s CUDA version (pip install '.[cuda12]' or "
    "'.[cuda13]' in the checkout) and check that `nvidia-smi` works, or set `backend: cpu`."
)


def gpu_present() -> bool:
    """Whether the machine offers this process an NVIDIA GPU, usable or not."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) not in (NO_DEVICE, STUB_LIBRARY)
    except OSError:  # no driver library, though there may be a card
        return any(map(os.path.exists, ("/dev/nvidia0", "/dev/nvgpu", "/dev/nvhost-gpu")))


def make_backend(
    name: str,
    program: Program,
    problem: Problem,
    settings: MppiSettings,
    log: Callable[[int, str], Any],
) -> Backend:
    """The backend called `name`, compiled. `auto` never moves to the CPU past a broken GPU."""
    backend: Backend
    if name not in ("auto", "cuda", "cpu", "mujoco"):
        raise InputError(f"backend: no {name!r}; give auto, cuda, cpu or mujoco")
    if hasattr(problem.model, "recorded") or name == "mujoco":
        if name not in ("auto", "mujoco") or not hasattr(problem.model, "recorded"):
            raise InputError("backend: mujoco and model.type: mjcf only work together")
        from mppi_ros.backends.mujoco import MujocoBackend

        backend = MujocoBackend(program, problem, settings)
    elif name != "cpu" and gpu_present():
        backend = _cuda_backend(program, settings)
    elif name == "cuda":
        raise InputError("backend: cuda needs an NVIDIA GPU and its driver, and none was found")
    else:
        from mppi_ros.backends.cpu import CpuBackend

        backend = CpuBackend(program, settings)
    reason = ", as no NVIDIA GPU was found" if (name, backend.name) == ("auto", "cpu") else ""
    log(logging.INFO, f"backend {backend.name} ({backend.description}){reason}")
    return backend


def _cuda_backend(program: Program, settings: MppiSettings) -> Backend:
    try:
        from mppi_ros.backends.cuda import CudaBackend

        return CudaBackend(program, settings)
    except Exception as error:  # of the import, the driver, the compiler or the linker
        cause = f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[0]}"
        raise InputError(
            f"backend: there is a GPU, but it is not usable ({cause}). {REMEDY}"
        ) from error
