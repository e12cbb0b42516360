"""Lap times of the presets against the time-optimal laps in optimal.json, as Markdown tables.

python bench/laps.py [ROW ...] [--only NAME ...] [--seeds 5] [--unseen] [--set KEY=VALUE]...
"""

import argparse
import json
import logging
import math
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

import numpy as np
import random_tracks
from laps_protocol import LAP, ProtocolCar
from tqdm import tqdm

from mppi_ros.cli.options import overrides_from
from mppi_ros.settings.files import load
from mppi_ros.sim.loop import Result, Simulation
from mppi_ros.tracks.maps import load_map
from mppi_ros.tracks.track import Track

OPTIMAL = json.loads(Path(__file__).with_name("optimal.json").read_text())
FEASIBLE = [name for name, lap in OPTIMAL.items() if lap["feasible"]]
CONES = [name for name in FEASIBLE if name.startswith(("pacsim", "fssim", "eufs"))]
MAPS = [f"f1tenth_benchmarks/{name}_centerline.csv" for name in ("aut", "esp", "gbr", "mco")]
NOISE = {"plant.noise.position": 0.02, "plant.noise.yaw": 0.00873, "plant.noise.speed": 0.1}

Run = dict[str, Any]  # the figures of one run


class Row(NamedTuple):
    """One condition. Of several laps the flying ones are timed; a single lap is from rest."""

    tracks: list[str]
    overrides: dict[str, Any]
    laps: int = 2
    preset: str = "formula_student"


ROWS = {
    "exact": Row(CONES, {}),
    "mujoco": Row(CONES, {"plant.type": "mujoco"} | NOISE, laps=10),
    "damp": Row(CONES, {"plant.grip": 0.9, "plant.extra_delay": 0.03}),
    "sight": Row(CONES, {"sim.sight": 15.0, "sim.path_noise": 0.1}, laps=1),
    "events": Row(["skidpad", "acceleration"], {}, laps=1),
    "full_size": Row([f"tum/tracks/{name}.csv" for name in ("Norisring", "Suzuka")], {}),
    "f1tenth": Row(MAPS, {}, preset="f1tenth"),
    "f1tenth_noise": Row(MAPS, NOISE, preset="f1tenth"),
    "protocol": Row(MAPS, {"model.lateral_limit": 100.0, "sim.state_rate": 25.0}, 1, "f1tenth"),
}


class Job(NamedTuple):
    """One run."""

    row: str
    track: str
    seed: int
    laps: int
    overrides: dict[str, Any]
    folder: Path
    reverse: bool
    anywhere: bool = False


@cache
def world(name: str, folder: Path) -> tuple[Any, Any]:
    """The track, and the map beside it if there is one."""
    grid = load_map(folder / name.replace("_centerline.csv", ".yaml")) if name in MAPS else None
    return random_tracks.named(name, folder), grid


def turned_round(track: Track) -> Track:
    """A circuit driven the other way: as good as one that the presets were not tuned on."""
    rows, (x, y, yaw) = -np.arange(len(track.points)), track.start
    return replace(
        track,
        points=track.points[rows],
        left=track.right[rows],
        right=track.left[rows],
        walls=tuple(wall[::-1] for wall in reversed(track.walls)),
        start=(x, y, yaw + math.pi),
    )


def simulate(job: Job) -> tuple[Simulation, Result]:
    """Drives one run."""
    row, (track, grid) = ROWS[job.row], world(job.track, job.folder)
    fixed = {"backend": "cpu", "mppi.threads": 1, "mppi.seed": job.seed}
    settings = load(row.preset, fixed | row.overrides | job.overrides)
    if job.reverse and track.closed:
        track = turned_round(track)
    if job.row == "protocol" or (job.anywhere and track.closed):
        place = np.random.default_rng(job.seed).uniform(0, track.length)
        track = replace(track, start=track.spline().pose(place))
    body = ProtocolCar() if job.row == "protocol" else None
    simulation = Simulation(settings, track, grid, body=body)
    scorer, ends = simulation.referee.scorer, []

    def time_short_lap(_: Simulation) -> None:
        if body and scorer and scorer.distance >= LAP * track.length:
            ends.append(simulation.time)

    result = simulation.run(job.laps, watcher=time_short_lap)
    return simulation, result._replace(lap_times=ends[:1]) if body else result


