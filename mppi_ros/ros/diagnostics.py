"""The driver's status on `/diagnostics`."""

import logging
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from mppi_ros.driver.status import Status
from mppi_ros.ros.commands import time_message

PERIOD = 0.5  # s between reports, unless the reason changes
NOT_VALUES = ("reason", "message", "level", "warnings")


class Diagnostics:
    """Publishes at a steady rate, and at once when the vehicle stops or starts."""

    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._name = node.get_fully_qualified_name().removeprefix("/")
        self._due = 0.0
        self._reason: object = None

    def is_due(self, reason: object) -> bool:
        """Whether there is something to report."""
        return reason != self._reason or time.monotonic() >= self._due

    def publish(self, status: Status, stamp: float) -> None:
        """Reports `status`."""
        self._due, self._reason = time.monotonic() + PERIOD, status.reason
        report = DiagnosticStatus(
            name=self._name,
            hardware_id=status.backend,
            level=_level(status),
            message="; ".join([status.message, *status.warnings]),
            values=[KeyValue(key=key, value=value) for key, value in _values(status).items()],
        )
        message = DiagnosticArray(status=[report])
        message.header.stamp = time_message(stamp)
        self._publisher.publish(message)


def _level(status: Status) -> bytes:
    if status.level >= logging.ERROR:
        return DiagnosticStatus.ERROR
    warned = status.level >= logging.WARNING or status.warnings
    return DiagnosticStatus.WARN if warned else DiagnosticStatus.OK


def _values(status: Status) -> dict[str, str]:
    """Every figure of the status, in SI units; a table becomes one key for each of its rows."""
    values: dict[str, object] = {"reason": status.reason.value if status.reason else ""}
    for key, value in status._asdict().items():
        if isinstance(value, dict):
            values |= {f"{key}.{name}": entry for name, entry in value.items()}
        elif key not in NOT_VALUES:
            values[key] = value
    return {key: f"{v:.6g}" if isinstance(v, float) else str(v) for key, v in values.items()}
