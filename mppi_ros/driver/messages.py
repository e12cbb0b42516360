"""What goes into and out of the driver: the content of ROS messages, as plain values."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Vector = tuple[float, float, float]


class Odometry(NamedTuple):
    """nav_msgs/Odometry. The pose is in `frame`, the twist in `child_frame`."""

    stamp: float
    position: Vector
    orientation: tuple[float, float, float, float]  # x, y, z, w
    linear: Vector
    angular: Vector
    frame: str = "odom"
    child_frame: str = "base_link"

    @property
    def yaw(self) -> float:
        """The heading, whatever the quaternion's length."""
        x, y, z, w = self.orientation
        return math.atan2(2.0 * (w * z + x * y), w * w + x * x - y * y - z * z)


def planar_odometry(
    stamp: float,
    x: float,
    y: float,
    yaw: float,
    speed: float = 0.0,
    lateral_speed: float = 0.0,
    yaw_rate: float = 0.0,
) -> Odometry:
    """The odometry of a vehicle on level ground."""
    orientation = (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    linear, angular = (speed, lateral_speed, 0.0), (0.0, 0.0, yaw_rate)
    return Odometry(stamp, (x, y, 0.0), orientation, linear, angular)


class JointStates(NamedTuple):
    """sensor_msgs/JointState. `velocities` may be empty."""

    stamp: float
    names: Sequence[str]
    positions: Sequence[float]
    velocities: Sequence[float] = ()


class Path(NamedTuple):
    """nav_msgs/Path. An empty `frame` is the state's; a `stamp` of 0 is now."""

    stamp: float
    points: np.ndarray  # [n, 2]
    frame: str = ""
    yaws: np.ndarray | None = None  # [n]; None if the poses carry no orientation


class Command(NamedTuple):
    """One message on `control_action`. Fields that `command.type` does not use are 0.

    | type                    | fields                                            |
    | ackermann               | steering_angle, speed                             |
    | ackermann_acceleration  | steering_angle, acceleration                      |
    | twist, twist_stamped    | speed, lateral_speed, yaw_rate                    |
    | array                   | action (which every type fills, for logs)         |
    """

    stamp: float
    action: tuple[
        float, ...
    ]  # in the model's order; with steering gain and offset only for `array`
    steering_angle: float = 0.0
    speed: float = 0.0
    acceleration: float = 0.0
    lateral_speed: float = 0.0
    yaw_rate: float = 0.0
