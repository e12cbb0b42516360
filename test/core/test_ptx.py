"""What the kernels compile to, which needs CUDA's compiler but no GPU."""

import re
from types import SimpleNamespace

import pytest

pytest.importorskip("numba_cuda", reason="needs the cuda12 or cuda13 extra")

from numba import cuda

from mppi_ros.backends import cuda_kernels as kernels
from mppi_ros.core.problem import Problem
from mppi_ros.core.program import Program
from mppi_ros.settings.files import load

JETSON_ORIN, HOPPER = (8, 7), (9, 0)


@pytest.mark.parametrize(
    ("preset", "kernel", "variant", "capability"),
    [
        ("formula_student", kernels.roll_out, (True, 1), JETSON_ORIN),
        ("f1tenth", kernels.roll_out, (False, 1), JETSON_ORIN),
        ("diff_drive", kernels.roll_out, (True, 2), JETSON_ORIN),
        ("reference", kernels.roll_out, (True, 1), HOPPER),
        ("reference", kernels.upload, (), JETSON_ORIN),
        ("reference", kernels.merge_blocks, (), JETSON_ORIN),
    ],
)
def test_the_kernels_are_float32_throughout(preset, kernel, variant, capability, monkeypatch):
    # Nested device functions ask the driver for the capability, whatever `cc` says.
    device = SimpleNamespace(compute_capability=capability)
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)
    s = load(preset)
    parts = tuple(s.costs.values()), tuple(s.actions.values()), s.limits, s.footprint, s.mppi.dt
    linked = kernels.link_kernel(Program(Problem(s.model, *parts)), kernel, *variant)
    ptx, _ = cuda.compile_ptx(
        linked.py_func, kernels.SIGNATURES[kernel], fastmath=True, cc=capability
    )
    assert ".target sm_{}{}".format(*capability) in ptx
    assert ".f32" in ptx or kernel is kernels.upload
    assert ".f64" not in ptx
    assert not re.search(r"^\s*call", ptx, re.MULTILINE)
