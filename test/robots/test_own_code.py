"""The manual's own model and cost, saved outside the repository, and the shipped examples."""

import json
import math
import re
import runpy
import shutil
from contextlib import ExitStack

import numpy as np
import pytest

from mppi_ros.cli.main import main
from mppi_ros.core.problem import Problem
from mppi_ros.core.program import Program
from mppi_ros.ros.isolation import private_domain
from mppi_ros.settings.files import given, load

QUICK = ["--set=backend=cpu", "--set=mppi.threads=1", "--set=sim.state_rate=25", "--json"]


@pytest.fixture(scope="module")
def folder(kit, tmp_path_factory):
    page = (kit.root / "docs/models-and-costs.md").read_text()
    folder = tmp_path_factory.mktemp("rover")
    blocks = re.findall(r"```(?:python|yaml)\n(.*?)```", page, re.DOTALL)
    for name, text in zip(("rover.py", "rover.yaml", "script.py"), blocks, strict=True):
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def sim(capsys, tmp_path):
    """Runs `mppi sim`, and returns its result and its log."""

    def run(config, *options):
        main(["sim", "--config", str(config), "--log", f"{tmp_path}/log.csv", *options, *QUICK])
        result = json.loads(capsys.readouterr().out)
        assert result["contacts"] == 0
        return result, np.genfromtxt(tmp_path / "log.csv", delimiter=",", names=True)

    return run


def test_from_python(folder, monkeypatch, capsys):
    monkeypatch.syspath_prepend(folder)
    runpy.run_path(str(folder / "script.py"))
    assert capsys.readouterr().out == "0.3 m/s\n"


def test_from_mppi_sim(folder, sim, tmp_path):
    (tmp_path / "path.csv").write_text("x,y,yaw\n-4,0,0\n3,0,1\n")
    zone = "--set=costs.slow_zone.radius=1"
    result, log = sim(folder / "rover.yaml", "--track", f"{tmp_path}/path.csv", zone)
    assert result["status"] == "arrived" and log["yaw"][-1] == pytest.approx(1.0, abs=0.05)
    assert log["speed"].max() > 0.95 and log["speed"][abs(log["x"]) < 0.8].max() < 0.35


@pytest.fixture
def node(kit, folder, tmp_path, monkeypatch):
    """A controller process with the manual's parameters, in the rig of the node's tests."""
    rclpy = pytest.importorskip("rclpy")
    monkeypatch.syspath_prepend(kit.root / "test/ros")
    from rig import Rig

    with ExitStack() as stack:
        if not rclpy.ok():  # else those tests have run, and their domain is still there
            for name, value in stack.enter_context(private_domain()).items():
                monkeypatch.setenv(name, value)
            rclpy.init()
            stack.callback(rclpy.shutdown)
        rig = Rig(tmp_path, given(folder / "rover.yaml"), "diff_drive")
        stack.callback(rig.close)
        yield rig


def test_in_the_node_with_live_parameters(node):
    from rig import path_message

    node.place((-1.9, 0.0, 0.0))
    node.spline.publish(path_message([(-1.9, 0.0), (8.0, 0.0)]))
    node.drive(0.2)
    node.run(1.0)
    assert node.speed == pytest.approx(0.3, abs=0.08)
    assert node.set("costs.slow_zone.speed", 0.6).successful
    assert node.set("model.turn_gain", 0.75).successful
    assert "model.lag" in node.set("model.lag", -1.0).reason
    node.run(1.5)
    assert node.speed == pytest.approx(0.6, abs=0.1) and node.reason == ""


def test_unsupported_code_is_refused_with_the_users_line(folder, tmp_path, capsys):
    lines = (folder / "rover.py").read_text().splitlines()
    at = lines.index("def approach(value, target, lag, dt):") + 1
    lines[at:at] = ["    while value > 1:", "        value -= 1"]
    (tmp_path / "rover.py").write_text("\n".join(lines))
    assert main(["sim", "--config", shutil.copy(folder / "rover.yaml", tmp_path)]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert f"rover.py, line {at + 1}: a loop needs a bound" in message


def test_a_copy_of_a_built_in_model_compiles_to_the_same_kernel(kit, tmp_path):
    def source(model):
        settings = load("diff_drive", {"model.type": model})
        parts = tuple(settings.costs.values()), tuple(settings.actions.values())
        problem = Problem(settings.model, *parts, settings.limits, settings.footprint, 0.05)
        return Program(problem)._sources

    copy = shutil.copy(kit.root / "mppi_ros/models/differential_drive.py", tmp_path)
    assert source(f"{copy}:DifferentialDrive") == source("differential_drive")


def test_the_truck_backs_its_trailer_into_the_dock(kit, sim):
    result, log = sim(kit.root / "examples/truck.yaml")
    assert result["status"] == "arrived" and result["finished"]
    assert math.dist((log["x"][-1], log["y"][-1]), (4, -13)) < 0.2
    assert log["yaw"][-1] == pytest.approx(math.pi / 2, abs=0.05)
    assert log["speed"].max() < 0.1 and 0.3 < abs(log["hitch"]).max() < 1.1


def test_keep_right_keeps_right(kit, sim, tmp_path):
    (tmp_path / "path.csv").write_text("x,y\n0,0\n8,0\n")
    result, log = sim(kit.root / "examples/keep_right.yaml", "--track", f"{tmp_path}/path.csv")
    assert result["status"] == "arrived"
    assert log["y"][abs(log["x"] - 3.5) < 1.0] == pytest.approx(-0.3, abs=0.06)
