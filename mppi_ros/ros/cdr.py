"""CDR, the wire format of ROS 2 messages.

rclpy builds a Python object for every point of a path or marker, and holds the GIL for tens of
milliseconds. Reading and writing the bytes with NumPy is forty times faster.
"""

import struct
from typing import Any

import numpy as np

START = 4  # bytes of encapsulation header; fields are aligned relative to its end


def aligned(offset: int, size: int) -> int:
    """The first offset from `offset` on at which a field of `size` bytes may start."""
    return offset + (START - offset) % size


class Reader:
    """Reads fields in order. Bytes that end too soon raise `struct.error` or `ValueError`."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.offset = START
        self.order = "<" if data[1] & 1 else ">"

    def numbers(self, code: str, count: int = 1) -> tuple[Any, ...]:
        """`count` values of one `struct` type."""
        size = struct.calcsize(code)
        start = aligned(self.offset, size) if count else self.offset
        self.offset = start + size * count
        return struct.unpack_from(f"{self.order}{count}{code}", self.data, start)

    def length(self) -> int:
        """The length of the sequence that follows."""
        return int(self.numbers("I")[0])

    def string(self) -> str:
        """A string, without its closing zero."""
        size = self.length()
        self.offset += size
        return self.data[self.offset - size : self.offset - 1].decode()

    def time(self) -> float:
        """builtin_interfaces/Time, in seconds."""
        seconds, nanoseconds = self.numbers("i", 2)
        return float(seconds + nanoseconds / 1e9)

    def frame(self) -> str:
        """A frame's name. A leading slash is a habit from ROS 1, and means nothing."""
        return self.string().removeprefix("/")

    def table(self, code: str, start: int, shape: tuple[int, int], stride: int) -> np.ndarray:
        """A view of rows that lie `stride` bytes apart."""
        dtype = np.dtype(self.order + code)
        return np.ndarray(shape, dtype, self.data, start, (stride, dtype.itemsize))


class Writer:
    """Writes fields in order, little-endian."""

    def __init__(self) -> None:
        self.data = bytearray(b"\x00\x01\x00\x00")

    def numbers(self, code: str, *values: float) -> None:
        """Values of one `struct` type."""
        self._align(struct.calcsize(code))
        self.data += struct.pack(f"<{len(values)}{code}", *values)

    def string(self, text: str) -> None:
        """A string, with its length and closing zero."""
        encoded = text.encode() + b"\0"
        self.numbers("I", len(encoded))
        self.data += encoded

    def header(self, stamp: float, frame: str) -> None:
        """std_msgs/Header."""
        self.numbers("i", *split(stamp))
        self.string(frame)

    def sequence(self, code: str, rows: np.ndarray) -> None:
        """A sequence of numbers, or of messages that hold only numbers of one type."""
        self.numbers("I", len(rows))
        if len(rows):
            self._align(struct.calcsize(code))
            self.data += np.asarray(rows, "<" + code).tobytes()

    def _align(self, size: int) -> None:
        self.data += bytes(aligned(len(self.data), size) - len(self.data))


def split(stamp: float) -> tuple[int, int]:
    """Seconds and nanoseconds."""
    return divmod(round(stamp * 1e9), 10**9)
