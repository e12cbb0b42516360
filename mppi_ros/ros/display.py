"""`plan` and `markers`: what the controller follows, considers and intends, for RViz."""

import logging
import time
from typing import Any

import nav_msgs.msg
import numpy as np
from rclpy.node import Node
from visualization_msgs.msg import Marker as Shape
from visualization_msgs.msg import MarkerArray

from mppi_ros.core.controller import MppiController
from mppi_ros.core.declarations import signature
from mppi_ros.core.settings import Footprint
from mppi_ros.core.spline import Spline
from mppi_ros.driver.driver import Driver
from mppi_ros.driver.messages import Path
from mppi_ros.driver.status import Status
from mppi_ros.ros import encode
from mppi_ros.ros.encode import Marker
from mppi_ros.ros.runtime import log
from mppi_ros.settings.schema import Settings

TRACK_POINTS = 1500  # most points of each line of the track
TRACK_PERIOD = 1.0  # s between repeats of an unchanged track, for viewers that join late
SAMPLE_POINTS = 17  # most points of a sample: the markers often cross a wireless link

WHITE, GREY = (1.0, 1.0, 1.0, 1.0), (0.7, 0.7, 0.7, 0.8)
BLUE, YELLOW, RED = (0.25, 0.5, 1.0, 1.0), (1.0, 0.85, 0.1, 1.0), (1.0, 0.25, 0.2, 1.0)
BY_SPEED = ((0.1, 0.9, 0.4, 1.0), YELLOW, RED)  # from the plan's slowest to its fastest
BY_WEIGHT = ((0.35, 0.3, 0.75, 0.3), (0.2, 0.7, 0.9, 0.6), (0.8, 1.0, 1.0, 1.0))


class Display:
    """Holds the controller's mutex only while `replay` copies the plan."""

    def __init__(self, node: Node, controller: MppiController, driver: Driver) -> None:
        self._controller, self._driver = controller, driver
        self._plan = node.create_publisher(nav_msgs.msg.Path, _plan_topic(node), 1)
        self._markers = node.create_publisher(MarkerArray, "markers", 2)
        self._drawn: Spline | None = None
        self._due = self._track_due = 0.0

    def is_due(self, rate: float) -> bool:
        """Whether it is time for a picture at `rate` Hz, and anybody subscribes to it."""
        now = time.monotonic()
        if now < self._due:
            return False
        self._due = max(self._due + 1.0 / rate, now)
        return bool(self._markers.get_subscription_count() or self._plan.get_subscription_count())

    def publish(self, settings: Settings) -> None:
        """Draws the present moment."""
        state, frame = self._driver.state, self._driver.frame
        if state is None:
            return
        drawing = self._markers.get_subscription_count() > 0
        unit = _size(settings.footprint) / 30  # m, the width of a line
        markers = (
            _vehicle(state, settings.footprint, self._driver.status(), unit) if drawing else []
        )
        if self._driver.reason is None and hasattr(state, "x") and hasattr(state, "y"):
            rollouts = self._controller.replay(settings.display.samples if drawing else 0)
            columns = dict(
                zip(signature(settings.model).state._fields, rollouts.states.T, strict=True)
            )
            lines = (columns["x"] + 1j * columns["y"]).T  # [1 + samples, steps + 1]
            yaws = columns["yaw"][:, 0] if "yaw" in columns else None
            plan = Path(rollouts.time, _points(lines[0])[:, :2], frame, yaws)
            self._plan.publish(encode.path(plan))
            markers += _samples(lines[1:], rollouts.costs[1:].sum(axis=(1, 2)), unit)
            markers += _plan(lines[0], rollouts.durations, unit)
        if drawing:
            # A stamp of 0 asks RViz for the newest transform, where a recent one may be refused.
            lifetime = 1 + int(1 / settings.display.rate)
            self._markers.publish(encode.markers(0.0, frame, markers, lifetime))
            self._publish_track(frame, unit)

    def _publish_track(self, frame: str, unit: float) -> None:
        spline, now = self._controller.spline, time.monotonic()
        if spline is not None and (spline is not self._drawn or now > self._track_due):
            self._drawn, self._track_due = spline, now + TRACK_PERIOD
            self._markers.publish(encode.markers(0.0, frame, _track(spline, unit)))


def _plan_topic(node: Node) -> str:
    """`plan`, unless the node listens there, as with Nav2: it would then follow its own plans."""
    taken = node.resolve_topic_name("plan")
    if all(subscription.topic_name != taken for subscription in node.subscriptions):
        return "plan"
    log.info("%s is an input, so plans go to %s", taken, node.resolve_topic_name("~/plan"))
    return "~/plan"


