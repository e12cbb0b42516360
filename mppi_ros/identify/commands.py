"""Commands as a bag holds them. Bytes are read by layout, since old bags carry no definitions."""

from typing import NamedTuple

import numpy as np

from mppi_ros.driver.messages import Command
from mppi_ros.ros.cdr import Reader, Writer


class Layout(NamedTuple):
    """A message of numbers of one `struct` type, each a field of `Command` or unused."""

    stamped: bool
    code: str
    fields: tuple[str, ...]


_DRIVE = ("steering_angle", "", "speed", "acceleration", "")
_TWIST = ("speed", "lateral_speed", "", "", "", "yaw_rate")
ARRAY = "std_msgs/msg/Float64MultiArray"
DRIVE, DRIVE_STAMPED = (f"ackermann_msgs/msg/AckermannDrive{end}" for end in ("", "Stamped"))
TWIST, TWIST_STAMPED = (f"geometry_msgs/msg/Twist{end}" for end in ("", "Stamped"))
LAYOUTS = {
    DRIVE: Layout(False, "f", _DRIVE),
    DRIVE_STAMPED: Layout(True, "f", _DRIVE),
    TWIST: Layout(False, "d", _TWIST),
    TWIST_STAMPED: Layout(True, "d", _TWIST),
}
# For each `command.type`: the message that the node sends, then any that says the same.
MESSAGE_TYPES = {
    "ackermann": (DRIVE_STAMPED, DRIVE),
    "ackermann_acceleration": (DRIVE_STAMPED, DRIVE),
    "twist": (TWIST, TWIST_STAMPED),
    "twist_stamped": (TWIST_STAMPED, TWIST),
    "array": (ARRAY,),
}


def decode(message_type: str, data: bytes) -> Command:
    """A message with no header has the stamp 0."""
    reader = Reader(data)
    if message_type == ARRAY:
        for _ in range(reader.length()):  # the dimensions: label, size, stride
            reader.string(), reader.numbers("I", 2)
        padding = reader.length()
        return Command(0.0, reader.numbers("d", reader.length())[padding:])
    stamped, code, fields = LAYOUTS[message_type]
    stamp, _ = (reader.time(), reader.frame()) if stamped else (0.0, "")
    values = zip(fields, reader.numbers(code, len(fields)), strict=True)
    return Command(stamp, (), **{name: value for name, value in values if name})


def encode(message_type: str, command: Command) -> bytes:
    """The inverse of `decode`."""
    writer = Writer()
    if message_type == ARRAY:
        writer.numbers("I", 0, 0)  # no dimensions, no padding
        writer.sequence("d", np.array(command.action))
        return bytes(writer.data)
    stamped, code, fields = LAYOUTS[message_type]
    if stamped:
        writer.header(command.stamp, "base_link")
    writer.numbers(code, *(getattr(command, name, 0.0) for name in fields))
    return bytes(writer.data)
