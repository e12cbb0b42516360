"""The controller as the simulator sees it: a driver at the other end of ROS topics."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import nav_msgs.msg
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from mppi_ros.core.spline import Spline
from mppi_ros.driver.messages import Command, JointStates, Odometry, Path
from mppi_ros.driver.status import Reason
from mppi_ros.ros import commands, encode
from mppi_ros.ros.inbox import Inbox
from mppi_ros.ros.runtime import log, optional_tf_message
from mppi_ros.settings.schema import Settings

FRAME = "odom"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PATH_POINTS = 20_000  # most points of a path
MAP_PERIOD = 0.5  # s between repeats of an unchanged map
ANSWER_TIMEOUT = 1.0  # s of wall time that simulated time waits for a command


class Report(NamedTuple):
    """What the controller last said on `/diagnostics`."""

    message: str = "no word from the controller"
    backend: str = ""


class RemoteDriver:
    """Has the members of `Driver` that the simulation uses, and holds it to real time.

    With `use_sim_time` it publishes `/clock`, which waits for the answer to each state. A slow
    machine then takes longer, and drives the same.
    """

    def __init__(
        self,
        node: Node,
        settings: Settings,
        deliver: Callable[[Command], None],
        clock: Callable[[], float],
    ) -> None:
        self.reason: Reason | None = None
        self.standing = False
        self.commands = 0  # received so far
        self._deliver, self._clock = deliver, clock
        self._report = Report()
        self._lockstep = bool(node.get_parameter("use_sim_time").value)
        self._least_period = 1.0 / settings.control.max_rate
        self._shift = 0.0 if self._lockstep else time.time() - clock()  # stamp minus plant time
        self._paced = clock(), time.monotonic()  # a tick, and when it was due to end
        self._asked = self._told = self._map_due = -math.inf
        self._grid: Any = None
        self._last_paths: dict[str, bytes] = {}

        publisher = node.create_publisher
        self._time = publisher(Clock, "/clock", 1) if self._lockstep else None
        self._state = publisher(nav_msgs.msg.Odometry, "state", 1)
        self._joints = publisher(JointState, "joint_states", 1)
        self._tf = (message := optional_tf_message()) and publisher(message, "/tf", 10)
        self._map = publisher(nav_msgs.msg.OccupancyGrid, "map", LATCHED)
        self._paths = {
            name: publisher(nav_msgs.msg.Path, name, LATCHED)
            for name in ("spline", "left_boundary", "right_boundary")
        }
        self._type = commands.message_type(settings.command.type)
        self._inbox = Inbox(node, lambda topic, why: log.warning("dropped %s: %s", topic, why))
        self._inbox.stream(self._type, "control_action", self._on_command, depth=10)
        self._inbox.stream(DiagnosticArray, "/diagnostics", self._on_diagnostics, depth=10)

    def set_spline(self, spline: Spline) -> None:
        """Publishes a whole track, latched."""
        count = len(spline.points)
        rows = np.linspace(0, count - 1, min(count, PATH_POINTS)).round().astype(int)
        rows = np.append(rows, 0) if spline.closed else rows
        centre, headings = spline.points[rows], spline.headings[rows]
        normal = np.column_stack([-np.sin(headings), np.cos(headings)])
        self.on_boundary("left", Path(0.0, centre + spline.left[rows, None] * normal))
        self.on_boundary("right", Path(0.0, centre - spline.right[rows, None] * normal))
        self.on_path(Path(0.0, centre))

    def on_path(self, path: Path, topic: str = "spline") -> None:
        """Publishes `spline`."""
        stamped = path._replace(stamp=self._stamp(path.stamp), frame=path.frame or FRAME)
        self._last_paths[topic] = encode.path(stamped)
        self._paths[topic].publish(self._last_paths[topic])

    def repeat_paths(self) -> None:
        """For a controller that has just appeared, and takes a moment to find latched ones."""
        for topic, data in self._last_paths.items():
            self._paths[topic].publish(data)

    def on_boundary(self, side: str, path: Path) -> None:
        """Publishes `left_boundary` or `right_boundary`."""
        self.on_path(path, f"{side}_boundary")

    def on_map(self, grid: Any, stamp: float) -> None:
        """Publishes `map`."""
        if grid is not self._grid or stamp >= self._map_due:
            self._grid, self._map_due = grid, stamp + MAP_PERIOD
            layout = grid.occupancy, grid.resolution, grid.origin
            self._map.publish(encode.occupancy_grid(self._stamp(stamp), FRAME, *layout))

    def on_joint_states(self, joints: JointStates) -> None:
        """Publishes `joint_states`."""
        if not self._too_soon():
            stamped = joints._replace(stamp=self._stamp(joints.stamp))
            self._joints.publish(encode.joint_states(stamped))

    def on_odometry(self, odometry: Odometry) -> None:
        """Publishes `state`, and the same pose on `/tf`."""
        if self._too_soon():
            return
        odometry = odometry._replace(stamp=self._stamp(odometry.stamp))
        self._state.publish(encode.odometry(odometry))
        if self._tf:
            self._tf.publish(encode.transform(odometry))

    def step(self) -> None:
        """In lockstep, waits for the command that answers the state."""
        if self._lockstep and not self._too_soon() and self._state.get_subscription_count():
            self._asked, before = self._clock(), self.commands
            self._receive(time.monotonic() + ANSWER_TIMEOUT, lambda: self.commands > before)

    def watch(self) -> None:
        """Takes commands until real time has reached the end of the tick that begins."""
        self._stamp(self._clock())
        then, was_due = self._paced
        due = was_due + self._clock() - then
        self._receive(due)
        # Stamps in wall time must make up for a delay; simulated time need not.
        self._paced = self._clock(), max(due, time.monotonic() - 2e-3) if self._lockstep else due

    def idle(self, duration: float, tick: float) -> None:
        """Lets time pass on the topics while the plant stands still. It will move by `tick` s."""
        self._receive(time.monotonic() + duration)
        self._shift = self._shift + duration if self._lockstep else time.time() - self._clock()
        self._paced = self._clock(), time.monotonic() + tick

    def status(self) -> Report:
        """From `/diagnostics`."""
        return self._report

    def enable(self, _: bool) -> None:
        """Arming is for the user, or for `start_enabled`."""

    def review(self) -> None:
        """The controller does that itself."""

    def _too_soon(self) -> bool:
        """In lockstep every state is answered, so none comes faster than `control.max_rate`."""
        return self._clock() - self._asked < 0.999 * self._least_period

    def _stamp(self, plant_time: float) -> float:
        """The stamp of a plant time; 0 is now. `/clock` goes out ahead of anything stamped."""
        now = self._clock() + self._shift
        if self._time and now > self._told:
            self._told = now
            self._time.publish(Clock(clock=commands.time_message(now)))
        return plant_time + self._shift if plant_time else now

    def _receive(self, deadline: float, done: Callable[[], bool] = lambda: False) -> None:
        while not done():
            left = deadline - time.monotonic()
            if self._inbox.wait(max(left, 0.0)):
                self._inbox.handle()
            if left <= 0.0:
                return

    def _on_command(self, data: bytes) -> None:
        self.commands += 1
        self._deliver(commands.read(deserialize_message(data, self._type), self._clock()))

    def _on_diagnostics(self, data: bytes) -> None:
        for status in deserialize_message(data, DiagnosticArray).status:
            values = {each.key: each.value for each in status.values}
            if {"reason", "standing", "backend"} <= values.keys():
                self.reason = Reason(values["reason"]) if values["reason"] else None
                self.standing = values["standing"] == "True"
                self._report = Report(status.message, values["backend"])
