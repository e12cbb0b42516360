"""An inbox against real publishers in this process."""

import time

import pytest

pytest.importorskip("rclpy")

import rclpy
from nav_msgs.msg import Path
from rclpy.qos import qos_profile_sensor_data

from mppi_ros.ros.inbox import Inbox


def test_it_sleeps_beside_a_publisher_that_one_of_its_subscriptions_does_not_match(ros):
    node = rclpy.create_node("inbox")
    inbox, heard = Inbox(node, pytest.fail), []
    inbox.lossless(Path, "~/path", heard.append)
    publisher = node.create_publisher(Path, "~/path", qos_profile_sensor_data)
    while not heard:
        publisher.publish(Path())
        inbox.wait(1.0) and inbox.handle()
    began = time.monotonic()
    assert not any(inbox.wait(0.05) for _ in range(4))
    assert time.monotonic() - began > 0.15
    node.destroy_node()
