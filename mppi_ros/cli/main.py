"""MPPI control for ROS 2: simulate, benchmark, identify and tune."""

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence

from mppi_ros.errors import InputError

COMMANDS = ("demo", "sim", "track", "bench", "identify", "tune")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command. Status 0 is done, 1 a run that failed, 2 bad input."""
    parser = argparse.ArgumentParser(prog="mppi", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"mppi_ros.cli.{name}")
        summary = str(module.__doc__).splitlines()[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mppi_ros").setLevel(logging.INFO)
    try:
        return int(args.run(args))
    except InputError as error:
        print(f"mppi: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
