"""Messages in: the bad ones dropped, the rest turned into an estimate and a route."""

import logging
import math
from typing import TypeVar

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
from mppi_ros.driver.timebase import Timebase
from mppi_ros.driver.vehicle import Vehicle

REMIND = 10.0  # s before the same kind of bad message is logged again

State = TypeVar("State", Odometry, JointStates)


class Inputs:
    """Fed by the control thread. The watchdog asks `overdue`."""

    def __init__(
        self,
        vehicle: Vehicle,
        controller: MppiController,
        forecaster: Forecaster,
        lookup: Lookup | None,
        time: Timebase,
        logger: Logger,
    ) -> None:
        self._vehicle, self._time, self._logger = vehicle, time, logger
        self.frames = Frames(lookup)
        self.sensors = Sensors(vehicle)
        self.estimator = Estimator(vehicle, forecaster)
        self.route = Route(vehicle.settings, controller, self.frames, self.drop, self._time.now)
        self.needs_spline = controller.needs_spline
        self._reads_map = controller.reads_map
        self.odometry: Odometry | None = None  # the newest, in the frame of the estimate
        self.dropped = 0
        self.last_drop = (-math.inf, "")  # its time and what was wrong
        self._motion = validation.MotionCheck()
        self._refusal = ""  # why the last state was not used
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

    def add_odometry(self, odometry: Odometry) -> str:
        """Returns how the pose jumped, or ""."""
        last, sensors = self.odometry, self.sensors
        if not sensors.use_odometry or sensors.joint_stamp == -math.inf:
            return ""  # an estimate with made-up joints would move servos there in a stop
        odometry, late = self._timed(odometry, last.stamp if last else -math.inf)
        self._refusal = late or validation.check_odometry(odometry)
        if self._refusal:
            self.drop("state", self._refusal)
            return ""
        if self._motion.is_repeat(odometry):  # no warning: many sources repeat between updates
            self._refusal = "its pose is frozen while its twist says that it moves"
            return ""
        self._time.heard(odometry.stamp)
        disagrees = self._motion.add(odometry, self._vehicle.settings.safety.max_jump)
        self.odometry = odometry = self.frames.add(odometry)
        same_frame = last is not None and last.frame == odometry.frame
        jump = self.estimator.update(odometry.stamp, sensors.measure(odometry), same_frame)
        if jump:
            self.frames.forget_the_past()
        return jump or disagrees

    def add_joints(self, joints: JointStates) -> None:
        """A model without odometry gets a new estimate once all its joints are there."""
        sensors, latest = self.sensors, self.estimator.latest
        if not sensors.listens_to(joints):
            return
        joints, late = self._timed(joints, sensors.last_stamp(joints))
        if self.drop("joint_states", late or validation.check_joints(joints, sensors.ranges)):
            return
        if sensors.add(joints) and not (sensors.use_odometry or sensors.missing):
            self._time.heard(joints.stamp)
            stamp = max(joints.stamp, latest.time) if latest else joints.stamp
            self.estimator.update(stamp, sensors.measure(None))

    def add_path(self, topic: str, path: Path) -> None:
        """The spline or a boundary."""
        if not self.drop(topic, validation.check_path(path)):
            self.route.add(topic, path._replace(stamp=self._ages_from(path.stamp)))

    def add_map(self, grid: Grid, stamp: float | None, frame: str) -> None:
        """For any thread. Many stacks publish a map that is not meant for the controller."""
        stamp = math.inf if stamp is None else self._ages_from(stamp)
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
            now, text = self._time.now(), f"dropped a message on {topic}: {cause}"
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
            refused = self._refusal and f"the last was refused: {self._refusal}"
            cause = f"joint_states has no {joints}" if joints else refused
            stale = "; ".join(filter(None, (f"no valid state for {timeout:g} s", cause)))
            return Halt(Reason.NO_STATE, cause), Halt(Reason.STALE_STATE, stale)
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

    def _timed(self, message: State, last: float) -> tuple[State, str]:
        """`message` stamped in the driver's time, and what is wrong with that stamp."""
        now, timeout = self._time.now(), self._vehicle.settings.state.timeout
        if offset := self._time.offset:
            message = message._replace(stamp=message.stamp + offset)
        return message, validation.check_stamp(message.stamp, last, now, timeout)

    def _ages_from(self, stamp: float) -> float:
        """For a path or map: its stamp in the driver's time, or its arrival if that is unusable."""
        now = self._time.now()
        return min(now, stamp + self._time.offset) if stamp else now


def _too_old(stamp: float | None, now: float, timeout: float) -> bool:
    return stamp is None or now - stamp > timeout
