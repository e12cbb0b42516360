"""The entry points of `mppi_controller` and `mppi_simulator`."""

import argparse
import gc
import importlib.util
import os
import signal
import sys

from mppi_ros.errors import InputError

EXAMPLE = "example: %(prog)s --ros-args --params-file car.yaml -p limits.max_speed:=2.0"


def controller() -> int:
    """Plans on `state` and `spline`, and publishes `control_action`."""
    return _run("controller", controller.__doc__)


def simulator() -> int:
    """Simulates a vehicle: takes `control_action`, and publishes `state` and `spline`."""
    return _run("simulator", simulator.__doc__)


def _run(role: str, description: str | None) -> int:
    """Status 0 after a signal, 2 for bad input."""
    name = f"mppi_{role}"
    parser = argparse.ArgumentParser(name, description=description, epilog=EXAMPLE)
    parser.add_argument(
        "--ros-args",
        nargs=argparse.REMAINDER,
        default=[],
        help="parameters (-p KEY:=VALUE, --params-file FILE) and remappings (-r FROM:=TO)",
    )
    arguments = ["--ros-args", *parser.parse_args().ros_args]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on our cores
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # until the node has started
    gc.disable()  # until `settle_memory`: collecting takes a tenth of the time to compile
    try:
        require_ros()
        from mppi_ros.ros.parameters import declare
        from mppi_ros.ros.runtime import ros_node

        with ros_node(name, arguments) as node:
            settings = declare(node, arguments)
            importlib.import_module(f"mppi_ros.ros.{role}").run(node, settings)
    except InputError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        pass
    return 0


def require_ros() -> None:
    """Says how to get rclpy if it is missing."""
    if importlib.util.find_spec("rclpy") is None:
        raise InputError("rclpy is missing: source your ROS 2, or install the extra `ros` with pip")
