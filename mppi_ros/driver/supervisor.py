"""The one way out for commands: it decides, under its own lock, between the plan and the stop.

Nothing here calls the controller, so the watchdog works while the solver or the display is stuck,
and a plan that arrives after a stop has begun is never sent.
"""

import math
import threading
from collections.abc import Callable, Sequence

from mppi_ros.core.controller import Logger
from mppi_ros.driver.arming import Arming, Halt
from mppi_ros.driver.estimator import Forecaster
from mppi_ros.driver.inputs import Inputs
from mppi_ros.driver.outlet import Outlet
from mppi_ros.driver.plan import Plan
from mppi_ros.driver.status import Reason
from mppi_ros.driver.stop import Stop

CLOCK_JITTER = 0.02  # s that a clock may step back without that being a jump


class Supervisor:
    """Every method may be called from any thread."""

    def __init__(
        self,
        outlet: Outlet,
        clock: Callable[[], float],
        logger: Logger,
        inputs: Callable[[], Inputs],
    ) -> None:
        self.outlet, self._clock, self._logger, self._inputs = outlet, clock, logger, inputs
        self.lock = threading.RLock()
        self.arming = Arming(outlet.vehicle.settings.start_enabled)
        self.forecaster = Forecaster(outlet)
        self.plan: Plan | None = None  # the last good one
        self.grip = 1.0
        self.busy_since = math.inf  # when the control thread called the solver
        self.has_driven = False  # until then, missing inputs are no fault
        self.offset = 0.0  # s: the driver's time, which never runs back, less the clock's
        self._time = self._enabled = self._last_plan = -math.inf
        self._interval = 0.0  # s between the last two plans that were sent
        self._stop: Stop | None = None

    @property
    def standing(self) -> bool:
        """Whether a stop has ended and holds still."""
        stop = self._stop
        return stop is not None and stop.standing

    def now(self) -> float:
        """The driver's time."""
        with self.lock:
            back = self._time - (self._clock() + self.offset)
            if back > CLOCK_JITTER:
                self.offset += back
                self.fault(Halt(Reason.TIME_JUMP, f"by {back:.2f} s"))
            elif not back >= 0.0:
                self._time = self._clock() + self.offset
            return self._time

    def fault(self, halt: Halt) -> None:
        """Latches, unless the vehicle is still waiting to drive for the first time."""
        with self.lock:
            if self.has_driven:
                self.arming.latch(halt)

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
                self._enabled = self.now()
                self.arming.arm()
        return True, "enabled"

    def drive(self, action: Sequence[float], speed: float, resume: bool = False) -> None:
        """Sends a planned action, unless a stop has come first."""
        with self.lock:
            now = self.now()
            self._check_deadline(now)
            if self.arming.latched or (self.arming.paused and not resume):
                return
            if resume:
                if self._inputs().overdue(now):
                    return
                self.arming.pause(None)
                self._stop, self.has_driven = None, True
            self.outlet.drive(now, now - self.offset, action, speed)
            self._interval, self._last_plan = 0.0 if resume else now - self._last_plan, now

    def watch(self) -> None:
        """Looks for timeouts, and sends the stop if the vehicle is not to drive."""
        with self.lock:
            now = self.now()
            self._check_deadline(now)
            self._check_inputs(now)
            begins = self.arming.halt is not None and self._stop is None
            if begins:
                self._stop = Stop(self.outlet, self.forecaster, self.plan)
            period = 0.9 / self.outlet.vehicle.settings.control.max_rate
            if begins or now - self.outlet.time >= min(period, 0.045):
                self._send_without_solver(now)
        self.tell()

    def leave(self) -> None:
        """A vehicle may hold the last command for ever, so that must not be one of a ramp."""
        with self.lock:
            if self._stop is not None and not self._stop.standing:
                now = self.now()
                self._stop.cut_short(now, now - self.offset, self.grip)

    def tell(self) -> None:
        """Logs what has changed. Call it without the lock: a log can block."""
        while self.arming.news:
            with self.lock:
                news, self.arming.news = self.arming.news, []
            for level, message in news:
                self._logger(level, message)

    def _send_without_solver(self, now: float) -> None:
        """The stop; or the rest of the last plan, while plans are further apart than a step."""
        estimate, plan, vehicle = self._inputs().estimator.latest, self.plan, self.outlet.vehicle
        if self._stop is not None:
            try:
                self._stop.send(now, now - self.offset, estimate, self.grip)
            except (ArithmeticError, ValueError) as error:  # a plain stop is better than none
                self.arming.latch(Halt(Reason.SOLVER_ERROR, f"in the stop: {error}"))
                self._stop = Stop(self.outlet, self.forecaster, None)
            return
        settings = vehicle.settings
        late = 1.25 * max(settings.mppi.dt, 1.0 / settings.control.max_rate, 0.03)
        if plan and estimate and max(self._interval, now - self._last_plan) > late:
            _, speed = self.forecaster.project(estimate, now)
            action = plan.actions[plan.step_at(now + self.forecaster.delay)].tolist()
            action = vehicle.leashed(action, self._inputs().odometry)
            self.outlet.drive(now, now - self.offset, action, speed)

    def _check_deadline(self, now: float) -> None:
        deadline = self.outlet.vehicle.settings.control.deadline
        if now - self.busy_since > deadline:
            detail = f"the solver took more than control.deadline, {deadline:g} s"
            self.fault(Halt(Reason.MISSED_DEADLINE, detail))

    def _check_inputs(self, now: float) -> None:
        settings = self.outlet.vehicle.settings
        overdue = None if self.arming.latched else self._inputs().overdue(now)
        if overdue is not None:
            waiting, fault = overdue
            if now - self._enabled > 2.0 * settings.state.timeout:
                self.fault(fault)
            self.arming.pause(waiting)
        elif settings.limits.max_speed == 0.0:
            self.arming.pause(Halt(Reason.ZERO_SPEED))
