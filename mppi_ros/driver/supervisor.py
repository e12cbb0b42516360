"""The one way out for commands: it decides, under its own lock, between the plan and the stop.

Nothing here calls the controller, so the watchdog works while the solver or the display is stuck,
and a plan that arrives after a stop has begun is never sent.
"""

import math
import threading
from collections.abc import Sequence

from mppi_ros.core.controller import Logger
from mppi_ros.driver.arming import Arming, Halt
from mppi_ros.driver.estimator import Forecaster
from mppi_ros.driver.inputs import Inputs
from mppi_ros.driver.outlet import Outlet
from mppi_ros.driver.plan import Plan
from mppi_ros.driver.status import Reason
from mppi_ros.driver.stop import Stop
from mppi_ros.driver.timebase import Timebase

LONGEST_SILENCE = 0.045  # s between the watchdog's commands, whatever control.max_rate
OVERDUE = 2.5  # of the last interval between plans: the next is missing, and a stop may follow


class Supervisor:
    """Every method may be called from any thread."""

    def __init__(self, outlet: Outlet, inputs: Inputs, time: Timebase, logger: Logger) -> None:
        self.outlet, self._inputs, self._time, self._logger = outlet, inputs, time, logger
        self.lock = threading.RLock()
        self.arming = Arming(outlet.vehicle.settings.start_enabled)
        self.forecaster = Forecaster(outlet)
        self.plan: Plan | None = None  # the last good one
        self.grip = 1.0
        self.busy_since = math.inf  # when the control thread called the solver
        self._has_driven = False  # until then, missing inputs are no fault
        self._grace_ends = -math.inf  # nor are they just after enabling, until it drives
        self._last_plan = -math.inf  # when one was sent
        self._interval = 0.0  # s between the last two
        self._stop: Stop | None = None

    @property
    def standing(self) -> bool:
        """Whether a stop has ended and holds still."""
        stop = self._stop
        return stop is not None and stop.standing

    def fault(self, halt: Halt) -> None:
        """Stops until enabled, unless the vehicle is still waiting to drive for the first time."""
        with self.lock:
            self._now()  # a jump of the clock comes first: it explains the rest
            self._fault(halt)
        self.watch()

    def latch(self, halt: Halt) -> None:
        """Stops until enabled."""
        with self.lock:
            self.arming.latch(halt)
        self.watch()

    def pause(self, halt: Halt) -> None:
        """Stops until the next plan that is sent with `resume`."""
        with self.lock:
            self.arming.pause(halt)
        self.watch()

    def enable(self) -> tuple[bool, str]:
        """Opens the latch. A fault whose cause remains closes it again."""
        with self.lock:
            latched = self.arming.latched
            if latched is not None and latched.reason is Reason.SHUTDOWN:
                return False, str(latched)
            if latched is not None:
                self._grace_ends = self._now() + 2.0 * self.outlet.vehicle.settings.state.timeout
                self.arming.arm()
        return True, "enabled"

    def reset(self) -> None:
        """Stops, forgets the fault, and waits for inputs as at the start."""
        with self.lock:
            self.arming.clear_fault()
            self._has_driven = False
        self.watch()

    def drive(self, action: Sequence[float], speed: float, resume: bool = False) -> None:
        """Sends a planned action, unless a stop has come first."""
        with self.lock:
            now = self._now()
            if self.arming.latched or (self.arming.paused and not resume):
                return
            if resume:
                if self._inputs.overdue(now):
                    return
                self.arming.pause(None)
                self._stop, self._has_driven, self._grace_ends = None, True, -math.inf
            self.outlet.drive(now, action, speed)
            self._interval, self._last_plan = 0.0 if resume else now - self._last_plan, now

    def watch(self) -> None:
        """Looks for timeouts, and sends the stop if the vehicle is not to drive."""
        with self.lock:
            now = self._now()
            self._check_inputs(now)
            period = min(0.9 / self.outlet.vehicle.settings.control.max_rate, LONGEST_SILENCE)
            due = now - self.outlet.time >= period
            if due and self.arming.halt is None:
                self._bridge(now)
            if self.arming.halt is not None and self._stop is None:
                self._stop, due = Stop(self.outlet, self.forecaster, self.plan), True
            if due and self._stop is not None:
                error = self._stop.send(now, self._inputs.estimator.latest, self.grip)
                if error is not None:
                    self.arming.latch(Halt.of(error))
        self.tell()

    def leave(self) -> None:
        """A vehicle may hold the last command for ever, so that must not be one of a ramp."""
        with self.lock:
            if self._stop is not None and not self._stop.standing:
                self._stop.cut_short(self._now(), self.grip)

    def tell(self) -> None:
        """Logs what has changed. Call it without the lock: a log can block."""
        while self.arming.news:
            with self.lock:
                news, self.arming.news = self.arming.news, []
            for level, message in news:
                self._logger(level, message)

    def _now(self) -> float:
        """The time, after latching the faults that it shows."""
        now, deadline = self._time.now(), self.outlet.vehicle.settings.control.deadline
        if jump := self._time.take_jump():
            self._fault(Halt(Reason.TIME_JUMP, f"by {jump:.2f} s"))
        if now - self.busy_since > deadline:
            detail = f"the solver took more than control.deadline, {deadline:g} s"
            self._fault(Halt(Reason.MISSED_DEADLINE, detail))
        return now

    def _fault(self, halt: Halt) -> None:
        if self._has_driven:
            self.arming.latch(halt)

    def _bridge(self, now: float) -> None:
        """Sends the rest of the last plan, while plans are further apart than a step.

        Once a plan is overdue a car coasts, so that a stop begins slower and with grip to spare.
        """
        estimate, plan, vehicle = self._inputs.estimator.latest, self.plan, self.outlet.vehicle
        settings = vehicle.settings
        late = 1.25 * max(settings.mppi.dt, 1.0 / settings.control.max_rate, 0.03)
        if not (plan and estimate and max(self._interval, now - self._last_plan) > late):
            return
        try:
            _, speed = self.forecaster.project(estimate, now)
        except Exception as error:  # a model's own predictor must not end the watchdog
            self.arming.latch(Halt.of(error))
            return
        action = plan.actions[plan.step_at(now + self.forecaster.delay)].tolist()
        if now - self._last_plan > max(OVERDUE * self._interval, late):
            action = vehicle.throttled(action, speed, 0.0)
        self.outlet.drive(now, vehicle.leashed(action, self._inputs.odometry), speed)

    def _check_inputs(self, now: float) -> None:
        overdue = None if self.arming.latched else self._inputs.overdue(now)
        if overdue is not None:
            waiting, fault = overdue
            if now > self._grace_ends:
                self._fault(fault)
            self.arming.pause(waiting)
        elif self.outlet.vehicle.settings.limits.max_speed == 0.0:
            self.arming.pause(Halt(Reason.ZERO_SPEED))
