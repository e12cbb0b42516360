"""Writes a simulated run as the bag that `ros2 bag record` would have made of the node's topics."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from mppi_ros.driver.messages import Command, JointStates, Odometry
from mppi_ros.identify import commands
from mppi_ros.identify.bag import JOINT_STATE, ODOMETRY, STORAGE_SUFFIXES
from mppi_ros.ros import encode
from mppi_ros.settings.schema import Settings
from mppi_ros.tracks.files import naming

_DRIVE_FIELDS = ("steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk")
ACKERMANN_MSGS = {  # not among the library's types
    commands.DRIVE: "\n".join(f"float32 {name}" for name in _DRIVE_FIELDS),
    commands.DRIVE_STAMPED: "std_msgs/Header header\nAckermannDrive drive",
}


def write_bag(
    path: str | Path, messages: Iterable[Odometry | JointStates | Command], settings: Settings
) -> None:
    """A folder with an MCAP file, or one file if the name ends in .mcap or .db3.

    `messages` are in the order of their arrival. The bag appears whole or not at all.
    """
    path, store = Path(path), _typestore()
    plugin = StoragePlugin.SQLITE3 if path.suffix == ".db3" else StoragePlugin.MCAP
    command_type = commands.MESSAGE_TYPES[settings.command.type][0]
    with naming("--record", path), TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        folder, connections, now = Path(scratch, "bag"), {}, 0.0
        with Writer(folder, version=8, storage_plugin=plugin) as writer:
            for message in messages:
                topic, kind, data = _serialised(message, command_type)
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=store)
                now = max(now, message.stamp)
                writer.write(connections[topic], round(now * 1e9), data)
        (folder / f"bag{path.suffix}" if path.suffix in STORAGE_SUFFIXES else folder).rename(path)


def _serialised(
    message: Odometry | JointStates | Command, command_type: str
) -> tuple[str, str, bytes]:
    if isinstance(message, Odometry):
        return "/state", ODOMETRY, encode.odometry(message)
    if isinstance(message, JointStates):
        return "/joint_states", JOINT_STATE, encode.joint_states(message)
    return "/control_action", command_type, commands.encode(command_type, message)


def _typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, definition in ACKERMANN_MSGS.items():
        store.register(get_types_from_msg(definition, name))
    return store
