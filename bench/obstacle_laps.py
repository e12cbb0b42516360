"""Puts boxes on the line that `f1tenth` drives on an empty track, and laps the track again.

python bench/obstacle_laps.py [--maps FOLDER] [--seeds N] [--jobs N] [--set KEY=VALUE]...
"""

import argparse
import json
import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from robots import add_common_arguments
from scipy.spatial import KDTree

from mppi_ros.core.grid import Grid
from mppi_ros.settings.files import load
from mppi_ros.sim.loop import Simulation
from mppi_ros.sim.report import save_report
from mppi_ros.tracks.load import load_track
from mppi_ros.tracks.maps import load_map
from mppi_ros.tracks.track import Track

BOX = 0.3  # m
APART = 14.0  # m between boxes, on average
GAP = 0.6  # m that a box must leave on one side, for a car of 0.31 m
LAPS = 2


def cell_centres(shape: tuple[int, ...], resolution: float, corner: complex) -> np.ndarray:
    rows, columns = np.indices(shape) + 0.5
    return corner + resolution * (columns + 1j * rows)


def walls(track: Track, resolution: float = 0.05) -> Grid:
    """A map for a track that has none."""
    low, high = track.points.min(axis=0) - 2.0, track.points.max(axis=0) + 2.0
    cells = cell_centres(((high - low) / resolution).astype(int)[::-1], resolution, complex(*low))
    distance, index = KDTree(track.points).query(np.stack([cells.real, cells.imag], axis=-1))
    return Grid(distance > np.maximum(track.left, track.right)[index], resolution, (*low, 0.0))


def with_boxes(grid: Grid, line: np.ndarray, seed: int) -> tuple[Grid, int]:
    """The map with boxes on `line` (x + iy, one lap), and their number."""
    random, cells = np.random.default_rng(seed), grid.occupancy.copy()
    centres = cell_centres(cells.shape, grid.resolution, complex(*grid.origin[:2]))
    along, count = np.abs(np.diff(line)).cumsum(), 0
    for station in np.arange(6.0, along[-1] - APART, APART):
        at = along.searchsorted(station + random.uniform(0.0, APART / 2))
        way = np.exp(1j * np.angle(line[at + 1] - line[at]))
        across = 1j * way * np.linspace(0.0, BOX / 2 + GAP, 30)
        if any(grid.distances(line[at] + side * across).min() > 0.0 for side in (1, -1)):
            seen = (centres - line[at]) / way
            cells[np.maximum(abs(seen.real), abs(seen.imag)) < BOX / 2] = 100
            count += 1
    return Grid(cells, grid.resolution, grid.origin), count


def race(overrides: dict, pictures: str | None, case: tuple[Path | None, int]) -> dict:
    logging.disable(logging.WARNING)
    path, seed = case
    given = {"backend": "cpu", "mppi.seed": seed, "mppi.threads": 1, **overrides}
    settings = load("f1tenth", given)
    track = load_track(path.with_name(f"{path.stem}_centerline.csv") if path else "demo_small")
    empty = load_map(path) if path else walls(track)
    free = Simulation(settings, track, empty).run(laps=1)
    grid, boxes = with_boxes(empty, free.log["x"] + 1j * free.log["y"], seed)
    result = Simulation(settings, track, grid).run(laps=LAPS)
    if pictures:
        save_report(f"{pictures}/{track.name}_{seed}.png", result.log, track, result.contacts, grid)
    return {
        "track": track.name,
        "seed": seed,
        "boxes": boxes,
        "empty_lap": [round(lap, 2) for lap in free.lap_times],
        "laps": [round(lap, 2) for lap in result.lap_times],
        "contacts": len(result.contacts),
        "clean": result.clean,
        "status": result.message,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--maps", type=Path, help="holds NAME.yaml and NAME_centerline.csv")
    parser.add_argument("--seeds", type=int, default=3)
    add_common_arguments(parser)
    args = parser.parse_args()
    maps = [None, *sorted(args.maps.glob("*.yaml") if args.maps else ())]
    with ProcessPoolExecutor(args.jobs, get_context("spawn")) as pool:
        job = partial(race, dict(args.set), args.pictures)
        for row in pool.map(job, product(maps, range(args.seeds))):
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
