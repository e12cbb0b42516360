"""The processes of `mppi demo`: this one simulates, and starts the controller and RViz."""

import importlib.util
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from mppi_ros.ros.isolation import STOP_TIME, child, node_command, private_domain
from mppi_ros.ros.launching import RVIZ_CONFIG
from mppi_ros.ros.runtime import log, ros_node
from mppi_ros.settings.document import dump
from mppi_ros.settings.schema import Settings, parameters
from mppi_ros.sim.world import load_world

SIM_TIME = ["--ros-args", "-p", "use_sim_time:=true"]
PATHS = ("spline", "left_boundary", "right_boundary")


class ControllerEnded(Exception):
    """The controller's process is gone. It has said why; `args[0]` is its exit status."""


@contextmanager
def demo(settings: Settings, given: Mapping[str, Any], listener: Any) -> Iterator[Any]:
    """A simulation whose controller is ready. `given` has the keys that the user set."""
    world = load_world(settings)
    if settings.command.type.startswith("ackermann") and not importlib.util.find_spec(
        "ackermann_msgs"
    ):
        settings = settings._replace(command=settings.command._replace(type="array"))
    # A Path carries no speeds, so the controller reads a race line from its file.
    from_file = bool(world.track and world.track.speeds is not None and not settings.sim.sight)
    unheard = [part for name in PATHS for part in ("-r", f"{name}:=~/{name}") if from_file]
    values = _typed(given, settings) | {
        "start_enabled": True,
        "command.type": settings.command.type,
        "track.file": settings.track.file if from_file else "",
    }
    with ExitStack() as stack:
        os.environ.update(stack.enter_context(private_domain()))
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "demo.yaml")
        file.write_text(dump(values))
        command = [*node_command("controller"), *SIM_TIME, "--params-file", str(file)]
        controller = stack.enter_context(child(command))
        if shutil.which("rviz2") and (
            os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        ):
            stack.enter_context(child(["rviz2", "-d", RVIZ_CONFIG, *SIM_TIME]))
        node = stack.enter_context(ros_node("mppi_simulator", [*SIM_TIME, *unheard]))
        log.info("on ROS_DOMAIN_ID=%s; the first start compiles", os.environ["ROS_DOMAIN_ID"])
        yield from _simulate(node, settings, world, listener, controller)


def _simulate(
    node: Any, settings: Settings, world: Any, listener: Any, controller: "subprocess.Popen[bytes]"
) -> Iterator[Any]:
    from mppi_ros.ros.simulator import RosSimulation

    class Supervised(RosSimulation):
        def tick(self) -> None:
            if controller.poll() is not None:
                raise ControllerEnded(controller.returncode)
            super().tick()

    simulation = Supervised(node, settings, world, listener=listener)
    simulation.await_controller(lambda: controller.poll() is not None)
    try:
        yield simulation
    finally:  # the controller ends once it has brought the vehicle to rest
        controller.send_signal(signal.SIGINT)
        deadline = time.monotonic() + STOP_TIME
        while controller.poll() is None and time.monotonic() < deadline:
            RosSimulation.tick(simulation)


def _typed(given: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """The validated values: ROS refuses a list such as `[1, 0.5]`."""
    known = parameters(settings)
    return {key: known[key].value if key in known else value for key, value in given.items()}
