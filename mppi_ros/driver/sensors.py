"""Which fields of a model's state the messages measure.

By default, by name: `x`, `y`, `yaw`, `speed`, `lateral_speed` and `yaw_rate` come from odometry,
any other field from the joint of that name, and `<joint>_velocity` from its velocity. What is not
measured is predicted. A model may also have these methods:

    observe(odometry, joints) -> {field: value}, where `joints[name]` is (position, velocity)
    joints()                  -> the names of the joints that it cannot do without
    joint_fields()            -> {joint: (position field, velocity field)}, in place of the default
"""

import math

from mppi_ros.driver.frames import compose, wrapped
from mppi_ros.driver.messages import JointStates, Odometry
from mppi_ros.driver.validation import MAX_COORDINATE
from mppi_ros.driver.vehicle import Vehicle

MAX_JOINTS = 1000  # names remembered


class Sensors:
    """Keeps the newest reading of each joint, since several publishers may share the topic."""

    def __init__(self, vehicle: Vehicle) -> None:
        self.vehicle = vehicle
        model, fields = vehicle.settings.model, set(vehicle.state_index)
        self._required = tuple(model.joints()) if hasattr(model, "joints") else ()
        names = {field.removesuffix("_velocity") for field in fields}
        self._fields = {name: (name, f"{name}_velocity") for name in names}
        if hasattr(model, "joint_fields"):
            self._fields = model.joint_fields()
            fields = fields - {field for pair in self._fields.values() for field in pair}
        self.use_odometry = {"x", "y"} <= fields or ("speed" in fields and not self._required)
        # The largest position of each joint that is read by name.
        self.ranges = dict.fromkeys((*self._fields, *self._required), MAX_COORDINATE)
        self.ranges |= dict.fromkeys(vehicle.settings.state.steering_joints, math.pi / 2)
        self._observes = hasattr(model, "observe")
        self._joints: dict[str, tuple[float, float]] = {}
        self._stamps: dict[str, float] = {}
        self._unused: dict[str, float] = {}  # state fields that joints measured since `measure`

    @property
    def joint_stamp(self) -> float:
        """Of the oldest required joint: inf if there is none, -inf if one is missing."""
        if not self._required:
            return math.inf
        return min(self._stamps.get(name, -math.inf) for name in self._required)

    @property
    def missing(self) -> list[str]:
        """The required joints that were never heard of."""
        return [name for name in self._required if name not in self._stamps]

    def listens_to(self, joints: JointStates) -> bool:
        """False for joints that are none of the model's business, such as a car's wheels."""
        return self._observes or not self.ranges.keys().isdisjoint(joints.names)

    def last_stamp(self, joints: JointStates) -> float:
        """When any of these joints was last measured."""
        return max((self._stamps.get(name, -math.inf) for name in joints.names), default=-math.inf)

    def add(self, joints: JointStates) -> bool:
        """Returns whether the message says anything about the model."""
        absent = [math.nan] * len(joints.names)
        positions = joints.positions if len(joints.positions) else absent
        velocities = joints.velocities if len(joints.velocities) else absent
        read: dict[str, float] = {}
        for name, position, velocity in zip(joints.names, positions, velocities, strict=True):
            if math.isnan(velocity):
                velocity = self._difference(name, position, joints.stamp)
            if name in self._joints or name in self._required or len(self._joints) < MAX_JOINTS:
                self._joints[name], self._stamps[name] = (position, velocity), joints.stamp
            read |= zip(self._fields.get(name, ()), (position, velocity), strict=False)
        steered = self.vehicle.settings.state.steering_joints
        if steered and set(steered) <= set(joints.names) & self._joints.keys():
            read["steering_angle"] = sum(self._joints[name][0] for name in steered) / len(steered)
        fields = read.keys() & self.vehicle.state_index.keys()
        self._unused |= {name: read[name] for name in fields}
        return bool(fields) or self._observes

    def _difference(self, name: str, position: float, stamp: float) -> float:
        """A joint's velocity from its last two positions; NaN if they are too far apart in time."""
        dt = stamp - self._stamps.get(name, -math.inf)
        if not (0.0 < dt < self.vehicle.settings.state.timeout and math.isfinite(position)):
            return math.nan
        return wrapped(position - self._joints[name][0]) / dt

    def measure(self, odometry: Odometry | None) -> dict[str, float]:
        """Values by field name. A joint's reading is used once: prediction is better than age."""
        measured, self._unused = self._unused, {}
        if odometry is not None:
            measured |= self._from_odometry(odometry)
        if self._observes and not self.missing:
            measured |= self.vehicle.settings.model.observe(odometry, self._joints)
        fields, finite = self.vehicle.state_index, math.isfinite
        return {name: value for name, value in measured.items() if name in fields and finite(value)}

    def _from_odometry(self, odometry: Odometry) -> dict[str, float]:
        """Moved from the point where it is measured to the model's."""
        where = self.vehicle.settings.state
        x, y, yaw = odometry.position[0], odometry.position[1], odometry.yaw
        if where.offset_x or where.offset_y:
            x, y, _ = compose((x, y, yaw), (-where.offset_x, -where.offset_y, 0.0))
        forward, sideways, _ = odometry.linear
        turning = odometry.angular[2]
        speed = forward + turning * where.offset_y
        measured = {"x": x, "y": y, "yaw": yaw, "speed": speed, "yaw_rate": turning}
        if where.lateral_velocity and sideways != 0.0:
            measured["lateral_speed"] = sideways - turning * where.offset_x
        return measured
