"""Our reading and writing of message bytes, against rclpy's own."""

import math
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

pytest.importorskip("rclpy")

from geometry_msgs.msg import PoseStamped, TransformStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from visualization_msgs.msg import Marker, MarkerArray

from mppi_ros.driver import messages
from mppi_ros.ros import decode, encode
from mppi_ros.ros.transforms import TransformTree

quick = settings(max_examples=60, deadline=None, derandomize=True)
frames = st.text("abé_", max_size=9)  # every length, so every padding


def set_pose(pose, x, y, yaw):
    pose.position.x, pose.position.y = float(x), float(y)
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)


def path_message(frame, pose_frames, rows):
    message = Path(poses=[PoseStamped() for _ in rows])
    message.header.frame_id = frame
    for pose, pose_frame, row in zip(message.poses, pose_frames, rows, strict=True):
        pose.header.frame_id = pose_frame
        set_pose(pose.pose, *row)
    return message


@quick
@given(frames, frames)
def test_odometry_both_ways(frame, child):
    ours = messages.Odometry(12.5, (1, 2, 3), (4, 5, 6, 7), (8, 9, 10), (11, 12, 13), frame, child)
    theirs = deserialize_message(encode.odometry(ours), Odometry)
    assert (theirs.header.stamp.sec, theirs.header.stamp.nanosec) == (12, 500_000_000)
    assert (theirs.header.frame_id, theirs.child_frame_id) == (frame, child)
    pose, twist = theirs.pose.pose, theirs.twist.twist
    assert (pose.position.y, pose.orientation.w, twist.linear.y, twist.angular.z) == (2, 7, 9, 13)
    assert decode.odometry(serialize_message(theirs)) == ours


@quick
@given(frames, st.lists(frames, max_size=6), st.booleans())
def test_paths_are_read_whatever_their_frames(frame, pose_frames, alike):
    pose_frames = pose_frames[:1] * len(pose_frames) if alike else pose_frames
    rows = np.random.default_rng(0).uniform(-3, 3, (len(pose_frames), 3))
    path = decode.path(serialize_message(path_message(frame, pose_frames, rows)))
    assert path.frame == (frame or "".join(pose_frames[:1]))
    np.testing.assert_array_equal(path.points, rows[:, :2])
    if len(rows):
        np.testing.assert_allclose(path.yaws, rows[:, 2])


def test_default_orientations_are_no_headings():
    message = path_message("/map", [""] * 3, [(0, 0, 0), (0, 1, 0), (0, 2, 0)])
    path = decode.path(serialize_message(message))
    assert path.yaws is None and path.frame == "map"


@quick
@given(frames, st.integers(0, 6))
def test_paths_are_written(frame, count):
    rows = np.random.default_rng(1).uniform(-3, 3, (count, 3))
    data = encode.path(messages.Path(0.0, rows[:, :2], frame, rows[:, 2]))
    theirs, expected = deserialize_message(data, Path), path_message(frame, [frame] * count, rows)
    assert theirs.header == expected.header
    for pose, other in zip(theirs.poses, expected.poses, strict=True):
        assert (pose.header, pose.pose.position) == (other.header, other.pose.position)
        assert pose.pose.orientation.z == pytest.approx(other.pose.orientation.z)


@quick
@given(st.lists(frames, max_size=4), st.booleans())
def test_joint_states_both_ways(names, moving):
    values = tuple(float(i) for i in range(len(names)))
    ours = messages.JointStates(3.0, names, values, values[::-1] if moving else ())
    theirs = deserialize_message(encode.joint_states(ours), JointState)
    assert (theirs.name, tuple(theirs.position), tuple(theirs.velocity)) == ours[1:]
    assert decode.joint_states(serialize_message(theirs)) == ours


@quick
@given(frames, st.integers(1, 5), st.integers(1, 5))
def test_maps_both_ways(frame, height, width):
    cells = np.random.default_rng(2).integers(-1, 101, (height, width), np.int8)
    data = encode.occupancy_grid(4.0, frame, cells, 0.25, (1.0, 2.0, 0.5))
    theirs = deserialize_message(data, OccupancyGrid)
    assert (theirs.info.width, theirs.info.height, theirs.info.resolution) == (width, height, 0.25)
    assert list(theirs.data) == cells.ravel().tolist()
    ours = decode.occupancy_grid(serialize_message(theirs))
    assert (ours.stamp, ours.frame, ours.origin) == (4.0, frame, pytest.approx((1, 2, 0.5)))
    np.testing.assert_array_equal(ours.occupancy, cells)


def test_a_map_with_too_few_cells_is_refused():
    message = OccupancyGrid(data=[0] * 5)
    message.info.width, message.info.height = 3, 2
    with pytest.raises(ValueError, match="5 cells, not 3 x 2"):
        decode.occupancy_grid(serialize_message(message))


