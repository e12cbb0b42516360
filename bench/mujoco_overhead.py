"""The time of `generate_action` over that of a bare `Rollout` of the same motions.

python bench/mujoco_overhead.py [--threads N] [--calls 200]

The bare rollout has the same model, threads, start, controls and horizon, preallocated outputs
and no checks. The two take turns, and the ratio is the median over the pairs.
"""

import argparse
import os
import time

import mujoco
import numpy as np
from mujoco.rollout import Rollout

from mppi_ros.mjcf.loading import PHYSICS, steps_in, variant
from mppi_ros.settings.build import make_controller
from mppi_ros.settings.files import load


def measure(preset, samples, threads, calls):
    """Median seconds of a plan and of a bare rollout, and the median of their ratio."""
    settings = load(preset, {"mppi.samples": samples, "mppi.threads": threads})
    controller, robot, dt = make_controller(settings), settings.model.robot(), settings.mppi.dt
    controller.set_spline([(0.0, 0.0), (200.0, 0.0)])
    hold = steps_in(dt, settings.model.timestep)
    model, rows = variant(robot.model, dt / hold), settings.mppi.steps * hold
    workers, models = [mujoco.MjData(model) for _ in range(threads)], [model] * samples
    state, initial = controller.State(), np.empty((samples, len(robot.physics)))
    robot.write(workers[0], state)
    mujoco.mj_getState(model, workers[0], initial[0], PHYSICS)
    initial[1:] = initial[0]
    options = {"skip_checks": True, "nstep": rows}
    options["state"] = np.zeros((samples, rows, initial.shape[1]))
    options["sensordata"] = np.zeros((samples, rows, model.nsensordata))
    times = []
    with Rollout(nthread=threads if threads > 1 else 0) as pool:
        for call in range(calls + 1):
            started = time.perf_counter()
            controller.generate_action(state, call * dt)
            planned = time.perf_counter() - started
            controls = controller.replay(samples).actions[1:].repeat(hold, axis=1).astype(float)
            started = time.perf_counter()
            pool.rollout(models, workers, initial, controls, **options)
            times.append((planned, time.perf_counter() - started))
    plans, bare = np.array(times[1:]).T
    return np.median(plans), np.median(bare), np.median(plans / bare)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("presets", nargs="*", default=["cartpole", "pusher", "mujoco_car"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--calls", type=int, default=200, help="at 32 samples; fewer at 256")
    args = parser.parse_args()
    print(f"mujoco {mujoco.__version__}, {args.threads} threads")
    for preset in args.presets:
        for samples in (32, 256):
            plan, bare, ratio = measure(preset, samples, args.threads, args.calls * 32 // samples)
            print(
                f"{preset:10} {samples:3}: {1e3 * plan:7.2f} / {1e3 * bare:7.2f} ms = {ratio:.3f}"
            )


if __name__ == "__main__":
    main()
