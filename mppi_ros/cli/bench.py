"""Time generate_action on this machine.

The controller drives its simulated vehicle, and each call is timed from the state on the host to
the action on the host.
"""

import argparse
from functools import partial

from mppi_ros.cli.options import add_config_arguments, add_json_argument, emit, settings_from
from mppi_ros.errors import InputError

MAX_CALLS = 10_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    add_config_arguments(parser)
    parser.add_argument("--calls", type=int, default=1000, help="how many (default: %(default)s)")
    parser.add_argument("--paced", action="store_true", help="sleep 10 ms before each call")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Prints the median and the 99th percentile."""
    settings = settings_from(args)
    if not 1 <= args.calls <= MAX_CALLS:
        raise InputError(f"--calls: must be from 1 to {MAX_CALLS}, not {args.calls}")
    from tqdm import tqdm

    from mppi_ros.sim.timing import set_up, time_calls

    controller, body = set_up(settings)
    progress = partial(tqdm, unit="call", delay=2.0, mininterval=1.0, leave=False)
    timing = time_calls(controller.generate_action, body, args.calls, 0.01 * args.paced, progress)
    size = {"samples": settings.mppi.samples, "steps": settings.mppi.steps}
    result = {"backend": controller.backend, **size, **timing.summary()}
    text = "{backend}, {samples:,} samples x {steps} steps: median {p50_us:,} us, p99 {p99_us:,} us"
    emit(args, result, text.format_map(result))
    return 0
