"""Drive a simulated vehicle without ROS, as fast as it goes, repeatably."""

import argparse
import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mppi_ros.cli.options import add_config_arguments, add_json_argument, emit, settings_from
from mppi_ros.errors import InputError

if TYPE_CHECKING:
    from mppi_ros.settings.schema import Settings
    from mppi_ros.sim.loop import Result, Simulation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--track", metavar="FILE", help="a track file or a built-in track")
    parser.add_argument("--map", metavar="YAML", help="a ROS map, whose walls count as contact")
    parser.add_argument("--laps", type=int, metavar="N", help="laps to drive (default: 1)")
    parser.add_argument(
        "--duration",
        type=float,
        metavar="S",
        help="simulated seconds: a time limit, or without --laps how long to keep lapping",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="of the controller and the plant")
    parser.add_argument("--log", metavar="CSV", help="save the true state and the commands")
    parser.add_argument("--report", metavar="PNG", help="save a picture of the run")
    parser.add_argument("--record", metavar="BAG", help="save odometry and commands as a ROS bag")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    settings = read_settings(args)
    messages: list[Any] = []
    return conclude(args, _prepare(settings, messages if args.record else None), messages)


def read_settings(args: argparse.Namespace) -> "Settings":
    """Checks the arguments, and lays them over the configuration."""
    _check(args)
    extra = {"track.file": args.track, "map.file": args.map, "mppi.seed": args.seed}
    return settings_from(args, extra)


def conclude(args: argparse.Namespace, simulation: "Simulation", messages: list[Any]) -> int:
    """Drives, saves and prints. `messages` fills during the run. Returns the exit status."""
    result = _drive(simulation, args.laps, args.duration)
    text = _describe(result, simulation.time)
    _save(args, simulation, result, messages)
    summary = {
        "lap_times": result.lap_times,
        "contacts": len(result.contacts),
        "finished": result.finished,
        "status": result.message,
        "duration": simulation.time,
        "backend": simulation.driver.status().backend,
        "contact_events": [contact._asdict() for contact in result.contacts],
    }
    emit(args, summary, text)
    return 0 if result.clean else 1


def _check(args: argparse.Namespace) -> None:
    """Refuses now what would otherwise fail after the run."""
    for option in ("laps", "duration"):
        value = getattr(args, option)
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"--{option} {value}: must be a finite number above 0")
    inputs = {Path(name).resolve() for name in (args.config, args.track, args.map) if name}
    for option in ("log", "report", "record"):
        if (name := getattr(args, option)) is None:
            continue
        path = Path(name).resolve()
        if path.is_dir() or (option == "record" and path.exists()) or path in inputs:
            raise InputError(f"--{option} {name}: that name is taken; choose another")
        if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(f"--{option} {name}: cannot write to the folder {path.parent}")
        inputs.add(path)
    if args.report and Path(args.report).suffix.lower() not in ("", ".png", ".svg", ".pdf"):
        raise InputError(f"--report {args.report}: the name must end in .png, .svg or .pdf")


def _prepare(settings: "Settings", messages: list[Any] | None) -> "Simulation":
    from mppi_ros.sim.world import load_world

    world = load_world(settings)  # before Numba is imported, so that a bad file is told at once

    from mppi_ros.sim.loop import Simulation

    if messages is None:
        return Simulation(settings, *world)
    return Simulation(settings, *world, listener=messages.append)


def _drive(simulation: "Simulation", laps: int | None, duration: float | None) -> "Result":
    """Runs with a progress bar, in metres of the route or else in seconds."""
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    scorer = simulation.referee.scorer if laps or not duration else None
    total = duration
    if scorer:
        total = scorer.track.length * ((laps or 1) if scorer.track.closed else 1)
    bar = tqdm(
        total=total and math.ceil(total),
        unit="m" if scorer else "s",
        delay=1,
        leave=False,
        mininterval=0.1 if sys.stderr.isatty() else 5.0,
    )

    def show(_: "Simulation") -> None:
        done = min(scorer.distance if scorer else simulation.time, total or math.inf)
        bar.update(max(int(done) - bar.n, 0))

    with bar, logging_redirect_tqdm():
        return simulation.run(laps, duration, show)


def _describe(result: "Result", time: float) -> str:
    lines = [f"lap {number}: {lap:.2f} s" for number, lap in enumerate(result.lap_times, 1)]
    lines += [
        f"contact: {contact.kind} at {contact.time:.2f} s, x {contact.x:.1f} m, y {contact.y:.1f} m"
        for contact in result.contacts[:10]
    ]
    outcome = "finished" if result.finished else f"not finished ({result.message})"
    return "\n".join([*lines, f"{outcome} after {time:.1f} s, contacts: {len(result.contacts)}"])


def _save(
    args: argparse.Namespace, simulation: "Simulation", result: "Result", messages: list[Any]
) -> None:
    import numpy as np

    from mppi_ros.tracks.files import naming

    if args.log:
        rows, header = np.column_stack(list(result.log.values())), ",".join(result.log)
        with naming("--log", args.log):
            np.savetxt(args.log, rows, "%.12g", ",", header=header, comments="")
    if args.report:
        from mppi_ros.sim.report import save_report

        track, laps = simulation.track, ", ".join(f"{lap:.2f} s" for lap in result.lap_times[:10])
        title = (
            f"{track.name}: {laps or 'no lap'}; contacts: {len(result.contacts)}" if track else ""
        )
        actions = list(result.log)[-len(simulation.plant.action) :]
        grid = simulation.grid
        save_report(args.report, result.log, track, result.contacts, grid, title, actions)
    if args.record:
        from mppi_ros.identify.record import write_bag

        write_bag(args.record, messages, simulation.settings)
