"""The control cycle: project the state, plan, publish, then check the plan and learn from it."""

import math
import time
from collections import deque
from typing import Any

from mppi_ros.core.controller import MppiController
from mppi_ros.core.spline import Spline
from mppi_ros.driver.arming import Halt
from mppi_ros.driver.estimator import Estimate, Forecaster
from mppi_ros.driver.hindsight import Hindsight
from mppi_ros.driver.inputs import Inputs
from mppi_ros.driver.plan import Plan
from mppi_ros.driver.status import Reason
from mppi_ros.driver.supervisor import Supervisor
from mppi_ros.driver.timebase import Timebase
from mppi_ros.driver.validation import MOVING
from mppi_ros.driver.vehicle import Vehicle
from mppi_ros.settings import build

LATENCY_GAIN = 0.1  # of each solve in the running mean of the time to publication
WARM_UP, WARM_UP_TIME = 12, 0.25  # most solves for a first plan at rest; share of control.deadline
GIVE_UP = 1.0  # s of being blocked, with no map, until that is a fault


class Pilot:
    """Runs in the control thread. It is the only caller of the solver."""

    def __init__(
        self,
        controller: MppiController,
        inputs: Inputs,
        supervisor: Supervisor,
        forecaster: Forecaster,
        timebase: Timebase,
    ) -> None:
        self._controller, self._inputs, self._now = controller, inputs, timebase.now
        self._supervisor, self._forecaster = supervisor, forecaster
        self._vehicle = supervisor.outlet.vehicle
        self.hindsight = Hindsight(supervisor.outlet)
        self.forget = False  # set from any thread: start afresh at the next step
        self.solve_time, self.solver_status = 0.0, controller.status
        self._times: deque[float] = deque(maxlen=50)  # of the last plans
        self._due = -math.inf
        self._latency = 0.0  # s from the start of a step to its command
        self._used: Estimate | None = None  # by the last plan
        self._unreviewed: tuple[list[float], float] | None = None  # its action and speed
        self._returned: list[float] | None = None  # by the solver; None if its plan is void
        self._in_danger_since = self._blocked_since = math.inf
        self.retune(self._vehicle)

    def rate(self, now: float) -> float:
        """Plans a second, lately."""
        times = list(self._times)
        if len(times) < 2 or now - times[-1] > self._vehicle.settings.state.timeout:
            return 0.0
        return (len(times) - 1) / max(times[-1] - times[0], 1e-9)

    def retune(self, vehicle: Vehicle) -> None:
        """Takes new settings, and keeps the plan and what has been learnt."""
        build.retune(self._controller, vehicle.planned_settings)
        with self._supervisor.lock:
            self._vehicle = self._supervisor.outlet.vehicle = vehicle
        self.hindsight.corrections.retune(vehicle)
        self._use_hindsight()

    def step(self) -> bool:
        """Everything between a state and its command."""
        supervisor, estimate = self._supervisor, self._inputs.estimator.latest
        if estimate is None or estimate is self._used:
            return False
        now = self._now()
        if now < self._due or not self._ready(now):
            return False
        supervisor.busy_since = now
        state, speed = self._forecaster.project(estimate, now + self._latency)
        action = self._solve(estimate, state, now + self._latency + self._forecaster.delay)
        action = self._vehicle.leashed(action, self._inputs.odometry)
        supervisor.drive(action, speed)
        supervisor.busy_since = math.inf

        self._used, self._unreviewed = estimate, (action, speed)
        self._latency += LATENCY_GAIN * (min(self._now() - now, 0.1) - self._latency)
        # A state that comes a little early is not skipped, and the mean rate still holds.
        period = 1.0 / self._vehicle.settings.control.max_rate
        self._due = max(self._due + period, now + 0.5 * period)
        self._times.append(now)
        return True

    def review(self) -> None:
        """Checks the plan that `step` made, starts driving on a good one, and learns."""
        supervisor, estimate = self._supervisor, self._used
        unreviewed, self._unreviewed = self._unreviewed, None
        if unreviewed is None or estimate is None:
            return
        now = supervisor.busy_since = self._now()
        plan = Plan(self._controller, self._vehicle, estimate.epoch)
        self.solver_status = plan.status
        halt = self._judge(plan, now)
        blocked = halt is not None and halt.reason is Reason.BLOCKED
        self._blocked_since = min(self._blocked_since, now) if blocked else math.inf
        if halt is not None:
            self._halt(halt, now)
        elif supervisor.arming.halt is not None:
            if self._controller.spline is plan.spline:  # else the action is for the last leg
                supervisor.drive(*unreviewed, resume=True)
        elif self.hindsight.add(estimate, self._inputs.estimator.measured):
            self._use_hindsight()
        self._inputs.refresh(now)
        supervisor.busy_since = math.inf

    def _ready(self, now: float) -> bool:
        """Whether to plan. A paused vehicle does, to find out when it can go on."""
        supervisor, inputs = self._supervisor, self._inputs
        if self.forget:
            self.forget, self._returned = False, None
            inputs.route.journey.reset()
            self.hindsight.forget()
            self._use_hindsight()
        if supervisor.arming.halt is not None or not inputs.in_planning_frame:
            inputs.refresh(now)
            self.hindsight.interrupt()
        moves = self._vehicle.settings.limits.max_speed > 0.0
        if moves and not (supervisor.arming.latched or inputs.overdue(now)):
            return inputs.in_planning_frame
        self._returned = None
        supervisor.watch()
        return False

    def _solve(self, estimate: Estimate, state: Any, effective: float) -> list[float]:
        controller, vehicle = self._controller, self._vehicle
        sent = self._supervisor.outlet.intended
        if self._supervisor.outlet.unknown:  # servos set off from where they are
            sent = list(vehicle.settings.model.stop(vehicle.state_type(*state.tolist())))
        solves = 1
        if self._returned is None or self._used is None or self._used.epoch != estimate.epoch:
            stands = "speed" in vehicle.state_index and abs(vehicle.ground_speed(state)) < MOVING
            controller.reset(_first_guess(vehicle, stands, sent))
            solves = WARM_UP if stands else 1  # a plan takes about that many to find its way
            self._returned, self._in_danger_since, self._blocked_since = None, math.inf, math.inf
        if sent != self._returned:
            controller.assume_sent(sent)
        until = self._supervisor.busy_since + WARM_UP_TIME * vehicle.settings.control.deadline
        for left in reversed(range(solves)):
            started = time.perf_counter()
            action = controller.generate_action(vehicle.state_type(*state.tolist()), effective)
            self.solve_time = time.perf_counter() - started
            if left and self._now() > until:
                break
        self._returned = list(action)
        if not math.isfinite(sum(action)):
            raise ArithmeticError(f"the solver returned {action}")
        return self._returned

    def _judge(self, plan: Plan, now: float) -> Halt | None:
        """Why the vehicle must not drive on after this plan. A good plan is kept for the stop."""
        supervisor, route = self._supervisor, self._inputs.route
        distance = plan.out_of_reach()
        if distance:
            return Halt(Reason.OUT_OF_REACH, f"it is {distance:.1f} m away")
        # A violation far ahead has time to go away, as it does all the time at the limit. But a
        # vehicle that has stopped for one would creep up to it, so only a clean plan sets it off.
        driving = supervisor.arming.halt is None
        danger = plan.violation(plan.stopping_distance(supervisor.grip) if driving else math.inf)
        if not danger:
            supervisor.plan, self._in_danger_since = plan, math.inf
        self._in_danger_since = min(self._in_danger_since, now if danger else math.inf)
        # Track limits keep a margin, so a plan may graze them for a moment. Obstacles are real.
        lenient = driving and route.map_stamp is None
        patience = self._vehicle.settings.safety.patience if lenient else 0.0
        if now - self._in_danger_since >= patience:
            return Halt(Reason.BLOCKED, danger)
        verdict = route.journey.review(plan)
        if isinstance(verdict, Spline):
            self._controller.set_spline(verdict)
            return None
        return verdict

    def _halt(self, halt: Halt, now: float) -> None:
        """Obstacles on a map can go away, so there the vehicle waits. A track does not change."""
        supervisor = self._supervisor
        stuck = supervisor.standing and now - self._blocked_since > GIVE_UP
        if halt.reason is Reason.BLOCKED and stuck and self._inputs.route.map_stamp is None:
            halt = Halt(Reason.NO_PLAN, halt.detail)
        (supervisor.latch if halt.reason.is_fault else supervisor.pause)(halt)

    def _use_hindsight(self) -> None:
        """Gives the solver and both forecasters the corrected model, the delay and the error."""
        corrections, supervisor = self.hindsight.corrections, self._supervisor
        model, likeliest = corrections.model(), corrections.likeliest_model()
        if model != self._controller.problem.model:
            self._controller.update(model=model)
        if tuple((costs := self.hindsight.costs()).values()) != self._controller.problem.costs:
            self._controller.update(costs=costs)
        with supervisor.lock:
            supervisor.grip = getattr(model, "grip", 1.0)
            for forecaster, own in ((self._forecaster, model), (supervisor.forecaster, likeliest)):
                forecaster.extra_delay = corrections.extra_delay
                if own != forecaster.predictor.model:
                    forecaster.predictor.model = own


def _first_guess(vehicle: Vehicle, stands: bool, sent: list[float]) -> list[float]:
    """The action that a new plan holds: the last one, less what a stop leaves behind.

    With the brakes on, or standing at full lock, no sample nearby would find a way to go.
    """
    roles = ("acceleration", "steering") if stands else ("acceleration",)
    released = [vehicle.roles.get(role) for role in roles]
    return [0.0 if index in released else value for index, value in enumerate(sent)]
