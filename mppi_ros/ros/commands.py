"""The driver's commands as the five kinds of message on `control_action`, and back."""

from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Float64MultiArray

from mppi_ros.driver.messages import Command
from mppi_ros.errors import InputError
from mppi_ros.ros.cdr import split


def message_type(kind: str) -> Any:
    """The message class of a `command.type`."""
    if not kind.startswith("ackermann"):
        return {"twist": Twist, "twist_stamped": TwistStamped, "array": Float64MultiArray}[kind]
    try:
        from ackermann_msgs.msg import AckermannDriveStamped
    except ImportError:
        raise InputError(
            f"command.type: {kind} needs ackermann_msgs, from the package "
            "ros-$ROS_DISTRO-ackermann-msgs; twist, twist_stamped and array need no more than ROS"
        ) from None
    return AckermannDriveStamped


def fill(message: Any, command: Command, frame: str) -> Any:
    """Writes `command` into a message of any of the five kinds."""
    if isinstance(message, Float64MultiArray):
        message.data = [float(value) for value in command.action]
        return message
    if hasattr(message, "header"):
        message.header.stamp, message.header.frame_id = time_message(command.stamp), frame
    if hasattr(message, "drive"):
        message.drive.steering_angle = float(command.steering_angle)
        message.drive.speed = float(command.speed)
        message.drive.acceleration = float(command.acceleration)
    else:
        twist = getattr(message, "twist", message)
        twist.linear.x, twist.linear.y = float(command.speed), float(command.lateral_speed)
        twist.angular.z = float(command.yaw_rate)
    return message


def read(message: Any, stamp: float) -> Command:
    """The command in a message of any of the five kinds."""
    if isinstance(message, Float64MultiArray):
        return Command(stamp, tuple(message.data))
    if hasattr(message, "drive"):
        drive = message.drive
        return Command(stamp, (), drive.steering_angle, drive.speed, drive.acceleration)
    twist = getattr(message, "twist", message)
    linear = twist.linear
    return Command(stamp, (), speed=linear.x, lateral_speed=linear.y, yaw_rate=twist.angular.z)


def time_message(stamp: float) -> Time:
    """builtin_interfaces/Time."""
    seconds, nanoseconds = split(stamp)
    return Time(sec=seconds, nanosec=nanoseconds)
