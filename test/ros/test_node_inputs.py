"""What the node takes from users' stacks, and the commands that it gives them."""

import math
import time

import numpy as np
import pytest

pytest.importorskip("ackermann_msgs")

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rig import PERIOD, loop, path_message, stamp
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from mppi_ros.driver.messages import Command
from mppi_ros.ros import commands

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STRAIGHT = np.column_stack([np.arange(-5.0, 300.0, 5.0), np.zeros(61)])


def transform(parent, child, x, y, yaw, seconds=0.0):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp(seconds)
    message.transform.translation.x, message.transform.translation.y = x, y
    rotation = message.transform.rotation
    rotation.z, rotation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return TFMessage(transforms=[message])


def seen_from(pose, points):
    x, y, yaw = pose
    return (points - (x, y)) @ [[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]]


@pytest.mark.parametrize("reliability", [ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT])
@pytest.mark.parametrize(
    "durability", [DurabilityPolicy.VOLATILE, DurabilityPolicy.TRANSIENT_LOCAL]
)
def test_a_spline_sent_once_with_any_qos_is_followed(rig, reliability, durability):
    rig.place((0.0, 1000.0, 0.0))
    qos = QoSProfile(depth=1, reliability=reliability, durability=durability)
    latched = durability == DurabilityPolicy.TRANSIENT_LOCAL
    publisher = rig.publisher(Path, "spline", qos, matched=not latched)
    rig.run(0.4)  # lets the controller discover a volatile publisher too
    publisher.publish(path_message(STRAIGHT + (0, 1000)))
    rig.run(0.6)
    rig.drive(3.0)
    assert abs(rig.plant.pose[1] - 1000) < 0.8


def test_an_old_path_in_map_is_followed_while_odom_drifts(rig):
    tf = rig.publisher(TFMessage, "tf")
    began = rig.time

    def drifted(message):
        age = rig.time - began
        odom = (3.0 + 0.2 * age, -0.1 * age, 0.3 + 0.005 * age)  # in map
        tf.publish(transform("map", "odom", *odom, rig.time))
        x, y, yaw = rig.plant.pose
        pose = message.pose.pose
        pose.position.x, pose.position.y = seen_from(odom, np.array([x, y]))
        pose.orientation.z = math.sin((yaw - odom[2]) / 2)
        pose.orientation.w = math.cos((yaw - odom[2]) / 2)
        return [message]

    rig.set("limits.max_speed", 8.0)
    rig.spline.publish(path_message(loop(rig.track.points), "map", rig.time))
    rig.run(0.4, state=drifted)
    rig.enable()
    rig.run(60.0, state=drifted)
    assert rig.reason == "" and rig.scorer.distance > 400 and not rig.scorer.contacts

    tf.publish = lambda _: None
    rig.until(lambda: rig.reason == "no transform" and rig.speed < 0.01, state=drifted)
    assert not rig.scorer.contacts


def test_a_path_is_placed_through_a_latched_static_transform(rig):
    static = rig.publisher(TFMessage, "tf_static", LATCHED, matched=False)
    static.publish(transform("site", "odom", 40.0, -7.0, 2.0))
    site = seen_from(seen_from((40.0, -7.0, 2.0), np.zeros(2)).tolist() + [-2.0], rig.track.points)
    rig.spline.publish(path_message(loop(site), "site"))
    rig.drive()
    rig.run(2.0)
    assert rig.reason == "" and rig.scorer.distance > 20 and not rig.scorer.contacts


def test_late_paths_in_the_vehicles_frame_are_followed(rig):
    rig.enable()
    spline = rig.track.spline()
    for _ in range(40):
        ahead = [spline.pose(rig.scorer.progress + each)[:2] for each in range(-2, 20)]
        seen = path_message(seen_from(rig.plant.pose, np.array(ahead)), "base_link", rig.time)
        rig.run(0.1)
        rig.spline.publish(seen)
    assert rig.reason == "" and rig.scorer.distance > 25 and not rig.scorer.contacts


def test_boundaries_narrow_the_way_and_no_input_compiles(start):
    rig = start({"start_enabled": True, "limits.max_speed": 6.0, "track.width": 8.0})
    rig.place((0.0, 0.0, 0.0))
    left, right = (rig.publisher(Path, f"{side}_boundary", LATCHED) for side in ("left", "right"))
    left.publish(path_message(STRAIGHT + (0, 4.0)))
    right.publish(path_message([(-5, -4), (10, -4), (20, -0.1), (300, -0.1)]))
    grid = OccupancyGrid(data=[0] * 400)
    grid.info.width, grid.info.height, grid.info.resolution = 20, 20, 10.0
    grid.info.origin.position.x = grid.info.origin.position.y = -50.0
    rig.publisher(OccupancyGrid, "map", LATCHED).publish(grid)
    rig.run(0.4)
    rig.spline.publish(path_message(STRAIGHT))
    rig.until(lambda: rig.plant.pose[0] > 25)
    assert -0.1 + 0.7 < rig.plant.pose[1] < 4.0 - 0.7

    rig.spline.publish(path_message(np.linspace((0, 0), (5000, 0), 3000)))
    rig.run(0.5)
    assert rig.reason == "" and "compiles" not in rig.log


