"""A bag as arrays: the model's state as far as it was measured, and what was commanded."""

import math
from array import array
from typing import NamedTuple, get_args

import numpy as np

from mppi_ros.driver import validation
from mppi_ros.driver.messages import Command, JointStates, Odometry
from mppi_ros.driver.sensors import Sensors
from mppi_ros.driver.targets import targets
from mppi_ros.driver.vehicle import Vehicle
from mppi_ros.errors import InputError
from mppi_ros.identify.bag import JOINT_STATE, ODOMETRY, Bag, Topic
from mppi_ros.identify.clocks import align
from mppi_ros.identify.commands import MESSAGE_TYPES
from mppi_ros.settings.sections.driver import CommandType

CAR_STATES = {"x", "y", "yaw", "speed", "lateral_speed", "yaw_rate", "steering_angle"}
CLOSEST = 0.007  # s between the states that are kept
REACH = 0.06  # s to either side, for a velocity from poses
FEWEST = 20  # valid states


class Recording(NamedTuple):
    """Times rise, in seconds from the first state."""

    times: np.ndarray  # [n]
    states: np.ndarray  # [n, S]; nan where not measured; yaw does not wrap
    command_times: np.ndarray  # [c]
    commands: np.ndarray  # [c, A], as `driver.targets` gives them
    topics: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()


def read_recording(
    bag: Bag, vehicle: Vehicle, state_topic: str | None = None, command_topic: str | None = None
) -> Recording:
    """Topics that are not named are found by their type."""
    rows = _Rows(vehicle)
    topics = _topics(bag, rows.sensors, state_topic, command_topic)
    for arrival, message in bag.messages(topics):
        rows.add(arrival, message)
    rows.check()
    states = np.array(rows.states).reshape(-1, 2 + len(vehicle.state_index))
    commands = np.array(rows.commands).reshape(-1, 2 + len(vehicle.actuators))
    times, command_times, remarks = align(states[:, :2], commands[:, :2])
    if rows.dropped:
        remarks.append(f"{rows.dropped} bad states were left out: {rows.cause}")

    kept, order = _thinned(times), np.argsort(command_times, kind="stable")
    start = times[kept[0]]
    measured = _unwrapped(states[kept, 2:], vehicle.state_index.get("yaw"))
    sideways = vehicle.state_index.get("lateral_speed")
    if sideways is not None and vehicle.planar and np.isnan(measured[:, sideways]).all():
        measured[:, sideways] = _side_slip(times[kept], measured[:, vehicle.pose_index])
        remarks.append("the odometry has no lateral velocity, so it was taken from the poses")
    return Recording(
        times[kept] - start,
        measured,
        command_times[order] - start,
        _held(commands[order, 2:]),
        tuple(name for name, _ in topics),
        tuple(remarks),
    )


def _topics(bag: Bag, sensors: Sensors, state: str | None, command: str | None) -> list[Topic]:
    vehicle = sensors.vehicle
    kind = vehicle.settings.command.type
    topics = [bag.choose([ODOMETRY if sensors.use_odometry else JOINT_STATE], state, "--state")]
    others = [other for other in get_args(CommandType) if bag.having(MESSAGE_TYPES[other][:1])]
    hint = f", which command.type: {kind} calls for"
    if others and kind not in others:
        hint += f"; try --set command.type={' or '.join(others)}"
    topics.append(bag.choose(MESSAGE_TYPES[kind], command, "--command", hint))
    has_joints = vehicle.state_index.keys() - CAR_STATES or vehicle.settings.state.steering_joints
    return topics + (bag.having([JOINT_STATE]) if has_joints and sensors.use_odometry else [])


