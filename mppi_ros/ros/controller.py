"""`mppi_controller`: the driver, wired to topics, services and threads.

| Thread      | Does                                                    |
| control     | takes state, spline and transforms, plans and publishes |
| main        | is the watchdog; it waits for no other thread           |
| map         | turns occupancy grids into distance fields              |
| services    | enable, reset and parameters                            |
| display     | `plan` and `markers`                                    |
| diagnostics | `/diagnostics`                                          |
"""

import math
import sys
import threading
import time
from functools import partial
from typing import Any

import numpy as np
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from mppi_ros.core.grid import Grid
from mppi_ros.driver.driver import Driver
from mppi_ros.driver.messages import Command
from mppi_ros.errors import InputError
from mppi_ros.ros import commands, decode
from mppi_ros.ros.clock import Clock
from mppi_ros.ros.diagnostics import Diagnostics
from mppi_ros.ros.display import Display
from mppi_ros.ros.inbox import Inbox
from mppi_ros.ros.parameters import tune_live
from mppi_ros.ros.runtime import POLL, Signals, Workers, log, optional_tf_message, settle_memory
from mppi_ros.ros.track_file import follow, own_track
from mppi_ros.ros.transforms import TransformTree
from mppi_ros.settings.build import make_controller
from mppi_ros.settings.schema import Settings

WATCH_PERIOD = 0.01  # s
STOP_TIME = 4.3  # s to reach standstill after a signal; `ros2 launch` escalates after 5 s
PAUSED = 1.5  # s without a tick of simulated time after which no standstill is awaited
SWITCH_INTERVAL = 2e-4  # s that another thread may keep the GIL from the control thread
LULL = 0.03  # s that other work waits for a command to go out first


