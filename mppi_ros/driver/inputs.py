"""Messages in: the bad ones dropped, the rest turned into an estimate and a route."""

import logging
import math
from collections.abc import Callable

from mppi_ros.core.controller import Logger, MppiController
from mppi_ros.core.grid import Grid
from mppi_ros.driver import validation
from mppi_ros.driver.arming import Halt
from mppi_ros.driver.estimator import Estimator, Forecaster
from mppi_ros.driver.frames import Frames, Lookup
from mppi_ros.driver.messages import JointStates, Odometry, Path
from mppi_ros.driver.route import Route
from mppi_ros.driver.sensors import Sensors
from mppi_ros.driver.status import Reason
from mppi_ros.driver.vehicle import Vehicle

REMIND = 10.0  # s before the same kind of bad message is logged again


class Inputs:
    """Fed by the control thread, with stamps in the driver's time. The watchdog asks `overdue`."""

    def __init__(
        self,
        vehicle: Vehicle,
        controller: MppiController,
        forecaster: Forecaster,
        lookup: Lookup | None,
        now: Callable[[], float],
        logger: Logger,
    ) -> None:
        self._vehicle, self._now, self._logger = vehicle, now, logger
        self.frames = Frames(lookup)
        self.sensors = Sensors(vehicle)
        self.estimator = Estimator(vehicle, forecaster)
        self.route = Route(vehicle.settings, controller, self.frames, self.drop)
        self.needs_spline = controller.needs_spline
        self._reads_map = controller.reads_map
        self.odometry: Odometry | None = None  # the newest, in the frame of the estimate
        self.dropped = 0
        self.last_drop = (-math.inf, "")  # its time and what was wrong
        self._twist_check = validation.TwistCheck()
        self._logged: dict[str, float] = {}
        self._no_transform: tuple[float, str] | None = None  # since when, and which

    @property
    def state_stamp(self) -> float:
        """Of the oldest part of the state that must be measured; -inf while one is missing."""
        latest = self.estimator.latest
        return min(latest.time, self.sensors.joint_stamp) if latest else -math.inf

    @property
    def in_planning_frame(self) -> bool:
        """False between a path in a new frame and the next state."""
        return self.odometry is None or self.odometry.frame == self.frames.name(
            self.frames.planning
        )

    def retune(self, vehicle: Vehicle) -> None:
        """Takes new settings."""
        self._vehicle = self.sensors.vehicle = self.estimator.vehicle = vehicle
        self.route.retune(vehicle.settings)

    def add_odometry(self, odometry: Odometry, now: float) -> str:
        """Returns how the pose jumped, or ""."""
        last = self.odometry
        if not self.sensors.use_odometry or self.sensors.missing:
            return ""  # an estimate with made-up joints would move servos there in a stop
        cause = self._late(odometry.stamp, last.stamp if last else -math.inf, now)
        if self.drop("state", cause or validation.check_odometry(odometry)):
            return ""
        disagrees = self._twist_check(odometry, self._vehicle.settings.safety.max_jump)
        self.odometry = odometry = self.frames.add(odometry)
        same_frame = last is not None and last.frame == odometry.frame
        jump = self.estimator.update(odometry.stamp, self.sensors.measure(odometry), same_frame)
        if jump:
            self.frames.forget_the_past()
        return jump or disagrees

    def add_joints(self, joints: JointStates, now: float) -> None:
        """A model without odometry gets a new estimate once all its joints are there."""
        cause = self._late(joints.stamp, self.sensors.last_stamp(joints), now)
        if self.drop("joint_states", cause or validation.check_joints(joints)):
            return
        sensors, latest = self.sensors, self.estimator.latest
        if sensors.add(joints) and not (sensors.use_odometry or sensors.missing):
            stamp = max(joints.stamp, latest.time) if latest else joints.stamp
            self.estimator.update(stamp, sensors.measure(None))

    def add_path(self, topic: str, path: Path) -> None:
        """The spline or a boundary."""
        if not self.drop(topic, validation.check_path(path)):
            self.route.add(topic, path)

    def add_map(self, grid: Grid, stamp: float, frame: str) -> None:
        """For any thread. Many stacks publish a map that is not meant for the controller."""
        if self._reads_map or self._vehicle.settings.safety.require_map:
            self.route.set_map(grid, stamp, frame)
        if not self._reads_map and "unread map" not in self._logged:
            self._logged["unread map"] = stamp
            self._logger(
                logging.WARNING, "a map has arrived, but no cost reads it: add costs.obstacles"
            )

    def refresh(self, now: float) -> None:
        """Places what has arrived, and notes how long a transform has been missing."""
        self.route.refresh()
        missing, self.frames.missing = self.frames.missing, ""
        since = self._no_transform[0] if self._no_transform else now
        self._no_transform = (since, missing) if missing else None

    def drop(self, topic: str, cause: str) -> bool:
        """Counts and logs a bad message, if there is a `cause`."""
        if cause:
            now, text = self._now(), f"dropped a message on {topic}: {cause}"
            self.dropped += 1
            self.last_drop = (now, text)
            kind = topic + "".join(filter(str.isalpha, cause))[:20]
            if now - self._logged.get(kind, -math.inf) >= REMIND:
                self._logged[kind] = now
                self._logger(logging.WARNING, text)
        return bool(cause)

    def overdue(self, now: float) -> tuple[Halt, Halt] | None:
        """What is missing or too old: as something to wait for, and as a fault."""
        settings, route = self._vehicle.settings, self.route
        timeout, safety = settings.state.timeout, settings.safety
        if now - self.state_stamp > timeout:
            joints = ", ".join(self.sensors.missing)
            waiting = Halt(Reason.NO_STATE, joints and f"joint_states has no {joints}")
            return waiting, Halt(Reason.STALE_STATE, f"no valid state for {timeout:g} s")
        since, which = self._no_transform or (math.inf, "")
        if now - since > timeout:
            return Halt(Reason.AWAITING_TRANSFORM, which), Halt(Reason.NO_TRANSFORM, which)
        if self.needs_spline and _too_old(route.spline_stamp, now, safety.spline_timeout):
            stale = f"older than safety.spline_timeout, {safety.spline_timeout:g} s"
            return Halt(Reason.NO_SPLINE), Halt(Reason.STALE_SPLINE, stale)
        if safety.require_map and _too_old(route.map_stamp, now, safety.map_timeout):
            stale = f"older than safety.map_timeout, {safety.map_timeout:g} s"
            waiting = Halt(Reason.NO_MAP, "" if route.map_stamp is None else f"the last is {stale}")
            return waiting, Halt(Reason.STALE_MAP, stale)
        return None

    def _late(self, stamp: float, last: float, now: float) -> str:
        timeout = self._vehicle.settings.state.timeout
        return validation.check_stamp(stamp, last, now, timeout)


def _too_old(stamp: float | None, now: float, timeout: float) -> bool:
    return stamp is None or now - stamp > timeout
