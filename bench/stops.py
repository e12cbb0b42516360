"""Stops a racing car at even times along a lap, with state and without, and counts contacts.

python bench/stops.py [--config NAME] [--set KEY=VALUE]... [--count 40] [--every 0.45]
"""

import argparse
import logging
import math
from multiprocessing import get_context
from typing import Any

from tqdm import trange

from mppi_ros.cli.options import add_config_arguments, overrides_from
from mppi_ros.settings.files import load
from mppi_ros.sim.loop import Simulation
from mppi_ros.tracks.load import load_track

NOISE = {"plant.noise.position": 0.02, "plant.noise.yaw": 0.00873, "plant.noise.speed": 0.1}
FORKABLE = {"backend": "cpu", "mppi.threads": 1}
RUN_UP, LONGEST = 3.0, 10.0  # s


def drive(simulation: Simulation, seconds: float) -> None:
    """Until the time has passed or the car stands."""
    end, scorer = simulation.time + seconds, simulation.referee.scorer
    while simulation.time < end and not (simulation.driver.standing and simulation.time > RUN_UP):
        simulation.tick()
        scorer.update(simulation.time, *simulation.plant.pose)


def stop(simulation: Simulation, blind: bool, results: Any) -> None:
    """Runs in a forked copy of the lap."""
    plant, contacts = simulation.plant, simulation.referee.contacts
    speed, before, began = math.hypot(*plant.velocity()[:2]), len(contacts), simulation.time
    if blind:
        plant.odometry = lambda: None
    else:
        simulation.driver.enable(False)
    drive(simulation, LONGEST)
    results.put((speed, len(contacts) > before, simulation.time - began))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_config_arguments(parser)
    parser.add_argument("--count", type=int, default=40, help="stops of each kind")
    parser.add_argument("--every", type=float, default=0.45, help="seconds between them")
    args = parser.parse_args()
    logging.disable()
    settings = load(args.config, NOISE | overrides_from(args) | FORKABLE)
    simulation = Simulation(settings, load_track(*settings.track))
    simulation.referee.begin(laps=1000, duration=None)
    drive(simulation, RUN_UP)
    context = get_context("fork")
    results, stops = context.SimpleQueue(), {False: [], True: []}
    for _ in trange(args.count, leave=False, disable=None):
        drive(simulation, args.every)
        for blind, rows in stops.items():
            child = context.Process(target=stop, args=(simulation, blind, results))
            child.start()
            child.join()
            if child.exitcode:
                raise SystemExit(f"the stop at {simulation.time:.2f} s failed")
            rows.append(results.get())
    print(f"the lap itself: {len(simulation.referee.contacts)} contacts")
    for blind, rows in stops.items():
        speeds, touched, times = zip(*rows, strict=True)
        print(
            f"{'without' if blind else 'with'} state: {sum(touched)} of {len(rows)} touched, "
            f"from up to {max(speeds):.1f} m/s, standing after {max(times):.1f} s at most"
        )


if __name__ == "__main__":
    main()
