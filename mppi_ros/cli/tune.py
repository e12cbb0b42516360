"""Search cost weights and noise for fast laps with no contact, in simulation."""

import argparse
import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mppi_ros.cli.options import add_config_arguments, add_json_argument, emit, settings_from
from mppi_ros.cli.output import add_output_arguments, check_free, configured, parameter_file, whole
from mppi_ros.errors import InputError

if TYPE_CHECKING:
    from mppi_ros.settings.schema import Settings
    from mppi_ros.tracks.track import Track
    from mppi_ros.tune.space import Range
    from mppi_ros.tune.tuning import Record, Tuning

MAX_JOBS = 1024


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument(
        "--track",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="track files or built-in tracks (default: track.file)",
    )
    parser.add_argument("--map", metavar="YAML", help="a ROS map, whose walls count as contact")
    add_output_arguments(parser, "tuned.yaml")
    for option, metavar, text in (
        ("--search", "KEY[=LOW:HIGH]", "search this setting too, or in this range"),
        ("--keep", "KEY", "do not search this setting; * is a wildcard"),
    ):
        parser.add_argument(option, action="append", default=[], metavar=metavar, help=text)
    for option, default, text in (
        ("--trials", 200, "end the search when the study has so many trials"),
        ("--minutes", 4.0, "or has searched for so long"),
        ("--jobs", len(os.sched_getaffinity(0)), "processes on this machine"),
    ):
        text += " (default: %(default)s)"
        parser.add_argument(option, type=type(default), default=default, metavar="N", help=text)
    parser.add_argument("--seed", type=int, metavar="N", help="the first seed of the runs")
    parser.add_argument(
        "--storage",
        metavar="FILE_OR_URL",
        help="keeps the trials, to resume or share them (default: the output's name, .study)",
    )
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    from mppi_ros.tune.space import search_space

    settings = settings_from(args, {"map.file": args.map, "mppi.seed": args.seed})
    _check(args)
    space = search_space(settings, args.search, args.keep)
    tuning, trials = _tune(args, settings, space)

    verdict = "found nothing better: the settings are unchanged"
    if tuning.values:
        verdict = "found better settings"
    chosen = tuning.after if tuning.values else tuning.before
    if chosen.failures:
        verdict += ", but not every run is clean"
    table = _describe(tuning)
    with whole(args.output, args.force) as file:
        text = parameter_file(configured(args) | tuning.values, [f"mppi tune {verdict}.", *table])
        file.write_text(text, encoding="utf-8")
    summary = {
        "improved": bool(tuning.values),
        "values": tuning.values,
        "before": _summary(tuning.before),
        "after": _summary(chosen),
        "trials": trials,
        "seeds": [case.seed for case in tuning.cases],
        "output": str(args.output),
    }
    changes = [f"{key:40}{space[key].start:10.4g}{new:10.4g}" for key, new in tuning.values.items()]
    heading = [f"{'':40}{'before':>10}{'after':>10}"] if changes else []
    emit(args, summary, "\n".join([*heading, *changes, *table, f"{verdict}; wrote {args.output}"]))
    return 1 if chosen.failures else 0


def _check(args: argparse.Namespace) -> None:
    for option, most in (("trials", math.inf), ("minutes", math.inf), ("jobs", MAX_JOBS)):
        if not 0 < (value := getattr(args, option)) <= most:
            limit = f" and at most {most}" if most < math.inf else ""
            raise InputError(f"--{option} {value}: must be above 0{limit}")
    check_free(args.output, args.force)
    args.storage = args.storage or str(args.output.with_suffix(".study"))
    if Path(args.storage).resolve() == args.output.resolve():
        raise InputError(f"{args.output} cannot be both the output and the study")


def _tracks(settings: "Settings", names: list[str]) -> list["Track"]:
    from mppi_ros.sim.world import load_world

    tracks = []
    for name in names:
        track, _ = load_world(settings._replace(track=settings.track._replace(file=name)))
        if track is None:
            raise InputError("a lap time needs a --track, and a model with the states x and y")
        tracks.append(track)
    return tracks


def _tune(
    args: argparse.Namespace, settings: "Settings", space: dict[str, "Range"]
) -> tuple["Tuning", int]:
    """The outcome, and the number of trials behind it."""
    names = args.track or [settings.track.file]
    tracks = _tracks(settings, names)  # before Numba is imported, so a bad file is told at once

    from mppi_ros.tune.study import Study, study_name
    from mppi_ros.tune.tuning import Budget, Tuner
    from mppi_ros.tune.workers import workers

    study = Study(args.storage, study_name(settings, tracks, space), space)
    if done := len(study.done()):
        print(f"resuming a study of {done} trials", file=sys.stderr)
    given = configured(args) | {"map.file": settings.map.file}
    try:
        with workers(args.jobs) as pool:
            tuner = Tuner(given, names, settings.mppi.seed, pool)
            tuner.search(study, Budget(args.trials, 60.0 * args.minutes, args.jobs))
            return tuner.conclude(study, space), len(study.done())
    except KeyboardInterrupt:
        print(
            f"\ninterrupted; the same command resumes {len(study.done())} trials", file=sys.stderr
        )
        raise


def _describe(tuning: "Tuning") -> list[str]:
    seeds = f"{tuning.cases[0].seed} to {tuning.cases[-1].seed}"
    lines = [f"On seeds {seeds}, which were not searched:"]
    after = "after" if tuning.values else "best found"
    for title, record in (("before", tuning.before), (after, tuning.after)):
        runs, failures = len(record.outcomes), record.failures
        lap = f", lap time {record.lap:.2f} s" if len(failures) < runs else ""
        causes = f" ({'; '.join(sorted(set(failures)))})" if failures else ""
        lines.append(f"  {title}: {runs - len(failures)} of {runs} runs clean{causes}{lap}")
    return lines


def _summary(record: "Record") -> dict[str, Any]:
    return {
        "lap_time": record.lap if record.lap < math.inf else None,
        "runs": len(record.outcomes),
        "failures": record.failures,
    }