def test_a_track_file_bounds_a_spline_from_the_topic(start, tmp_path):
    (tmp_path / "road.csv").write_text("".join(f"{x},0,1.5,6\n" for x, _ in STRAIGHT))
    values = {"track.file": str(tmp_path / "road.csv"), "track.width": 12.0}
    rig = start({**values, "limits.max_speed": 6.0})
    rig.spline.publish(path_message(STRAIGHT - (0, 1.4)))  # along the right wall
    arrays = rig.listen(MarkerArray, "markers")
    rig.drive(5.0)
    rig.run(2.0)
    drawn = {marker.ns: marker.points for array in arrays for marker in array.markers}
    middle = {name: points[len(points) // 2].y for name, points in drawn.items() if points}
    assert middle["spline"] == pytest.approx(-1.4)
    assert (middle["right_boundary"], middle["left_boundary"]) == pytest.approx((-1.5, 6), abs=0.05)
    assert not rig.scorer.contacts


def test_it_never_follows_its_own_plan_where_that_shares_the_splines_topic(start):
    rig = start(remaps=["plan:=spline"])
    paths, plans = rig.listen(Path, "spline"), rig.listen(Path, "mppi_controller/plan")
    rig.spline.publish(path_message(loop(rig.track.points)))
    rig.drive()
    rig.wait(lambda: plans)
    assert len(paths) <= 1 and rig.node.count_publishers("spline") == 1


def test_states_at_400_hz_build_no_queue(rig):
    def send():
        rig.time += 1 / 400
        rig.clock.publish(Clock(clock=stamp(rig.time)))
        rig.state.publish(rig.odometry())
        time.sleep(1 / 400)
        return True

    for key in ("control.deadline", "state.timeout", "safety.max_jump", "safety.max_turn"):
        assert rig.set(key, 50.0).successful  # the plant stands still, whatever it is told
    rig.drive(0.1)
    rig.inject("solver hangs")
    rig.wait(lambda: send() and "hanging" in rig.log)
    assert all(send() for _ in range(200))
    rig.inject("solver tells")
    rig.wait(lambda: "solving" in rig.log)
    rig.wait(lambda: float(rig.report["state_age"]) < 0.05)
    rig.fresh_report()
    assert rig.log.count("solving") <= 2

    assert all(send() for _ in range(200))
    rig.fresh_report()
    assert rig.log.count("solving") <= 4 + 0.5 * rig.settings.control.max_rate


def test_the_eufs_car_gets_a_command_for_each_state_from_a_clock_of_10_hz(start):
    rig = start(preset="eufs_sim")
    rig.run(0.1)
    rig.clock_divider = 5
    rig.spline.publish(path_message(loop(rig.track.points)))
    rig.drive(1.0)
    rig.commands.clear()
    rig.until(lambda: rig.scorer.distance > 80)
    assert rig.reason == "" and rig.report["dropped"] == "0" and not rig.scorer.contacts
    assert np.diff([command.stamp for command in rig.commands]).max() < 1.5 * PERIOD


def test_the_f1tenth_gym_car_drives_on_states_with_no_lateral_velocity(start):
    def from_the_gym(message):
        message.header.frame_id, message.child_frame_id = "map", "ego_racecar/base_link"
        message.twist.twist.linear.y = 0.0
        return [message]

    rig = start({"start_enabled": True, "limits.max_speed": 5.0}, preset="f1tenth_gym_ros")
    rig.spline.publish(path_message(loop(rig.track.points), "map"))
    rig.run(6.0, state=from_the_gym)
    assert rig.reason == "" and rig.scorer.distance > 20 and not rig.scorer.contacts
    assert rig.messages[-1].header.frame_id == "ego_racecar/base_link"


@pytest.mark.parametrize("kind", ["ackermann", "twist", "twist_stamped", "array"])
def test_each_command_type_drives_and_stops(start, kind):
    steering = (
        {"command.steering_gain": -1.5, "command.steering_offset": 0.1}
        if kind == "ackermann"
        else {}
    )
    rig = start(
        {"command.type": kind, "limits.max_speed": 8.0, "track.file": "skidpad", **steering}
    )
    rig.drive(6.0)  # on the track file: no spline is sent
    rig.run(3.0)
    rig.enable(False)
    rig.until(lambda: abs(rig.speed) < 0.01)
    assert rig.scorer.distance > 20 and not rig.scorer.contacts
    assert rig.commands[-1].speed == 0


def test_commands_land_in_the_fields_that_stacks_read():
    command = Command(2.5, (0.25, 1.0), 0.25, 3.0, -2.0, 0.5, 0.75)
    drive, twist, stamped, array = (
        commands.fill(commands.message_type(kind)(), command, "base_link")
        for kind in ("ackermann", "twist", "twist_stamped", "array")
    )
    assert (drive.drive.steering_angle, drive.drive.speed, drive.drive.acceleration) == (
        0.25,
        3,
        -2,
    )
    assert (twist.linear.x, twist.linear.y, twist.angular.z) == (3.0, 0.5, 0.75)
    assert stamped.twist == twist and stamped.header == drive.header
    assert (drive.header.stamp, drive.header.frame_id) == (stamp(2.5), "base_link")
    assert list(array.data) == [0.25, 1.0]
