"""The bundled MuJoCo tasks over many seeds, in the closed loop of `mppi sim`.

python bench/mujoco_tasks.py [cartpole] [pusher] [mujoco_car] [--seeds 16] [--jobs N] [--set K=V]
"""

import argparse
import json
import math
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from mppi_ros.cli.options import overrides_from
from mppi_ros.settings.files import load
from mppi_ros.sim.loop import Simulation
from mppi_ros.sim.world import load_world

SHARED = Path(os.environ.get("MPPI_SHARED", Path(__file__).resolve().parents[2] / "shared"))
UPRIGHT = 0.2  # rad


def drive(preset, overrides, **goal):
    settings = load(preset, {"mppi.threads": 1} | overrides)
    return Simulation(settings, *load_world(settings)).run(**goal)


def settled(time, outside):
    """The time from which `outside` stays false."""
    return float(time[outside].max(initial=0.0)) if not outside[-1] else math.inf


def cartpole(overrides):
    """Within 0.2 rad of upright from 5 s at the latest, until 10 s."""
    log = drive("cartpole", overrides, duration=10.0).log
    angle = np.abs(log["pole"])
    since = settled(log["time"], angle > UPRIGHT)
    return {"ok": since <= 5.0, "since": since, "worst_after_5_s": angle[log["time"] > 5].max()}


def pusher(overrides):
    """The box's centre within 3 cm of the goal after 10 s."""
    log = drive("pusher", overrides, duration=10.0).log
    miss = np.hypot(log["box_x"] - log["goal_x"], log["box_y"] - log["goal_y"])
    return {"ok": miss[-1] <= 0.03, "since": settled(log["time"], miss > 0.03), "miss": miss[-1]}


def mujoco_car(overrides):
    """A lap of FSG19 with no contact."""
    track = {"track.file": str(SHARED / "tracks/pacsim/FSG19.yaml")}
    result = drive("mujoco_car", track | overrides, laps=1)
    lap = result.lap_times[0] if result.lap_times else math.inf
    return {"ok": result.clean, "lap": lap, "contacts": len(result.contacts)}


TASKS = {task.__name__: task for task in (cartpole, pusher, mujoco_car)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=list(TASKS), metavar="TASK")
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()
    overrides = [overrides_from(args) | {"mppi.seed": seed} for seed in range(args.seeds)]
    with ProcessPoolExecutor(args.jobs) as pool:
        for name in args.tasks:
            runs = list(pool.map(TASKS[name], overrides))
            figures = {key: [round(float(run[key]), 4) for run in runs] for key in runs[0]}
            passed = f"{sum(figures.pop('ok')):.0f} of {len(runs)}"
            print(json.dumps({"task": name, "passed": passed, **figures}), flush=True)


if __name__ == "__main__":
    main()
