"""Between messages and the controller. The node and `mppi sim` use it alike.

One control thread passes messages on and calls `step`, `review` and `retune`. `watch`, `enable`,
`stop`, `shutdown`, `reset`, `on_map` and `status` are for any thread and never wait for the solver.
"""

import logging
import math
from collections.abc import Callable
from typing import Any, Literal

from mppi_ros.core.controller import Logger, MppiController
from mppi_ros.core.grid import Grid
from mppi_ros.core.spline import Spline
from mppi_ros.driver.arming import Halt
from mppi_ros.driver.estimator import Forecaster
from mppi_ros.driver.frames import Lookup
from mppi_ros.driver.inputs import Inputs
from mppi_ros.driver.messages import Command, JointStates, Odometry, Path
from mppi_ros.driver.outlet import Outlet
from mppi_ros.driver.pilot import Pilot
from mppi_ros.driver.status import Reason, Status
from mppi_ros.driver.supervisor import Supervisor
from mppi_ros.driver.timebase import Timebase
from mppi_ros.driver.vehicle import Vehicle, make_predictor
from mppi_ros.settings.schema import Settings

RECENT = 2.0  # s that diagnostics mention a dropped message


class Driver:
    """Commands leave only through `publish`. `clock` is that of the messages' stamps."""

    def __init__(
        self,
        settings: Settings,
        controller: MppiController,
        publish: Callable[[Command], None],
        clock: Callable[[], float],
        lookup: Lookup | None = None,
        logger: Logger | None = None,
    ) -> None:
        logger = logger or logging.getLogger("mppi_ros").log
        self._controller = controller
        self._probe = make_predictor(settings.model)
        vehicle = Vehicle(settings, self._probe)
        self._time = time = Timebase(clock)
        outlet = Outlet(vehicle, publish, time.stamp)
        forecaster = Forecaster(outlet)
        self._inputs = Inputs(vehicle, controller, forecaster, lookup, time, logger)
        self._supervisor = Supervisor(outlet, self._inputs, time, logger)
        self._pilot = Pilot(controller, self._inputs, self._supervisor, forecaster, time)

    def on_odometry(self, odometry: Odometry) -> None:
        """`state`"""
        self._guarded(self._take_odometry, odometry)

    def on_joint_states(self, joints: JointStates) -> None:
        """`joint_states`"""
        self._guarded(self._inputs.add_joints, joints)

    def on_path(self, path: Path) -> None:
        """`spline`"""
        self._guarded(self._inputs.add_path, "spline", path)

    def on_boundary(self, side: Literal["left", "right"], path: Path) -> None:
        """`left_boundary` or `right_boundary`"""
        self._guarded(self._inputs.add_path, f"{side}_boundary", path)

    def on_map(self, grid: Grid, stamp: float | None, frame: str = "") -> None:
        """`map`. With no `stamp` it never ages."""
        self._inputs.add_map(grid, stamp, frame)

    def set_spline(self, spline: Spline, frame: str = "") -> None:
        """A track from a file, which never ages."""
        self._inputs.route.set_spline(spline, frame)

    def drop(self, topic: str, cause: str) -> None:
        """Counts and logs a message that could not be converted."""
        self._inputs.drop(topic, cause)

    def step(self) -> bool:
        """Plans and publishes, if there is a new state and `control.max_rate` allows."""
        return bool(self._guarded(self._pilot.step))

    def review(self) -> None:
        """Call after `step`: all the work that need not delay the command."""
        self._guarded(self._pilot.review)
        self._supervisor.tell()

    def watch(self) -> None:
        """The watchdog: call it every 10 to 20 ms. It publishes the stop."""
        self._supervisor.watch()

    def enable(self, enabled: bool) -> tuple[bool, str]:
        """Arms or disarms. Returns whether that was done, and a message."""
        if enabled:
            return self._supervisor.enable()
        self.stop(Reason.DISARMED, "~/enable was set to false")
        return True, "disabled"

    def stop(self, reason: Reason, detail: str = "") -> None:
        """Stops, and holds until enabled again."""
        self._supervisor.latch(Halt(reason, detail))

    def shutdown(self) -> None:
        """Stops for good. Keep calling `watch` until `standing`."""
        self.stop(Reason.SHUTDOWN)

    def close(self) -> None:
        """Call last. If the stop has not ended, as on a paused clock, this publishes its end."""
        self.shutdown()
        self._supervisor.leave()

    def reset(self) -> None:
        """Stops and disarms, and forgets the fault, the plan, the laps and what was learnt."""
        self._supervisor.reset()
        self._pilot.forget = True

    def retune(self, settings: Settings) -> None:
        """Takes live changes. On an `InputError` nothing has changed."""
        self._probe.model = settings.model
        vehicle = Vehicle(settings, self._probe)
        self._pilot.retune(vehicle)
        self._inputs.retune(vehicle)

    @property
    def reason(self) -> Reason | None:
        """Why the vehicle does not drive; None while it does."""
        halt = self._supervisor.arming.halt
        return halt.reason if halt else None

    @property
    def standing(self) -> bool:
        """Whether a stop has ended and holds still."""
        return self._supervisor.standing

    @property
    def frame(self) -> str:
        """The frame of the controller's spline and plans, and of `state`."""
        return self._inputs.frames.name(self._inputs.frames.planning)

    @property
    def state(self) -> Any:
        """The newest estimate, as the model's state; None before the first."""
        latest = self._inputs.estimator.latest
        return latest and self._supervisor.outlet.vehicle.state_type(*latest.state.tolist())

    def status(self) -> Status:
        """The figures for diagnostics."""
        supervisor, inputs, pilot = self._supervisor, self._inputs, self._pilot
        now, halt, plan = self._time.now(), supervisor.arming.halt, supervisor.plan
        dropped_at, dropped = inputs.last_drop
        recent = dropped if now - dropped_at < RECENT else ""
        notes = (pilot.hindsight.warning, inputs.route.journey.warning, recent)
        warnings = tuple(filter(None, notes))
        return Status(
            armed=supervisor.arming.latched is None,
            reason=halt.reason if halt else None,
            message=str(halt or "driving"),
            level=max(
                halt.reason.level if halt else 0, logging.WARNING if warnings else logging.INFO
            ),
            warnings=warnings,
            standing=supervisor.standing,
            backend=self._controller.backend,
            rate=pilot.rate(now),
            solve_time=pilot.solve_time,
            state_age=now - inputs.state_stamp,
            progress=plan.progress if plan else 0.0,
            laps=inputs.route.journey.laps,
            grip=supervisor.grip,
            extra_delay=pilot.hindsight.corrections.extra_delay,
            learnt=pilot.hindsight.corrections.learnt,
            effective_samples=pilot.solver_status.effective_samples,
            diverged_rollouts=pilot.solver_status.diverged,
            prediction_error=pilot.hindsight.error
            if supervisor.outlet.vehicle.planar
            else math.nan,
            dropped=inputs.dropped,
            cost_shares=plan.cost_shares() if plan else {},
        )

    def _take_odometry(self, odometry: Odometry) -> None:
        jump = self._inputs.add_odometry(odometry)
        if jump:
            self._supervisor.fault(Halt(Reason.POSE_JUMP, jump))

    def _guarded(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Whatever fails in the solver or in a user's model stops the vehicle, not the node."""
        try:
            return work(*arguments)
        except Exception as error:
            self._supervisor.busy_since = math.inf
            self._supervisor.latch(Halt.of(error))
            return None
