"""A robot that no code of the package simulates, in bags that only `rosbags` has written."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from mppi_ros.cli.main import main

STORE = get_typestore(Stores.ROS2_HUMBLE)
STORE.register(
    get_types_from_msg(
        "float32 steering_angle\nfloat32 steering_angle_velocity\nfloat32 speed\n"
        "float32 acceleration\nfloat32 jerk",
        "ackermann_msgs/msg/AckermannDrive",
    )
    | get_types_from_msg(
        "std_msgs/Header header\nAckermannDrive drive", "ackermann_msgs/msg/AckermannDriveStamped"
    )
)
TYPES = {name.split("/")[-1]: kind for name, kind in STORE.types.items()}
EPOCH = 1_700_000_000.0

ROVER = """
import math
from typing import NamedTuple

class State(NamedTuple):
    x: float
    y: float
    yaw: float
    speed: float
    yaw_rate: float

class Action(NamedTuple):
    speed: float
    yaw_rate: float

class Rover(NamedTuple):
    drive_lag: float = 0.2
    turn_lag: float = 0.2
    skid: float = 1.0
    pull: float = 0.0
    paint: float = 3.0

    def step(self, state: State, action: Action, dt: float) -> State:
        wanted = self.skid * action.yaw_rate + self.pull * state.speed
        speed = action.speed + (state.speed - action.speed) * math.exp(-dt / self.drive_lag)
        rate = wanted + (state.yaw_rate - wanted) * math.exp(-dt / self.turn_lag)
        distance, turn = 0.5 * dt * (speed + state.speed), 0.5 * dt * (rate + state.yaw_rate)
        yaw = state.yaw + 0.5 * turn
        x, y = state.x + distance * math.cos(yaw), state.y + distance * math.sin(yaw)
        return State(x, y, state.yaw + turn, speed, rate)
"""


def header(stamp):
    seconds, nanoseconds = divmod(round(stamp * 1e9), 10**9)
    return TYPES["Header"](TYPES["Time"](seconds, nanoseconds), "odom")


def twist(speed, yaw_rate):
    return TYPES["Twist"](TYPES["Vector3"](speed, 0.0, 0.0), TYPES["Vector3"](0.0, 0.0, yaw_rate))


def odometry(stamp, x, y, yaw, speed, yaw_rate):
    quaternion = TYPES["Quaternion"](0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    pose = STORE.types["geometry_msgs/msg/Pose"](TYPES["Point"](x, y, 0.0), quaternion)
    return TYPES["Odometry"](
        header(stamp),
        "base_link",
        TYPES["PoseWithCovariance"](pose, np.zeros(36)),
        TYPES["TwistWithCovariance"](twist(speed, yaw_rate), np.zeros(36)),
    )


def ackermann(stamp, steering, speed, acceleration=0.0):
    drive = TYPES["AckermannDrive"](steering, 0.0, speed, acceleration, 0.0)
    return TYPES["AckermannDriveStamped"](header(stamp), drive)


def write(path, rows, storage="mcap", compression=None):
    """`rows` are (arrival, topic, message)."""
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(*compression)
    connections = {}
    with writer:
        for time, topic, message in sorted(rows, key=lambda row: row[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            writer.write(connections[topic], round(time * 1e9), STORE.serialize_cdr(message, kind))
    return path


def drive(rates, size, seconds, seed, delays, ranges):
    """Euler steps of 1 ms under a joystick: rows of (time, state) and of (time, command).

    `rates(state, command)` gives the derivative of x, y, yaw, speed, ... The rates are uneven.
    """
    random = np.random.default_rng(seed)
    count = round(1000 * seconds)
    sent = np.cumsum(random.integers(30, 70, count // 30))
    sent = sent[sent < count]
    held = random.uniform(*np.transpose(ranges), (len(sent), 2))[np.arange(len(sent)) // 9]
    latest = [np.searchsorted(sent, np.arange(count) - 1000 * d, "right") - 1 for d in delays]
    acting = np.column_stack([np.where(k < 0, 0.0, held[k, i]) for i, k in enumerate(latest)])
    state, states = [0.0] * size, []
    for command in acting.tolist():
        states.append(state)
        state = [a + 0.001 * b for a, b in zip(state, rates(state, command), strict=True)]
    seen = np.cumsum(random.integers(10, 40, count // 10))
    seen = seen[seen < count]
    noisy = random.normal(np.array(states)[seen, :5], [0.005, 0.005, 0.004, 0.02, 0.02])
    return np.column_stack([seen / 1000, noisy]), np.column_stack([sent / 1000, held])


@pytest.fixture(scope="session")
def bags():
    return SimpleNamespace(
        write=write,
        odometry=odometry,
        twist=twist,
        ackermann=ackermann,
        header=header,
        drive=drive,
        types=TYPES,
        store=STORE,
        epoch=EPOCH,
    )


@pytest.fixture(scope="session")
def rover(tmp_path_factory):
    """A user's own model, its parameter file, the truth, and `rows` of a drive."""
    folder = tmp_path_factory.mktemp("rover")
    (folder / "rover.py").write_text(ROVER)
    (folder / "rover.yaml").write_text(
        "preset: none\nmodel.type: rover.py:Rover\ncommand.type: twist\ncosts.offset.weight: 1.0\n"
    )

    def rates(state, command):
        _, _, yaw, speed, rate = state
        turning = (0.7 * command[1] + 0.1 * speed - rate) / 0.12
        return (
            speed * math.cos(yaw),
            speed * math.sin(yaw),
            rate,
            (command[0] - speed) / 0.3,
            turning,
        )

    states, commands = drive(rates, 5, 24.0, 1, (0.12, 0.07), ((-0.3, 1.5), (-1.2, 1.2)))

    def rows(stamp=lambda time: EPOCH + time, arrival=lambda time: EPOCH + time, states=states):
        return [(arrival(t + 0.002), "/robot/odom", odometry(stamp(t), *s)) for t, *s in states] + [
            (arrival(t), "/robot/cmd_vel", twist(*command)) for t, *command in commands
        ]

    truth = {"delay.speed": 0.12, "delay.yaw_rate": 0.07, "model.drive_lag": 0.3}
    truth |= {"model.turn_lag": 0.12, "model.skid": 0.7, "model.pull": 0.1}
    return SimpleNamespace(
        config=folder / "rover.yaml",
        rows=rows,
        states=states,
        commands=commands,
        truth=truth,
        bag=write(folder / "drive", rows()),
    )


@pytest.fixture
def identify(tmp_path, capsys, rover, monkeypatch):
    """Runs `mppi identify --json` in `tmp_path`: the status, the JSON and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(bag, *options, config=rover.config):
        capsys.readouterr()
        status = main(["identify", str(bag), "--config", str(config), "--json", *map(str, options)])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out else None, err

    return run
