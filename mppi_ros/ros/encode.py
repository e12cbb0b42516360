"""Plain values to serialised ROS messages, for those that are large or frequent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mppi_ros.driver.messages import JointStates, Odometry, Path
from mppi_ros.ros.cdr import Writer

Colour = tuple[float, float, float, float]  # red, green, blue, alpha


class Marker(NamedTuple):
    """What we use of visualization_msgs/Marker."""

    name: str
    type: int
    size: float  # m: a line's width, or the height of text
    colour: Colour = (1.0, 1.0, 1.0, 1.0)
    points: np.ndarray = np.empty((0, 3))
    colours: np.ndarray = np.empty((0, 4))  # one a point, in place of `colour`
    position: tuple[float, float, float] = (0.0, 0.0, 0.0)  # the points are relative to it
    text: str = ""


def odometry(message: Odometry) -> bytes:
    """nav_msgs/Odometry, with no covariances."""
    writer = Writer()
    writer.header(message.stamp, message.frame)
    writer.string(message.child_frame)
    writer.numbers("d", *message.position, *message.orientation, *[0.0] * 36)
    writer.numbers("d", *message.linear, *message.angular, *[0.0] * 36)
    return bytes(writer.data)


def transform(message: Odometry) -> bytes:
    """tf2_msgs/TFMessage with the pose of `message`."""
    writer = Writer()
    writer.numbers("I", 1)
    writer.header(message.stamp, message.frame)
    writer.string(message.child_frame)
    writer.numbers("d", *message.position, *message.orientation)
    return bytes(writer.data)


def joint_states(message: JointStates) -> bytes:
    """sensor_msgs/JointState, with no efforts."""
    writer = Writer()
    writer.header(message.stamp, "")
    writer.numbers("I", len(message.names))
    for name in message.names:
        writer.string(name)
    for values in (message.positions, message.velocities, ()):
        writer.sequence("d", np.array(values))
    return bytes(writer.data)


def path(message: Path) -> bytes:
    """nav_msgs/Path."""
    count = len(message.points)
    yaws = np.zeros(count) if message.yaws is None else message.yaws
    poses = np.zeros((count, 7), "<f8")
    poses[:, :2], poses[:, 5], poses[:, 6] = message.points, np.sin(yaws / 2), np.cos(yaws / 2)
    writer = Writer()
    writer.header(message.stamp, message.frame)
    writer.numbers("I", count)
    for pose in poses[:2]:
        start = len(writer.data)
        writer.header(message.stamp, message.frame)
        writer.numbers("d", *pose)
    if count > 2:  # from the second pose on, the padding repeats
        rest = np.tile(np.frombuffer(bytes(writer.data[start:]), np.uint8), (count - 2, 1))
        rest[:, -poses[0].nbytes :] = poses[2:].view(np.uint8)
        writer.data += rest.tobytes()
    return bytes(writer.data)


def markers(stamp: float, frame: str, items: Sequence[Marker], lifetime: int = 0) -> bytes:
    """visualization_msgs/MarkerArray. `lifetime` is in seconds; 0 lasts until replaced."""
    writer = Writer()
    writer.numbers("I", len(items))
    for marker in items:
        writer.header(stamp, frame)
        writer.string(marker.name)
        writer.numbers("i", 0, marker.type, 0)  # id, type, ADD
        # For text, x is the width of a space, which rviz2 would make over a metre at any height.
        scale = (marker.size / 3, 0.0, marker.size) if marker.text else (marker.size, 0.0, 0.0)
        writer.numbers("d", *marker.position, 0.0, 0.0, 0.0, 1.0, *scale)
        writer.numbers("f", *marker.colour)
        writer.numbers("i", lifetime, 0)
        writer.numbers("?", False)  # frame_locked
        writer.sequence("d", marker.points)
        writer.sequence("f", marker.colours)
        writer.string("")  # texture_resource
        writer.header(0.0, "")  # texture: header, format, data
        writer.string("")
        writer.numbers("I", 0, 0)  # and uv_coordinates
        writer.string(marker.text)
        writer.string("")  # mesh_resource
        writer.string("")  # mesh_file: name, data
        writer.numbers("I", 0)
        writer.numbers("?", False)  # mesh_use_embedded_materials
    return bytes(writer.data)


def occupancy_grid(
    stamp: float, frame: str, occupancy: np.ndarray, resolution: float, origin: Sequence[float]
) -> bytes:
    """nav_msgs/OccupancyGrid; `origin` is x, y, yaw."""
    x, y, yaw = origin
    writer = Writer()
    writer.header(stamp, frame)
    writer.numbers("i", 0, 0)  # map_load_time
    writer.numbers("f", resolution)
    writer.numbers("I", *occupancy.shape[::-1])
    writer.numbers("d", x, y, 0.0, 0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2))
    writer.sequence("b", occupancy.ravel())
    return bytes(writer.data)
