"""Drive a lap with the simulator and the controller as two ROS 2 processes.

Prints the lap time and saves a picture. RViz opens if it is installed.
"""

import argparse
import signal
import sys
from pathlib import Path
from typing import Any

from mppi_ros.cli import sim
from mppi_ros.cli.options import overrides_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sim.add_arguments(parser)
    parser.set_defaults(report="mppi_demo.png")


def run(args: argparse.Namespace) -> int:
    from mppi_ros.ros.main import require_ros
    from mppi_ros.settings.files import given

    if args.config == "formula_student":
        args.set = ["plant.type=mujoco", *args.set]
    settings = sim.read_settings(args)
    require_ros()

    from mppi_ros.ros.demo import ControllerEnded, demo

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the children end too
    keys = given(args.config) | overrides_from(args) | {"mppi.seed": settings.mppi.seed}
    messages: list[Any] = []
    try:
        with demo(settings, keys, messages.append if args.record else lambda _: None) as simulation:
            status = sim.conclude(args, simulation, messages)
    except ControllerEnded as ended:
        return 2 if ended.args[0] == 2 else 1
    print(f"saved {Path(args.report).resolve()}", file=sys.stderr if args.json else sys.stdout)
    return status