@quick
@given(frames, frames, st.integers(0, 3))
def test_markers_are_written(frame, text, count):
    points, colours = np.arange(3.0 * count).reshape(-1, 3), np.full((count, 4), 0.5)
    line = encode.Marker("line", Marker.LINE_STRIP, 0.25, (1, 0, 0, 1), points, colours)
    label = encode.Marker(text, Marker.TEXT_VIEW_FACING, 2.0, position=(1, 2, 3), text=text + ".")
    data = encode.markers(0.0, frame, [line, label], lifetime=2)
    first, second = deserialize_message(data, MarkerArray).markers
    assert [[p.x, p.y, p.z] for p in first.points] == points.tolist()
    assert [colour.a for colour in first.colors] == [0.5] * count
    assert (first.scale.x, first.color.r, first.pose.orientation.w) == (0.25, 1, 1)
    assert (second.ns, second.text, second.header.frame_id) == (text, text + ".", frame)
    assert (second.scale.z, second.pose.position.y, second.lifetime.sec) == (2, 2, 2)


def test_big_endian_bytes_are_read():
    data = b"\0\0\0\0" + struct.pack(">iiI4sII2s2xI2dI", 7, 0, 1, b"", 1, 2, b"a", 2, 1.5, 2.5, 0)
    assert decode.joint_states(data) == (7.0, ["a"], (1.5, 2.5), ())


def test_transforms_both_ways():
    tf = pytest.importorskip("tf2_msgs.msg").TFMessage
    pose = messages.planar_odometry(2.0, 3.0, 4.0, 1.0)
    message = deserialize_message(encode.transform(pose), tf)
    assert message.transforms[0].transform.translation.y == 4.0
    message.transforms.append(TransformStamped(child_frame_id="/odd"))
    first, second = decode.transforms(serialize_message(message))
    assert first == (2.0, "odom", "base_link", pose.position, pose.orientation)
    assert second.child == "odd"


def link(parent, child, x=0.0, stamp=10.0, rotation=(0, 0, 0, 1)):
    return decode.Transform(stamp, parent, child, (x, 0.0, 0.0), rotation)


@pytest.mark.parametrize("seed", range(5))
def test_lookups_match_matrices_across_branches(seed):
    random, tree, world = np.random.default_rng(seed), TransformTree(), {"map": np.eye(4)}
    for parent, child in [("map", "odom"), ("odom", "base"), ("base", "camera"), ("map", "pit")]:
        rotation, matrix = Rotation.from_rotvec(random.normal(size=3)), np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), random.normal(size=3)
        world[child] = world[parent] @ matrix
        transform = decode.Transform(1.0, parent, child, tuple(matrix[:3, 3]), rotation.as_quat())
        tree.add([transform], 1.0, 1.0)
    for target in world:
        for source in world:
            m = np.linalg.inv(world[target]) @ world[source]
            expected = (m[0, 3], m[1, 3], math.atan2(m[1, 0], m[0, 0]))
            assert tree.lookup(target, source, 1.0, 1.0) == pytest.approx(expected, abs=1e-9)
    assert tree.lookup("map", "elsewhere", 1.0, 1.0) is None


def test_links_age_unless_static_even_when_dated_ahead():
    tree = TransformTree()
    tree.add([link("map", "odom", 1.0, stamp=11.0)], now=10.0, timeout=1.0)
    tree.add([link("odom", "base", 2.0)], now=math.inf, timeout=1.0)
    assert tree.lookup("map", "base", 10.5, 1.0) == (3.0, 0.0, 0.0)
    assert tree.lookup("map", "base", 11.5, 1.0) is None
    assert tree.lookup("map", "base", 2.0, 1.0) is None  # the clock has jumped back
    assert tree.lookup("odom", "base", 99.0, 1.0) == (2.0, 0.0, 0.0)


def test_only_frames_that_travel_with_the_vehicle_are_mounted():
    tree = TransformTree()
    tree.add([link("odom", "base", 5.0), link("base", "lidar", 1.0)], now=10.0, timeout=1.0)
    tree.add([link("base", "imu", 2.0)], now=math.inf, timeout=1.0)
    assert tree.mounting("base", "lidar", 10.0, 1.0) == (1.0, 0.0, 0.0)
    assert tree.mounting("imu", "base", 10.0, 1.0) == (-2.0, 0.0, 0.0)
    assert tree.mounting("base", "odom", 10.0, 1.0) is None


def test_bad_late_and_looping_links_do_no_harm():
    tree = TransformTree()
    tree.add([link("map", "odom", 1.0), link("map", "odom", 5.0, stamp=9.9)], 10.0, 1.0)
    for bad in (link("map", "odom", math.nan), link("map", "odom", rotation=(0, 0, 0, 0))):
        with pytest.raises(ValueError, match="map -> odom"):
            tree.add([bad], 10.0, 1.0)
    tree.add([link("a", "b"), link("b", "a")], 10.0, 1.0)
    assert tree.lookup("map", "odom", 10.0, 1.0) == (1.0, 0.0, 0.0)
    assert tree.lookup("map", "a", 10.0, 1.0) is None
    tree.add([link("map", "odom", 7.0, stamp=0.5)], 0.5, 1.0)  # the clock has restarted
    assert tree.lookup("map", "odom", 0.5, 1.0) == (7.0, 0.0, 0.0)
