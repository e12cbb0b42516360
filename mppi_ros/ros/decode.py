"""Serialised ROS messages to the driver's plain values."""

from typing import NamedTuple

import numpy as np

from mppi_ros.driver.messages import JointStates, Odometry, Path, Vector
from mppi_ros.ros.cdr import Reader, aligned

POSE_BYTES = 56  # a position and a quaternion in float64
MAX_UNEVEN_POSES = 20_000  # with frame names of varying length, poses are read one at a time


class Transform(NamedTuple):
    """geometry_msgs/TransformStamped: the pose of `child` in `parent`."""

    stamp: float
    parent: str
    child: str
    translation: Vector
    rotation: tuple[float, float, float, float]


class Map(NamedTuple):
    """nav_msgs/OccupancyGrid."""

    stamp: float
    frame: str
    occupancy: np.ndarray  # [height, width] int8
    resolution: float
    origin: tuple[float, float, float]  # x, y, yaw


def odometry(data: bytes) -> Odometry:
    """nav_msgs/Odometry."""
    reader = Reader(data)
    stamp, frame, child = reader.time(), reader.frame(), reader.frame()
    v = reader.numbers("d", 7 + 36 + 6)  # pose, its covariance, twist
    return Odometry(stamp, v[0:3], v[3:7], v[43:46], v[46:49], frame, child)


def joint_states(data: bytes) -> JointStates:
    """sensor_msgs/JointState."""
    reader = Reader(data)
    stamp, _ = reader.time(), reader.frame()
    names = [reader.string() for _ in range(reader.length())]
    positions = reader.numbers("d", reader.length())
    return JointStates(stamp, names, positions, reader.numbers("d", reader.length()))


def transforms(data: bytes) -> list[Transform]:
    """tf2_msgs/TFMessage."""
    r = Reader(data)
    return [
        Transform(r.time(), r.frame(), r.frame(), r.numbers("d", 3), r.numbers("d", 4))
        for _ in range(r.length())
    ]


def path(data: bytes) -> Path:
    """nav_msgs/Path. Without a frame of its own it has that of its first pose."""
    reader = Reader(data)
    stamp, frame, count = reader.time(), reader.frame(), reader.length()
    if count == 0:
        return Path(stamp, np.empty((0, 2)), frame)
    _, first_frame = reader.time(), reader.frame()
    poses = _poses(reader, count)
    yaws = _yaw(poses[:, 3:].T)
    oriented = yaws.any() and np.isfinite(yaws).all()
    return Path(stamp, poses[:, :2].astype(float), frame or first_frame, yaws if oriented else None)


def occupancy_grid(data: bytes) -> Map:
    """nav_msgs/OccupancyGrid."""
    reader = Reader(data)
    stamp, frame, _ = reader.time(), reader.frame(), reader.time()
    (resolution,), (width, height) = reader.numbers("f"), reader.numbers("I", 2)
    pose, cells = reader.numbers("d", 7), reader.length()
    if cells != width * height:
        raise ValueError(f"it has {cells} cells, not {width} x {height}")
    occupancy = np.frombuffer(data, np.int8, cells, reader.offset).reshape(height, width)
    origin = (pose[0], pose[1], float(_yaw(np.array(pose[3:]))))
    return Map(stamp, frame, occupancy, resolution, origin)


def _poses(reader: Reader, count: int) -> np.ndarray:
    """[count, 7], from a reader that stands after the first pose's header."""
    first = aligned(reader.offset, 8)
    if count > 1:
        # A header is a stamp, a name's length and the name; they are nearly always alike.
        name_at = first + POSE_BYTES + 8
        name_size = int(reader.table("I", name_at, (1, 1), 4)[0, 0])
        stride = aligned(name_at + 4 + name_size, 8) - first
        fits = first + (count - 1) * stride + POSE_BYTES <= len(reader.data)
        if fits and (reader.table("I", name_at, (count - 1, 1), stride) == name_size).all():
            return reader.table("d", first, (count, 7), stride)
    if count > MAX_UNEVEN_POSES:
        raise ValueError(f"it has over {MAX_UNEVEN_POSES} poses, and they name different frames")
    poses = [reader.numbers("d", 7)]
    for _ in range(count - 1):
        reader.time(), reader.frame()
        poses.append(reader.numbers("d", 7))
    return np.array(poses)


def _yaw(quaternions: np.ndarray) -> np.ndarray:
    x, y, z, w = quaternions
    with np.errstate(all="ignore"):
        return np.arctan2(2.0 * (w * z + x * y), w * w + x * x - y * y - z * z)
