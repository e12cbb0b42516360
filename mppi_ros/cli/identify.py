"""Fit the vehicle's delays, lags, steering, speed loop and model to a ROS 2 bag."""

import argparse
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mppi_ros.cli.options import add_config_arguments, add_json_argument, emit, settings_from
from mppi_ros.cli.output import add_output_arguments, check_free, configured, parameter_file, whole
from mppi_ros.errors import InputError

if TYPE_CHECKING:
    from mppi_ros.identify.identification import Identification
    from mppi_ros.settings.schema import Settings

PICTURES = (".png", ".svg", ".pdf")
UNCHANGED = {
    "confirmed": "In agreement with this recording, and left unchanged",
    "undetermined": "Not determined by this recording, and left unchanged",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, metavar="BAG", help="a bag folder, .mcap or .db3 file")
    add_config_arguments(parser)
    add_output_arguments(parser, "car.yaml")
    parser.add_argument(
        "--report", type=Path, metavar="PNG", help="the picture (default: the output's name, .png)"
    )
    parser.add_argument("--state", metavar="TOPIC", help="the odometry, if there are several")
    parser.add_argument("--command", metavar="TOPIC", help="the commands, if there are several")
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="KEY",
        help="do not fit this value, such as model.mass or 'model.tyre_*'; may be repeated",
    )
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    settings, picture = settings_from(args), _checked_picture(args)
    result = _identify(args, settings)

    from mppi_ros.identify.export import exported
    from mppi_ros.identify.picture import save_picture

    values, remarks = exported(settings, configured(args), result.findings)
    result.remarks.extend(remarks)
    with whole(picture, args.force) as scratch:
        save_picture(scratch, result.comparison, picture.suffix[1:].lower())
        if not result.failure:
            comments = [f"Fitted by mppi identify to {args.bag.name}.", *_unchanged(result)]
            with whole(args.output, args.force) as file:
                file.write_text(parameter_file(values, comments), encoding="utf-8")
    ending = f"wrote {args.output} and {picture}"
    if result.failure:
        ending = f"wrote only {picture}: {result.failure}"
    summary = _summary(result) | {
        "output": None if result.failure else str(args.output),
        "report": str(picture),
    }
    emit(args, summary, "\n".join([*_describe(result), ending]))
    return 1 if result.failure else 0


def _checked_picture(args: argparse.Namespace) -> Path:
    """Checks all three files before any work."""
    if not args.bag.exists():
        raise InputError(f"bag {args.bag}: no such file or folder")
    check_free(args.output, args.force)
    picture: Path = args.report or args.output.with_suffix(".png")
    if picture.suffix.lower() not in PICTURES:
        raise InputError(f"--report {picture}: the name must end in {', '.join(PICTURES)}")
    check_free(picture, args.force)
    bag = args.bag.resolve()
    if args.output.resolve() in (picture.resolve(), bag, bag / "metadata.yaml"):
        raise InputError(f"-o {args.output}: that is the bag or the picture; choose another name")
    return picture


def _identify(args: argparse.Namespace, settings: "Settings") -> "Identification":
    from mppi_ros.identify.bag import Bag
    from mppi_ros.tracks.files import naming

    with naming("bag", args.bag), Bag(args.bag) as bag:  # before Numba, so damage is told at once
        from mppi_ros.driver.vehicle import Vehicle, make_predictor
        from mppi_ros.identify.identification import identify
        from mppi_ros.identify.recording import read_recording

        vehicle = Vehicle(settings, make_predictor(settings.model))
        return identify(vehicle, read_recording(bag, vehicle, args.state, args.command), args.keep)


def _keys(result: "Identification", status: str) -> list[str]:
    return [each.key for each in result.findings if each.status == status]


def _unchanged(result: "Identification") -> list[str]:
    lines = []
    for status, heading in UNCHANGED.items():
        if keys := _keys(result, status):
            lines += textwrap.wrap(f"{heading}: {', '.join(keys)}.", 96, subsequent_indent="  ")
    return lines


def _describe(result: "Identification") -> list[str]:
    fitted, held_out = result.seconds
    lines = [f"{' and '.join(result.topics)}: fitted to {fitted:.0f} s of driving", ""]
    lines.append(f"{'':28}{'before':>10}{'after':>10}")
    for key, unit, before, after, status, uncertainty in result.findings:
        if status == "fitted":
            lines.append(
                f"{key:28}{before:10.4g}{after:10.4g}  +- {uncertainty:.2g} {unit}".rstrip()
            )
    lines += [*_unchanged(result), "", f"prediction error on {held_out:.0f} s held out"]
    for name, (before, after) in result.comparison.errors().items():
        lines.append(f"{name:28}{before:10.3g}{after:10.3g}")
    return [*lines, "", *(f"note: {remark}" for remark in result.remarks)]


def _summary(result: "Identification") -> dict[str, Any]:
    determined = [each for each in result.findings if each.status == "fitted"]
    return {
        "fitted": {each.key: each.after for each in determined},
        "uncertainty": {each.key: each.uncertainty for each in determined},
        **{status: _keys(result, status) for status in UNCHANGED},
        "errors": {
            name: {"before": a, "after": b} for name, (a, b) in result.comparison.errors().items()
        },
        "topics": result.topics,
        "notes": result.remarks,
        "failure": result.failure or None,
    }
