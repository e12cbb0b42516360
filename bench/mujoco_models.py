"""Plans with every MJCF file under some folders, or says why it is refused.

pip install --no-deps --target /tmp/wheels gymnasium dm-control
python bench/mujoco_models.py /tmp/wheels [--jobs N]
"""

import argparse
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from mppi_ros.errors import InputError
from mppi_ros.models.mjcf import Mjcf
from mppi_ros.settings.files import load
from mppi_ros.sim.loop import Simulation

# File name -> the costs that make it run, as a parameter file would give them.
FORWARD = {"costs.run.type": "target", "costs.run.of": "rootx_velocity", "costs.run.value": 2.0}
UPRIGHT = {"costs.up.type": "target", "costs.up.of": "rooty", "costs.up.weight": 5.0}
TALL = {"costs.tall.type": "target", "costs.tall.of": "rootz", "costs.tall.weight": 10.0}
RUNNERS = {
    "assets/half_cheetah.xml": FORWARD | UPRIGHT,
    "suite/cheetah.xml": FORWARD | UPRIGHT,
    "assets/hopper.xml": FORWARD
    | UPRIGHT
    | TALL
    | {"costs.tall.value": 1.25, "model.timestep": 0.01},
}


def attempt(path):
    """One line: a tenth of a second in closed loop, or five seconds of running."""
    costs = RUNNERS.get(f"{path.parent.name}/{path.name}")
    given = {"model.file": str(path), "mppi.threads": 1}
    started = time.process_time()
    try:
        timestep = Mjcf(str(path)).robot().model.opt.timestep
        brief = {"mppi.samples": 8, "mppi.dt": min(10 * timestep, 0.05)}
        simulation = Simulation(load("mujoco", given | (costs or brief)), None)
        result = simulation.run(duration=5.0 if costs else 0.1)
    except InputError as error:
        return f"refused  {path}: {str(error).removeprefix(f'model.file: {path}: ')}"
    finally:
        Mjcf.forget()
    status = simulation.controller.status
    notes = [
        result.message,
        f"{status.diverged} diverged",
        f"{time.process_time() - started:.0f} s",
    ]
    if costs:
        notes += [
            f"moved {result.log['rootx'][-1]:.1f} m",
            f"tilt {abs(result.log['rooty']).max():.2f}",
        ]
    return (
        f"{'plans ' if result.finished and status.valid else 'FAILED'}   {path}: {', '.join(notes)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("places", nargs="+", type=Path, metavar="FOLDER_OR_FILE")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    files = [file for place in args.places for file in sorted(place.rglob("*.xml")) or [place]]
    verdicts = Counter()
    with ProcessPoolExecutor(args.jobs) as pool:
        for line in pool.map(attempt, files):
            print(line, flush=True)
            verdicts[line.split()[0]] += 1
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))


if __name__ == "__main__":
    main()
