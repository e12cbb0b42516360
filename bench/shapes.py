"""Times shapes that nothing was tuned for, and shows the time for one sample's step of one action.

The problem is a point mass with as many axes as there are actions.
"""

import argparse
import math
import time
from typing import NamedTuple

import numpy as np

from mppi_ros import MppiController, MppiSettings

SIZES = [(100, 8), (100, 200), (1000, 37), (10_007, 8), (10_007, 200), (100_003, 61), (10**6, 8)]
LARGEST = (10**6, 200)


def point_mass(axes):
    Action = NamedTuple("Action", [(f"push{i}", float) for i in range(axes)])
    State = NamedTuple("State", [(f"{name}{i}", float) for name in "pv" for i in range(axes)])

    class PointMass(NamedTuple):
        def step(self, state: State, action: Action, dt: float):
            speeds = [v + (u - math.sin(v)) * dt for v, u in zip(state[axes:], action, strict=True)]
            return State(*[p + v * dt for p, v in zip(state, speeds, strict=False)], *speeds)

        def running(self, state, action, context):
            return sum((p - 1) ** 2 for p in state[:axes])

    return PointMass()


def measure(backend, actions, samples, steps):
    model, settings = point_mass(actions), MppiSettings(samples=samples, steps=steps, dt=2 / steps)
    controller = MppiController(model, [model], backend=backend, settings=settings)
    durations = []
    while len(durations) < 5 or (sum(durations[1:]) < 0.3 and len(durations) < 1000):
        start = time.perf_counter()
        action = controller.generate_action([0.0] * 2 * actions, 0.01 * len(durations))
        durations.append(time.perf_counter() - start)
    controller.close()
    if not np.mean(action) > 0:
        raise SystemExit("the controller does not push toward the goal")
    return controller.backend, float(np.median(durations[1:]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--actions", type=int, nargs="+", default=[1, 3, 12])
    args = parser.parse_args()
    print(f"{'':5} {'samples':>9} {'steps':>5} {'actions':>7} {'median us':>11} {'ps each':>9}")
    for actions in args.actions:
        for samples, steps in [*SIZES, LARGEST]:
            backend, seconds = measure(args.backend, actions, samples, steps)
            each = 1e12 * seconds / (samples * steps * actions)
            size = f"{samples:9,} {steps:5} {actions:7}"
            print(f"{backend:5} {size} {1e6 * seconds:11,.1f} {each:9,.1f}", flush=True)


if __name__ == "__main__":
    main()
