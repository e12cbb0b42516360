"""Runs `mppi tune` from spoilt settings, and races its result against the preset on other seeds.

python bench/tuning.py slow|crashing [--blind] [--jobs N] [--minutes M] [--trials N]

With --blind the settings are a user's own, so the search is not offered the preset's values.
"""

import argparse
import json
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from identification import drive, mppi

from mppi_ros.settings.document import PRESETS, dump, read
from mppi_ros.settings.files import load
from mppi_ros.settings.schema import parameters

PRESET = "formula_student"
SPOILT = {  # factors on the preset's values
    "slow": {"costs.smoothness.weight": 40.0, "mppi.effective_samples": 4.0},
    "crashing": {"costs.track_limits.weight": 0.01, "actions.steering.sigma": 0.3},
}
SEEDS = range(9000, 9004)


def spoilt(start: str, blind: bool) -> dict:
    known = parameters(load(PRESET))
    values = {key: known[key].value * factor for key, factor in SPOILT[start].items()}
    if not blind:
        return {"preset": PRESET} | values
    own = {"model.type": "mppi_ros.models.dynamic_bicycle:DynamicBicycle"}
    return read(PRESETS / f"{PRESET}.yaml") | own | values


def race(configs: dict, base: dict, jobs: int) -> dict:
    """Three laps on each seed: the mean flying lap, and the runs with no contact."""
    seeds = [base | {"mppi.seed": seed, "mppi.threads": 1} for seed in SEEDS]
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        futures = {
            name: [pool.submit(drive, config, values, laps=3) for values in seeds]
            for name, config in configs.items()
        }
    results = {}
    for name, row in futures.items():
        runs = [future.result() for future in row]
        clean = [run["lap"] for run in runs if run["laps"] == 3 and not run["contacts"]]
        lap = round(statistics.fmean(clean), 3) if clean else None
        results[name] = {"lap": lap, "clean": f"{len(clean)} of {len(runs)}"}
    return results


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("start", choices=SPOILT)
    parser.add_argument("--blind", action="store_true")
    parser.add_argument("--track", default="demo")
    parser.add_argument("--jobs", type=int, default=2)
    args, options = parser.parse_known_args()  # the others are for `mppi tune`
    base = {"track.file": args.track, "backend": "cpu"}
    with tempfile.TemporaryDirectory() as folder:
        start, tuned = Path(folder, "start.yaml"), Path(folder, "tuned.yaml")
        start.write_text(dump(spoilt(args.start, args.blind) | base))
        result = mppi("tune", "--config", start, "-o", tuned, "--jobs", args.jobs, *options)
        result["race"] = race({"tuned": tuned, "preset": PRESET}, base, args.jobs)
    print(json.dumps({"start": args.start, "blind": args.blind, "track": args.track} | result))


if __name__ == "__main__":
    main()
