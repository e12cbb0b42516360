"""Opens a ROS 2 bag, finds the topics of state and commands, and reads only those."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader

from mppi_ros.errors import InputError
from mppi_ros.identify import commands
from mppi_ros.progress import progress
from mppi_ros.ros import decode

ODOMETRY, JOINT_STATE = "nav_msgs/msg/Odometry", "sensor_msgs/msg/JointState"
STORAGE_SUFFIXES = (".mcap", ".db3")
MAX_MESSAGES = 3_000_000  # on the topics that are read: an hour of both at 400 Hz
SQLITE_PAGE = 512  # bytes; every page size is a multiple
MAX_LISTED = 30  # topics in an error message

Topic = tuple[str, str]  # name, message type


class Bag:
    """A bag folder, or one MCAP or SQLite file. Use it in a `with` block."""

    def __init__(self, path: Path) -> None:
        location = _located(path)
        with _undamaged():
            _check_pages(location)
            self._reader = Reader(location)
            self._reader.open()
        self._counts: Counter[Topic] = Counter()
        for connection in self._reader.connections:
            self._counts[connection.topic, connection.msgtype] += connection.msgcount

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    def having(self, types: Collection[str]) -> list[Topic]:
        """The topics that have messages of one of these types."""
        return sorted(topic for topic, count in self._counts.items() if count and topic[1] in types)

    def choose(
        self, types: Collection[str], name: str | None, option: str, hint: str = ""
    ) -> Topic:
        """The one topic of these types, or the one that `option` gave the `name` of."""
        if not any(self._counts.values()):
            raise InputError("it is empty: no message was recorded")
        candidates = self.having(types)
        chosen = [each for each in candidates if not name or each[0].strip("/") == name.strip("/")]
        if len(chosen) == 1:
            return chosen[0]
        if chosen:
            raise InputError(f"several topics fit; choose one with {option}:{self._list(chosen)}")
        wanted, choices = " or ".join(types), self._list(candidates or sorted(self._counts))
        where = f"on {name}" if name else "on any topic"
        raise InputError(f"no {wanted} message {where}{hint}. It has:{choices}")

    def messages(self, topics: Collection[Topic]) -> Iterator[tuple[float, Any]]:
        """The time of arrival (s) and the driver's form of each message, in order."""
        total = sum(self._counts[topic] for topic in topics)
        if total > MAX_MESSAGES:
            raise InputError(
                f"it has {total} states and commands, and the limit is {MAX_MESSAGES}; "
                "give one of its files, or cut it with ros2 bag convert"
            )
        wanted = [each for each in self._reader.connections if (each.topic, each.msgtype) in topics]
        with _undamaged():
            stream = self._reader.messages(wanted)
            for connection, time, data in progress(stream, "reading", total, leave=False, delay=1):
                yield time / 1e9, _decoded(connection.msgtype, bytes(data))

    def _list(self, topics: list[Topic]) -> str:
        lines = [
            f"\n  {name}  ({kind}, {self._counts[name, kind]} messages)" for name, kind in topics
        ]
        more = f"\n  and {len(lines) - MAX_LISTED} more" if len(lines) > MAX_LISTED else ""
        return "".join(lines[:MAX_LISTED]) + more


def _decoded(message_type: str, data: bytes) -> Any:
    if message_type == ODOMETRY:
        return decode.odometry(data)
    if message_type == JOINT_STATE:
        return decode.joint_states(data)
    return commands.decode(message_type, data)


def _located(path: Path) -> Path:
    """What the reader takes: a folder with its metadata, or a storage file."""
    if not path.exists():
        raise InputError("no such file or folder")
    if path.name == "metadata.yaml":
        return path.parent
    if (path / "metadata.yaml").is_file():
        return path
    if path.is_dir():  # the recorder writes metadata.yaml last, so a power cut leaves none
        files = sorted(each for each in path.iterdir() if each.suffix in STORAGE_SUFFIXES)
        if len(files) == 1:
            return _located(files[0])
        inside = files or sorted(each.parent for each in path.glob("*/metadata.yaml"))
        choices = "".join(f"\n  {each}" for each in inside[:MAX_LISTED])
        advice = f"; give one of these:{choices}" if inside else ", and no .mcap or .db3 file"
        raise InputError(f"this folder has no metadata.yaml{advice}")
    if path.suffix not in STORAGE_SUFFIXES:
        advice = "; convert a ROS 1 bag with rosbags-convert" if path.suffix == ".bag" else ""
        raise InputError(f"not a ROS 2 bag: give its folder, or a .mcap or .db3 file{advice}")
    if not path.stat().st_size:
        raise InputError(f"it is empty: {path.name} has 0 bytes")
    return path


def _check_pages(location: Path) -> None:
    """SQLite itself would fill a cut last page with zeros."""
    for file in location.glob("*.db3") if location.is_dir() else [location]:
        if file.suffix == ".db3" and file.stat().st_size % SQLITE_PAGE:
            raise ValueError(f"{file.name} ends within a page")


@contextmanager
def _undamaged() -> Iterator[None]:
    """Damage surfaces as an error of the reader, SQLite, a decompressor or `struct`."""
    try:
        yield
    except Exception as error:
        raise InputError(
            f"it is truncated or damaged ({str(error).rstrip('.')}). Record again, or repair it: "
            "mcap recover for MCAP, sqlite3 .recover for SQLite, ros2 bag reindex for metadata.yaml"
        ) from None