def _track(spline: Spline, unit: float) -> list[Marker]:
    rows = _spread(len(spline.points), TRACK_POINTS)
    rows = np.append(rows, 0) if spline.closed else rows
    centre = spline.points[rows, 0] + 1j * spline.points[rows, 1]
    normal = 1j * np.exp(1j * spline.headings[rows])
    lines = (
        ("spline", centre, GREY, unit / 2),
        ("left_boundary", centre + spline.left[rows] * normal, BLUE, 1.5 * unit),
        ("right_boundary", centre - spline.right[rows] * normal, YELLOW, 1.5 * unit),
    )
    return [
        Marker(name, Shape.LINE_STRIP, width, colour, _points(line))
        for name, line, colour, width in lines
    ]


def _plan(line: np.ndarray, durations: np.ndarray, unit: float) -> list[Marker]:
    if not np.isfinite(line).all():
        return []
    speeds = abs(np.diff(line)) / durations
    span = max(np.ptp(speeds), 0.2 * speeds.max(), 1e-3)  # a steady speed is all one colour
    colours = _gradient(BY_SPEED, 1.0 - (speeds.max() - np.append(speeds, speeds[-1])) / span)
    return [Marker("plan", Shape.LINE_STRIP, 2 * unit, WHITE, _points(line, unit), colours)]


def _samples(lines: np.ndarray, costs: np.ndarray, unit: float) -> list[Marker]:
    """Coloured by the rank of their weight, taken from the costs since most weights underflow."""
    finite = np.isfinite(lines).all(axis=1) & np.isfinite(costs)
    lines, costs = lines[finite][:, _spread(lines.shape[1], SAMPLE_POINTS)], costs[finite]
    if not len(lines):
        return []
    ranks = 1.0 - np.searchsorted(np.sort(costs), costs) / len(costs)
    ends = np.repeat(lines, 2, axis=1)[:, 1:-1]  # both ends of every segment
    colours = np.repeat(_gradient(BY_WEIGHT, ranks), ends.shape[1], axis=0)
    return [Marker("samples", Shape.LINE_LIST, unit / 3, WHITE, _points(ends.ravel()), colours)]


def _vehicle(state: Any, footprint: Footprint, status: Status, unit: float) -> list[Marker]:
    """The footprint, and the status line above it."""
    x, y, yaw = (getattr(state, name, 0.0) for name in ("x", "y", "yaw"))
    colour = WHITE if status.reason is None else RED if status.level >= logging.ERROR else YELLOW
    speed = f"{state.speed:.1f} m/s, " if hasattr(state, "speed") else ""
    text = status.message if status.reason else f"{speed}{1e3 * status.solve_time:.2f} ms"
    outline = complex(x, y) + np.exp(1j * yaw) * _outline(footprint)
    return [
        Marker("footprint", Shape.LINE_STRIP, unit, colour, _points(outline, unit)),
        Marker(
            "status",
            Shape.TEXT_VIEW_FACING,
            7 * unit,
            colour,
            position=(x, y, 35 * unit),
            text=text,
        ),
    ]


def _outline(footprint: Footprint) -> np.ndarray:
    """A closed line in the vehicle's frame, as complex numbers."""
    if footprint.polygon:
        corners = np.array(footprint.polygon).view(complex)
    elif footprint.radius:
        corners = footprint.radius * np.exp(1j * np.linspace(0, 2 * np.pi, 24, endpoint=False))
    else:
        corner = complex(footprint.length, footprint.width) / 2
        corners = np.array([corner, -corner.conjugate(), -corner, corner.conjugate()])
    return np.append(corners, corners[0])


def _size(footprint: Footprint) -> float:
    return max(2 * float(abs(_outline(footprint)).max()), 0.1)


def _spread(count: int, most: int) -> np.ndarray:
    """At most `most` of `count` indices, evenly spread, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _points(line: np.ndarray, height: float = 0.0) -> np.ndarray:
    return np.column_stack([line.real, line.imag, np.full(len(line), height)])


def _gradient(stops: tuple[encode.Colour, ...], shares: np.ndarray) -> np.ndarray:
    """[n, 4] colours for shares between 0 and 1."""
    places = np.linspace(0.0, 1.0, len(stops))
    return np.column_stack([np.interp(shares, places, channel) for channel in np.transpose(stops)])