class _Rows:
    """Takes messages as the driver does. Each row starts with the arrival and the stamp."""

    def __init__(self, vehicle: Vehicle) -> None:
        self.vehicle, self.sensors = vehicle, Sensors(vehicle)
        self.states, self.commands = array("d"), array("d")
        self.dropped, self.cause = 0, ""
        self._count = 0
        self._has_twist = False
        self._speeds: set[float] = set()  # up to two of the values that were commanded
        self._accelerations: set[float] = set()

    def add(self, arrival: float, message: Odometry | JointStates | Command) -> None:
        if isinstance(message, Command):
            self._add_command(arrival, message)
        elif isinstance(message, Odometry):
            if self._is_valid(validation.check_odometry(message)):
                self._has_twist = self._has_twist or any(message.linear) or any(message.angular)
                self._add_state(arrival, message.stamp, message)
        elif self._is_valid(validation.check_joints(message)):
            relevant = self.sensors.add(message)
            if relevant and not self.sensors.use_odometry:
                self._add_state(arrival, message.stamp, None)

    def check(self) -> None:
        """Raises if the messages cannot describe a drive."""
        if self.sensors.missing:
            raise InputError(f"it has no joint states for {', '.join(self.sensors.missing)}")
        if not self.commands:
            raise InputError("it is truncated: none of the commands that it lists are there")
        if self._count < FEWEST:
            dropped = f"; {self.dropped} were bad: {self.cause}" if self.dropped else ""
            raise InputError(f"it has only {self._count} valid states{dropped}")
        if self.sensors.use_odometry and not self._has_twist:
            raise InputError("the odometry's twist is always 0: no motion, or no velocities")
        kind = self.vehicle.settings.command.type
        if kind == "ackermann_acceleration" and len(self._accelerations) < 2 and any(self._speeds):
            raise InputError("its commands are speeds; add --set command.type=ackermann")
        if kind == "ackermann" and not any(self._speeds) and any(self._accelerations):
            raise InputError(
                "its commands are accelerations; add --set command.type=ackermann_acceleration"
            )

    def _is_valid(self, cause: str) -> bool:
        self.dropped, self.cause = self.dropped + bool(cause), cause or self.cause
        return not cause

    def _add_state(self, arrival: float, stamp: float, odometry: Odometry | None) -> None:
        measured = self.sensors.measure(odometry)
        values = (measured.get(name, math.nan) for name in self.vehicle.state_index)
        self.states.extend((arrival, stamp, *values))
        self._count += 1

    def _add_command(self, arrival: float, command: Command) -> None:
        names = self.vehicle.action_type._fields
        if self.vehicle.settings.command.type == "array" and len(command.action) != len(names):
            raise InputError(
                f"a command has {len(command.action)} values, but the model's actions are "
                + ", ".join(names)
            )
        self.commands.extend((arrival, command.stamp, *targets(self.vehicle, command)))
        if len(self._speeds) < 2:
            self._speeds.add(command.speed)
        if len(self._accelerations) < 2:
            self._accelerations.add(command.acceleration)


def _thinned(times: np.ndarray) -> list[int]:
    """The indices of times that rise by `CLOSEST` or more."""
    kept, due = [], -math.inf
    for index, time in enumerate(times.tolist()):
        if time >= due:
            kept.append(index)
            due = time + CLOSEST
    return kept


def _unwrapped(states: np.ndarray, yaw: int | None) -> np.ndarray:
    if yaw is not None:
        known = np.isfinite(states[:, yaw])
        states[known, yaw] = np.unwrap(states[known, yaw])
    return states


def _side_slip(times: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Lateral speeds by central differences. Left to the model, a slide's would drift away."""
    x, y, yaw = poses.T
    ahead, behind = (np.interp(times + shift, times, x + 1j * y) for shift in (REACH, -REACH))
    speeds = ((ahead - behind) * np.exp(-1j * yaw)).imag / (2.0 * REACH)
    gaps = np.diff(times, prepend=-np.inf, append=np.inf)
    return np.where(np.maximum(gaps[:-1], gaps[1:]) < 3.0 * REACH, speeds, np.nan)


def _held(commands: np.ndarray) -> np.ndarray:
    """A value that is absent or absurd is the one before it, or at first 0."""
    valid = abs(commands) <= validation.MAX_COORDINATE
    latest = np.maximum.accumulate(np.where(valid, np.arange(len(valid))[:, None], 0))
    return np.take_along_axis(np.where(valid, commands, 0.0), latest, axis=0)
