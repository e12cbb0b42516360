"""Real node processes on a private ROS domain. The test's side of the topics is in rig.py."""

import os

import pytest

from mppi_ros.ros.isolation import private_domain


@pytest.fixture(scope="session")
def ros():
    rclpy = pytest.importorskip("rclpy")
    with private_domain() as environment:
        os.environ.update(environment)
        rclpy.init()
        yield
        rclpy.shutdown()


@pytest.fixture
def start(ros, tmp_path):
    """Makes rigs with a controller of their own, and ends them after the test."""
    from rig import Rig

    rigs = []

    def make(*arguments, **options):
        rigs.append(Rig(tmp_path, *arguments, **options))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.close()


@pytest.fixture(scope="session")
def shared_rig(ros, tmp_path_factory):
    pytest.importorskip("ackermann_msgs")
    from rig import Rig

    rig = Rig(tmp_path_factory.mktemp("rig"))
    yield rig
    rig.close()


@pytest.fixture
def rig(shared_rig):
    """A disarmed Formula Student car at the start of the demo track. Tests share its process."""
    shared_rig.restore()
    return shared_rig
