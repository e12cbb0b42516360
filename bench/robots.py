"""Drives a robot through generated obstacle courses.

python bench/robots.py [--courses 100] [--jobs N] [--set KEY=VALUE]...
"""

import argparse
import json
import logging
import math
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context

import numpy as np
import yaml
from courses import generate
from tqdm import tqdm

from mppi_ros.settings.files import load
from mppi_ros.sim.loop import Simulation
from mppi_ros.sim.report import save_report

TIME_LIMIT = 90.0  # s for a course that takes 15 s when empty


def drive(overrides: dict, pictures: str | None, seed: int) -> dict:
    """One course, judged from the true state."""
    logging.disable(logging.WARNING)
    given = {"backend": "cpu", "mppi.seed": seed, "mppi.threads": 1, **overrides}
    settings = load("diff_drive", given)
    track, grid, end_yaw = generate(seed, settings.track.width)
    simulation = Simulation(settings, replace(track, end_yaw=end_yaw), grid)
    result = simulation.run(laps=1, duration=TIME_LIMIT)
    simulation.controller.close()
    if pictures:
        save_report(f"{pictures}/{seed}.png", result.log, track, result.contacts, grid)
    before, end = track.points[-2:] @ (1, 1j)
    seen = (result.log["x"] + 1j * result.log["y"] - end) * abs(end - before) / (end - before)
    return {
        "seed": seed,
        "status": result.message,
        "contacts": len(result.contacts),
        "time": simulation.time,
        "miss": abs(seen[-1]),
        "turn": math.degrees(abs(math.remainder(result.log["yaw"][-1] - end_yaw, math.tau))),
        "overshoot": seen.real[abs(seen) < 0.3].max(initial=0.0),
    }


def summary(runs: list[dict]) -> dict:
    """Counts, and the worst errors of those that arrived."""
    arrived = [run for run in runs if run["status"] == "arrived"]
    worst = {
        f"worst_{key}": max((run[key] for run in arrived), default=None)
        for key in ("miss", "turn", "overshoot", "time")
    }
    return {
        "courses": len(runs),
        "arrived": len(arrived),
        "with_contact": [run["seed"] for run in runs if run["contacts"]],
        "median_time": float(np.median([run["time"] for run in runs])),
        **worst,
        "others": {run["seed"]: run["status"] for run in runs if run not in arrived},
    }


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    def override(text: str) -> tuple[str, object]:
        key, value = text.split("=", 1)
        return key, yaml.safe_load(value)

    parser.add_argument("--jobs", type=int, default=1, help="processes, each on one CPU core")
    parser.add_argument("--set", action="append", default=[], type=override, metavar="KEY=VALUE")
    parser.add_argument("--pictures", metavar="FOLDER", help="save a picture of each run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--courses", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="seed of the first course")
    add_common_arguments(parser)
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.courses)
    with ProcessPoolExecutor(args.jobs, get_context("spawn")) as pool:
        runs = pool.map(partial(drive, dict(args.set), args.pictures), seeds)
        results = summary(list(tqdm(runs, total=len(seeds), leave=False)))
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
