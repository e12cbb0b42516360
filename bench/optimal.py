"""Time-optimal laps, the yardstick for the controller's. Updates optimal.json beside this file.

python bench/optimal.py [--tracks FOLDER] [NAME ...]
"""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import random_tracks
from optimal_lap import LATERAL, OVERLAP, SPEED, WHEELS, YAW, Lap, solve
from tqdm import tqdm

from mppi_ros.settings.files import load
from mppi_ros.sim.report import save_report
from mppi_ros.sim.scoring import Scorer
from mppi_ros.tracks.maps import load_map

RESULTS = Path(__file__).with_suffix(".json")


class Case(NamedTuple):
    """A built-in track or a file in the folder of tracks, and how it is solved."""

    track: str
    preset: str = "formula_student"
    spacing: float = 0.75  # m between nodes
    map: str | None = None


PACSIM = ("FSE22", "FSE23", "FSG19", "FSG21", "FSG24", "FSI24", "FSS22_V1", "FSS22_V2")
CASES = [
    *(Case(f"pacsim/{name}.yaml") for name in PACSIM),
    *(Case(f"fssim/{name}.yaml") for name in ("FSG", "thin")),
    *(Case(f"eufs_qut/{name}.csv") for name in ("B_shape_02_03_2023", "FSDS_Training")),
    *(Case(name) for name in ("demo", "skidpad", "acceleration", "eufs/small_track.csv")),
    Case("demo_small", "f1tenth", 0.25),
    *(
        Case(
            f"f1tenth_benchmarks/{name}_centerline.csv",
            "f1tenth",
            0.25,
            f"f1tenth_benchmarks/{name}.yaml",
        )
        for name in ("aut", "esp", "gbr", "mco")
    ),
    *(Case(f"tum/tracks/{name}.csv", spacing=3.0) for name in ("Norisring", "Suzuka")),
    *(Case(f"eufs/{name}.csv") for name in ("comp_2021", "hairpins_increasing_difficulty")),
    *map(Case, random_tracks.NAMES),
]


def measure(case: Case, folder: Path, pictures: Path | None) -> dict[str, Any]:
    """Solves one case, and has the simulator's scorer judge the solution."""
    # The Formula Student car is limited by drag alone, at 49.6 m/s.
    settings = load(case.preset, {"limits.max_speed": 50} if case.preset != "f1tenth" else {})
    track = random_tracks.named(case.track, folder)
    grid = load_map(folder / case.map) if case.map else None
    lap = solve(settings, track, grid, case.spacing)
    overlap = lap.nodes[OVERLAP]
    clean = bool(lap.converged and overlap.max() < 1e-3)
    result = {
        "preset": case.preset,
        "converged": lap.converged,
        "feasible": clean,
        "time": round(float(np.mean(lap.times)), 3) if clean else None,
        "max_slip": round(float(abs(lap.nodes[LATERAL, 1:] / lap.nodes[SPEED, 1:]).max()), 2),
    }
    if clean:
        result["shrink"] = _shrink(lap, settings.footprint, track, grid)
    else:
        worst = lap.position[overlap.argmax()]
        result |= {
            "overlap": round(float(overlap.max()), 2),
            "at": [round(worst.real), round(worst.imag)],
        }
    if pictures:
        log = {"time": lap.time, "x": lap.position.real, "y": lap.position.imag}
        log |= {"speed": lap.nodes[SPEED], "steering_angle": lap.nodes[WHEELS]}
        save_report(pictures / f"{track.name}.png", log, track, grid=grid, title=str(result))
    return result


def _shrink(lap: Lap, footprint: Any, track: Any, grid: Any) -> float | None:
    """By how much (m, all round) the footprint must shrink for no contact between nodes either."""
    for shrink in (0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2):
        size = {key: getattr(footprint, key) - 2 * shrink for key in ("length", "width")}
        scorer = Scorer(track, footprint._replace(**size), grid)
        for time, position, yaw in zip(lap.time, lap.position, lap.nodes[YAW], strict=True):
            scorer.update(time, position.real, position.imag, yaw)
        if not scorer.contacts:
            return shrink
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the tracks whose path contains one of these")
    parser.add_argument("--tracks", type=Path, default=Path(__file__).parents[2] / "shared/tracks")
    parser.add_argument("--pictures", type=Path, help="a folder for a picture of each lap")
    args = parser.parse_args()
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for case in tqdm([c for c in CASES if any(name in c.track for name in args.names or [""])]):
        results[case.track] = measure(case, args.tracks, args.pictures)
        tqdm.write(f"{case.track}: {results[case.track]}")
        rows = [f"  {json.dumps(name)}: {json.dumps(results[name])}" for name in sorted(results)]
        RESULTS.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
