"""A simulated vehicle: commands in, odometry out. `mppi sim` and `mppi_simulator` both wrap it."""

import math
from typing import Any

import numpy as np

from mppi_ros.driver.messages import Command, JointStates, Odometry, planar_odometry
from mppi_ros.driver.vehicle import VELOCITIES, Vehicle, make_predictor
from mppi_ros.settings.schema import Settings
from mppi_ros.sim.actuators import Actuators
from mppi_ros.sim.bodies import Body, Pose, make_body

POSE = ("x", "y", "yaw")


class Plant:
    """The vehicle of `plant.*`, at rest at `start`. Its clock starts at `time` (s).

    A `body` takes the place of the physics that `plant.type` names.
    """

    def __init__(
        self,
        settings: Settings,
        start: Pose | None = None,
        seed: int = 0,
        time: float = 0.0,
        body: Body | None = None,
    ) -> None:
        self.time = time
        self._settings = settings
        self._vehicle = Vehicle(settings, make_predictor(settings.model))
        self._body = body or make_body(settings)
        self._random = np.random.default_rng([seed, 1])
        self.place(**dict(zip(POSE, start or (), strict=False)))

    @property
    def state(self) -> Any:
        """The true state, a NamedTuple."""
        return self._body.state

    @property
    def pose(self) -> Pose:
        """The true x, y and yaw; 0 for any that the state lacks."""
        return pose_of(self.state)

    @property
    def action(self) -> Any:
        """What acts on the body now, after delays and limits."""
        return self._actuators.action

    def place(self, **values: float) -> None:
        """Sets the named parts of the state and the rest to rest, and forgets all commands."""
        self._actuators = Actuators(self._vehicle)
        self._body.place(**values)
        self._before = self.state

    def push(self, **changes: float) -> None:
        """Adds to the named parts of the state, as a kick from outside would."""
        values = self.state._asdict()
        self._body.place(**values | {name: values[name] + by for name, by in changes.items()})
        self._before = self.state

    def send(self, command: Command) -> None:
        """Takes a command now. Only what a message of `command.type` carries is read."""
        self._actuators.send(command, self.time)

    def advance(self, until: float) -> None:
        """Runs the physics to the step nearest the time `until`."""
        dt = self._body.timestep
        while self.time + 0.5 * dt < until:
            forward, left, _ = self.velocity()
            speed = math.copysign(math.hypot(forward, left), forward)
            self._before = self.state
            self._body.step(self._actuators.advance(self.time, dt, speed))
            self.time += dt

    def velocity(self) -> tuple[float, float, float]:
        """True forward speed, lateral speed and yaw rate; from the last step if not states."""
        state, dt = self.state, self._body.timestep
        if hasattr(state, "speed") and hasattr(state, "yaw_rate"):
            return state.speed, getattr(state, "lateral_speed", 0.0), state.yaw_rate
        (x, y, yaw), (last_x, last_y, last_yaw) = pose_of(state), pose_of(self._before)
        forward = ((x - last_x) * math.cos(yaw) + (y - last_y) * math.sin(yaw)) / dt
        return (
            getattr(state, "speed", forward),
            getattr(state, "lateral_speed", 0.0),
            getattr(state, "yaw_rate", math.remainder(yaw - last_yaw, math.tau) / dt),
        )

    def odometry(self) -> Odometry | None:
        """What the vehicle reports now, measured where `state.offset_*` says; None if lost."""
        if self._random.random() < self._settings.sim.dropped_states:
            return None
        (x, y, yaw), (speed, lateral, yaw_rate) = self.pose, self.velocity()
        ahead, left = self._settings.state.offset_x, self._settings.state.offset_y
        x += ahead * math.cos(yaw) - left * math.sin(yaw)
        y += ahead * math.sin(yaw) + left * math.cos(yaw)
        exact = (x, y, yaw, speed - yaw_rate * left, lateral + yaw_rate * ahead, yaw_rate)
        position, heading, velocity, turning = self._settings.plant.noise
        sigmas = (position, position, heading, velocity, velocity, turning)
        planar = planar_odometry(self.time, *self._random.normal(exact, sigmas).tolist())
        return self._body.in_space(planar) if hasattr(self._body, "in_space") else planar

    def joint_states(self) -> JointStates | None:
        """The states that odometry does not carry, as joints of their names; None without any.

        The steering angle counts as measured only if `state.steering_joints` names joints for it.
        """
        if hasattr(self._body, "joint_states"):
            return self._body.joint_states(self.time)
        values = self.state._asdict()
        steering = values.pop("steering_angle", getattr(self.action, "steering", 0.0))
        joints = {name: value for name, value in values.items() if name not in POSE + VELOCITIES}
        joints |= dict.fromkeys(self._settings.state.steering_joints, steering)
        names = [
            name for name in joints if name.removesuffix("_velocity") not in set(joints) - {name}
        ]
        if not names:
            return None
        velocities = [joints.get(f"{name}_velocity", 0.0) for name in names]
        return JointStates(self.time, names, [joints[name] for name in names], velocities)


def pose_of(state: Any) -> Pose:
    """The x, y and yaw of a state; 0 for any that it lacks."""
    return getattr(state, "x", 0.0), getattr(state, "y", 0.0), getattr(state, "yaw", 0.0)