def measure(job: Job) -> Run:
    """The figures of one run."""
    logging.disable(logging.ERROR)
    simulation, result = simulate(job)
    track, _ = world(job.track, job.folder)
    timed = result.lap_times[1:] if job.laps > 1 and track.closed else result.lap_times
    comparable = not job.reverse and (job.laps > 1 or not track.closed)  # with an optimum
    every = round(1 / simulation.settings.sim.state_rate / result.log["time"][1])

    def rms_rate(name: str) -> float:
        rates = np.diff(result.log[name][::every]) / np.diff(result.log["time"][::every])
        return float(np.sqrt(np.mean(rates**2)))

    return {
        "row": job.row,
        "track": job.track,
        "seed": job.seed,
        "time": mean(timed) if result.finished else None,
        "optimal": OPTIMAL[job.track]["time"] if comparable else None,
        "length": track.length,
        "contacts": [contact._asdict() for contact in result.contacts],
        "status": result.message,
        "commanded_rate": rms_rate("steering"),
        "wheel_rate": rms_rate("steering_angle"),
    }


def markdown(rows: list[list[str]]) -> str:
    """A table whose first row is its head."""
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:], ""])


def clean(runs: list[Run]) -> int:
    """How many finished with no contact."""
    return sum(bool(run["time"]) and not run["contacts"] for run in runs)


def summary(runs: list[Run]) -> str:
    """A line for each row, over all its runs."""
    lines = [["Row", "Clean runs", "Contacts", "Median gap", "Worst gap", "Steering, rad/s"]]
    for row in dict.fromkeys(run["row"] for run in runs):
        own = [run for run in runs if run["row"] == row]
        gaps = [run["time"] / run["optimal"] - 1 for run in own if run["time"] and run["optimal"]]
        rates = (max(run[key] for run in own) for key in ("commanded_rate", "wheel_rate"))
        lines.append([
            f"`{row}`",
            f"{clean(own)} of {len(own)}",
            str(sum(len(run["contacts"]) for run in own)),
            *(f"{pick(gaps):.1%}" if gaps else "" for pick in (median, max)),
            " / ".join(f"{rate:.2f}" for rate in rates),
        ])  # fmt: skip
    return markdown(lines)


def cell(runs: list[Run]) -> str:
    """The mean time over the seeds, with its gap to the optimum or else its mean speed."""
    times, best = [run["time"] for run in runs if run["time"]], runs[0]["optimal"]
    if not times:
        return "no finish"
    time = mean(times)
    pace = f"+{time / best - 1:.1%}" if best else f"{runs[0]['length'] / time:.1f} m/s"
    faults = f", **{clean(runs)} of {len(runs)} clean**" if clean(runs) < len(runs) else ""
    return f"{time:.2f} ({pace}){faults}"


def by_track(runs: list[Run]) -> str:
    """A line for each track and a column for each row."""
    rows = list(dict.fromkeys(run["row"] for run in runs))
    lines = [["Track", "Optimal, s", *(f"`{row}`, s" for row in rows)]]
    for track in dict.fromkeys(run["track"] for run in runs):
        own = [run for run in runs if run["track"] == track]
        best = next((f"{run['optimal']:.2f}" for run in own if run["optimal"]), "")
        cells = [cell([run for run in own if run["row"] == row]) for row in rows]
        lines.append([Path(track).stem.removesuffix("_centerline"), best, *cells])
    return markdown(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the tracks' names")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--laps", type=int, help="in place of each row's own number")
    parser.add_argument("--reverse", action="store_true", help="drive circuits the other way")
    parser.add_argument("--anywhere", action="store_true", help="start them at a random place")
    parser.add_argument("--unseen", action="store_true", help="on random circuits of cones")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--tracks", type=Path, default=Path(__file__).parents[2] / "shared/tracks")
    parser.add_argument("--save", type=Path, metavar="JSON", help="the figures of every run")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    tracks = {name: ROWS[name].tracks for name in args.rows or ROWS}
    if args.unseen:
        tracks = {name: random_tracks.NAMES for name in tracks if tracks[name] is CONES}
    shared = overrides_from(args), args.tracks, args.reverse, args.anywhere
    jobs = [
        Job(name, track, seed, args.laps or ROWS[name].laps, *shared)
        for name in tracks
        for track in tracks[name]
        if any(part in track for part in args.only)
        for seed in range(args.seeds)
    ]
    with ProcessPoolExecutor(args.jobs, get_context("spawn")) as pool:
        runs = list(tqdm(pool.map(measure, jobs), total=len(jobs), disable=None))
    if args.save:
        args.save.write_text(json.dumps(runs))
    print(summary(runs))
    for group in dict.fromkeys(tuple(tracks[job.row]) for job in jobs):
        print(by_track([run for run in runs if run["track"] in group]))


if __name__ == "__main__":
    main()
