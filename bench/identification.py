"""Measures `mppi identify` through its command line; prints a line of JSON.

accuracy  60 s of noisy driving on the model plant, each start 30% off
mujoco    a late, slippery MuJoCo car: record slowly, identify, repeat faster, drive 10 laps
mujoco_truth  the same 10 laps with the true values
size      time and memory for a 5-minute bag, without and with a camera
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

from mppi_ros.identify.record import write_bag
from mppi_ros.settings.files import load
from mppi_ros.sim.loop import EPOCH, Simulation
from mppi_ros.sim.plant import Plant
from mppi_ros.sim.world import load_world

NOISE = {"position": 0.02, "yaw": 0.0087, "speed": 0.1, "yaw_rate": 0.02}
NOISY = {f"plant.noise.{name}": sigma for name, sigma in NOISE.items()} | {"mppi.threads": 1}
MUJOCO = NOISY | {"plant.type": "mujoco", "plant.grip": 0.7}
TRUE = {"delay.steering": 0.15, "delay.acceleration": 0.15}


def mppi(*words, values=()):
    """The JSON that a command prints, with its seconds, CPU seconds and peak memory."""
    sets = [word for key, value in dict(values).items() for word in ("--set", f"{key}={value}")]
    command = [sys.executable, "-m", "mppi_ros", *map(str, words), *sets, "--json"]
    began = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    out = process.stdout.read()
    usage = os.wait4(process.pid, 0)[2]
    return json.loads(out) | {
        "seconds": round(time.monotonic() - began, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "megabytes": usage.ru_maxrss // 1024,
    }


def drive(config, values, truth=None, bag=None, **goal):
    """A run. The plant is as `truth` says, whatever the controller has come to believe."""
    settings, messages = load(config, values), []
    track, _ = load_world(settings)
    simulation = Simulation(settings, track, listener=messages.append)
    if truth:
        plant = load("formula_student", truth)
        simulation.plant = Plant(plant, track.start, settings.mppi.seed, EPOCH)
    result = simulation.run(**goal)
    if bag:
        write_bag(bag, messages, settings)
    lap = round(float(np.mean(result.lap_times[1:])), 3) if result.lap_times[1:] else None
    laps, contacts = len(result.lap_times), len(result.contacts)
    return {"lap": lap, "laps": laps, "contacts": contacts, "status": result.message}


def accuracy(folder, base):
    truth = {"delay.steering": 0.1, "model.steering_lag": 0.08, "model.grip": 0.8}
    drive("formula_student", base | NOISY | truth, bag=folder / "bag", duration=60.0)
    errors = []
    for factors in product((0.7, 1.3), repeat=3):
        start = {key: truth[key] * factor for key, factor in zip(truth, factors, strict=True)}
        found = mppi("identify", folder / "bag", "-o", folder / "car.yaml", "--force", values=start)
        delay, lag, grip = ((start | found["fitted"])[key] - truth[key] for key in truth)
        errors.append([1e3 * delay, 100 * lag / 0.08, 100 * grip / 0.8])
    worst = np.abs(errors).max(axis=0).round(1).tolist()
    return dict(zip(("delay_ms", "lag_percent", "grip_percent"), worst, strict=True))


def mujoco(folder, base):
    truth, config = base | MUJOCO | TRUE, "formula_student"
    result = {"preset": drive(config, truth | dict.fromkeys(TRUE, 0.05), truth, laps=2)}
    for name, speed in (("slow", 5.0), ("faster", 9.0)):
        bag, output = folder / name, folder / f"{name}.yaml"
        run = drive(config, base | NOISY | {"limits.max_speed": speed}, truth, bag, duration=45.0)
        found = mppi("identify", bag, "--config", config, "-o", output)
        result[name], config = run | found["fitted"], output
    result["identified"] = drive(config, base | NOISY, truth, laps=10)
    return result


def mujoco_truth(_, base):
    values = base | MUJOCO | TRUE
    return drive("formula_student", values | {"model.grip": 0.7}, values, laps=10)


def size(folder, base):
    from rosbags.rosbag2 import Reader, StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    values = base | NOISY | {"mppi.samples": 256, "sim.state_rate": 100, "limits.max_speed": 14}
    run = drive("formula_student", values, bag=folder / "plain", duration=300.0)
    store, frame = get_typestore(Stores.ROS2_HUMBLE), bytes(640 * 480 * 3)
    writer = Writer(folder / "camera", version=8, storage_plugin=StoragePlugin.MCAP)
    with Reader(folder / "plain") as reader, writer:
        copies = {
            each.id: writer.add_connection(
                each.topic, each.msgtype, msgdef=each.msgdef.data, rihs01="RIHS01_"
            )
            for each in reader.connections
        }
        camera = writer.add_connection("/camera", "sensor_msgs/msg/Image", typestore=store)
        for index, (connection, stamp, data) in enumerate(reader.messages()):
            writer.write(copies[connection.id], stamp, data)
            if index % 30 == 0:
                writer.write(camera, stamp, frame)
    result = {"run": run}
    for name in ("plain", "camera"):
        found = mppi("identify", folder / name, "-o", folder / f"{name}.yaml")
        stored = sum(file.stat().st_size for file in (folder / name).iterdir()) // 10**6
        result[name] = {key: found[key] for key in ("seconds", "cpu_seconds", "megabytes")}
        result[name]["bag_megabytes"] = stored
    return result


def main():
    scenarios = {each.__name__: each for each in (accuracy, mujoco, mujoco_truth, size)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenario", choices=scenarios)
    parser.add_argument("--track", default="demo")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    base = {"track.file": args.track, "mppi.seed": args.seed, "backend": "cpu"}
    with tempfile.TemporaryDirectory() as folder:
        result = scenarios[args.scenario](Path(folder), base)
    print(json.dumps({"scenario": args.scenario, "track": args.track, "seed": args.seed} | result))


if __name__ == "__main__":
    main()