class ControllerNode:
    """Compiles the controller and connects it. Nothing moves until `run`."""

    def __init__(self, node: Node, settings: Settings) -> None:
        self._node, self._settings, self._clock = node, settings, Clock(node)
        self._message = commands.message_type(settings.command.type)()
        self._vehicle_frame = "base_link"
        self._transforms = TransformTree()
        self._grid: Grid | None = None
        self._stepping = threading.Lock()  # held by the control thread while it uses the driver
        self._stepped = threading.Condition()
        track = own_track(settings)
        self._inbox, self._map_inbox = Inbox(node, self._drop), Inbox(node, self._drop)
        self._subscribe_to_world()  # before compiling: a path may be sent only once

        controller = make_controller(settings, logger=log.log)
        self._driver = Driver(
            settings, controller, self._publish, self._clock, self._lookup, log.log
        )
        if track:
            follow(self._driver, track, settings.tf.track_frame)
        self._commands = node.create_publisher(type(self._message), "control_action", 1)
        self._inbox.stream(JointState, "joint_states", self._on_joint_states, depth=10)
        self._inbox.stream(Odometry, "state", self._on_odometry, depth=4)
        self._display = Display(node, controller, self._driver)
        self._diagnostics = Diagnostics(node)
        node.create_service(SetBool, "~/enable", self._on_enable)
        node.create_service(Trigger, "~/reset", self._on_reset)
        tune_live(node, settings, self._retune)

    def run(self) -> None:
        """Drives until a signal, and then stops the vehicle."""
        settle_memory()
        sys.setswitchinterval(SWITCH_INTERVAL)
        signals = Signals()
        log.info("ready")
        with Workers(self._node) as workers:
            workers.repeat("control", self._control)
            workers.repeat("map", self._receive_map)
            workers.repeat("display", partial(self._draw, workers.ending))
            workers.repeat("diagnostics", partial(self._report, workers.ending))
            try:
                while not signals.received:
                    self._watch()
            finally:
                signals.ignore()
                self._stop()

    def _watch(self) -> None:
        self._driver.watch()
        time.sleep(WATCH_PERIOD)

    def _stop(self) -> None:
        """Brakes to rest while there is time and the clock runs, and ends on the standstill."""
        began = ticked = time.monotonic()
        try:
            self._driver.shutdown()
            stamp = self._clock()
            while not self._driver.standing:
                self._watch()
                now, last, stamp = time.monotonic(), stamp, self._clock()
                ticked = ticked if stamp == last else now
                if now > min(began + STOP_TIME, ticked + PAUSED):
                    break
            for _ in range(5):  # the last command may hold for ever: none may be the only one
                self._watch()
        finally:
            self._driver.close()
            self._commands.wait_for_all_acked(Duration(seconds=POLL))
        self._diagnostics.publish(self._driver.status(), self._clock())

    def _control(self) -> None:
        if not self._inbox.wait(POLL):
            return
        with self._stepping:
            self._inbox.handle()
            stepped = self._driver.step()
            if stepped:
                self._driver.review()
        if stepped:
            with self._stepped:
                self._stepped.notify_all()

    def _receive_map(self) -> None:
        if self._map_inbox.wait(POLL):
            self._map_inbox.handle()

    def _draw(self, ending: threading.Event) -> None:
        rate = self._settings.display.rate
        if not ending.wait(min(POLL, 0.3 / rate)) and self._display.is_due(rate):
            self._await_lull()
            self._display.publish(self._settings)

    def _report(self, ending: threading.Event) -> None:
        if not ending.wait(POLL / 2) and self._diagnostics.is_due(self._driver.reason):
            self._await_lull()
            self._diagnostics.publish(self._driver.status(), self._clock())

    def _await_lull(self) -> None:
        """Just after a command, there is the most time before the GIL is needed for the next."""
        with self._stepped:
            self._stepped.wait(LULL)

    def _publish(self, command: Command) -> None:
        self._commands.publish(commands.fill(self._message, command, self._vehicle_frame))

    def _subscribe_to_world(self) -> None:
        if message := optional_tf_message():
            self._inbox.lossless(message, "/tf_static", partial(self._on_tf, True), depth=100)
            self._inbox.stream(message, "/tf", partial(self._on_tf, False), depth=100)
        else:
            log.info(
                "tf2_msgs is missing: the spline must be in the state's or the vehicle's frame"
            )
        for side in ("left", "right"):
            self._inbox.lossless(Path, f"{side}_boundary", partial(self._on_boundary, side))
        self._inbox.lossless(Path, "spline", lambda data: self._driver.on_path(decode.path(data)))
        self._map_inbox.lossless(OccupancyGrid, "map", self._on_map)

    def _on_odometry(self, data: bytes) -> None:
        odometry = decode.odometry(data)
        self._vehicle_frame = odometry.child_frame or self._vehicle_frame
        self._driver.on_odometry(odometry)

    def _on_joint_states(self, data: bytes) -> None:
        self._driver.on_joint_states(decode.joint_states(data))

    def _on_boundary(self, side: Any, data: bytes) -> None:
        self._driver.on_boundary(side, decode.path(data))

    def _on_map(self, data: bytes) -> None:
        """A map that is only repeated keeps its distance field."""
        stamp, frame, cells, resolution, origin = decode.occupancy_grid(data)
        grid, reading = self._grid, self._settings.map
        same_place = grid and (resolution, origin) == (grid.resolution, grid.origin)
        if not (grid and same_place and np.array_equal(cells, grid.occupancy)):
            grid = Grid(cells, resolution, origin, reading.occupied, reading.unknown_is_free)
            self._grid = grid
        self._driver.on_map(grid, stamp, frame)

    def _on_tf(self, static: bool, data: bytes) -> None:
        now = math.inf if static else self._clock()
        self._transforms.add(decode.transforms(data), now, self._settings.tf.timeout)

    def _lookup(self, target: str, source: str, static: bool) -> tuple[float, float, float] | None:
        find = self._transforms.mounting if static else self._transforms.lookup
        return find(target, source, self._clock(), self._settings.tf.timeout)

    def _drop(self, topic: str, why: str) -> None:
        self._driver.drop(topic, why)

    def _on_enable(self, request: Any, response: Any) -> Any:
        response.success, response.message = self._driver.enable(request.data)
        return response

    def _on_reset(self, _: Any, response: Any) -> Any:
        self._driver.reset()
        response.success, response.message = True, "reset, and disarmed"
        return response

    def _retune(self, settings: Settings) -> None:
        if not self._stepping.acquire(timeout=1.0):
            raise InputError("the solver is stuck")
        try:
            self._driver.retune(settings)
            self._settings = settings
        finally:
            self._stepping.release()


def run(node: Node, settings: Settings) -> None:
    """The life of the node."""
    ControllerNode(node, settings).run()
