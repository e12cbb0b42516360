"""Model predictive path integral control: from a state to an action."""

import logging
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mppi_ros.backends.choice import make_backend
from mppi_ros.core import layout, temperature
from mppi_ros.core.declarations import Actuator, Cost, Model
from mppi_ros.core.grid import Grid
from mppi_ros.core.inputs import Inputs
from mppi_ros.core.plan import Plan
from mppi_ros.core.problem import Problem, checked, labelled, limits_of
from mppi_ros.core.program import Program
from mppi_ros.core.replay import Rollouts, Snapshot, replay
from mppi_ros.core.scene import Scene
from mppi_ros.core.settings import Footprint, Limits, MppiSettings
from mppi_ros.core.spline import Spline
from mppi_ros.errors import InputError

Logger = Callable[[int, str], Any]  # a level of `logging`, and a message
Costs = Sequence[Cost] | Mapping[str, Cost]

SETTLING_SOLVES = 4  # at most, to find a temperature in the first call


class Status(NamedTuple):
    """How the last call went."""

    valid: bool  # False if no sample had a finite cost, so that the plan stayed as it was
    effective_samples: float  # at the first step
    temperature: float
    progress: float  # m along the spline
    offset: float  # m to its left
    calls: int
    diverged: int  # rollouts so far that MuJoCo gave up on


class MppiController:
    """Plans for `model` so as to keep the sum of `costs` low. Compiles when it is made.

    `actuators` replaces, by action name, the limits and noise that the model declares. Every
    method that touches shared data holds `mutex`, so any thread may call any of them.
    """

    def __init__(
        self,
        model: Model,
        costs: Costs,
        *,
        backend: str = "auto",
        settings: MppiSettings = MppiSettings(),
        actuators: Mapping[str, Actuator] | None = None,
        limits: Limits = Limits(),
        footprint: Footprint = Footprint(),
        mutex: AbstractContextManager[Any] | None = None,
        logger: Logger | None = None,
    ) -> None:
        self.mutex = mutex or threading.Lock()
        self.log = logger or logging.getLogger("mppi_ros").log
        self.settings = checked("mppi", settings)
        named = labelled(costs)
        self.labels = tuple(named)
        problem = Problem(
            checked("model", model),
            tuple(named.values()),
            limits_of(model, actuators or {}),
            checked("limits", limits),
            checked("footprint", footprint),
            settings.dt,
        )
        program = Program(problem)
        self.State, self.Action = program.state, program.action
        self.needs_spline = "spline" in program.tables
        self._backend = make_backend(backend, program, problem, settings, self.log)
        self.backend: str = self._backend.name
        self._inputs = Inputs(program.shape, self._backend.inputs)
        self._inputs.set_sampling(settings, problem.actuators)
        self._scene = Scene(program, problem, self._backend, self._inputs)
        neutral = [self.Action._field_defaults.get(name, 0.0) for name in self.Action._fields]
        self._plan = Plan(settings.steps, settings.dt, problem.actuators, neutral)
        self._shape, self._calls, self._valid = program.shape, 0, True
        self._temperature: float | None = None

    def generate_action(self, state: Sequence[float], time: float) -> Any:
        """The model's `Action` to apply from `time` (s) on, when the vehicle is in `state`."""
        if not math.isfinite(time):
            raise InputError(f"the time is not finite: {time}")
        with self.mutex:
            plan, inputs, settings = self._plan, self._inputs, self.settings
            self._scene.observe(state)
            elapsed = plan.warm_start(time)
            inputs.nominal[:], inputs.previous[:] = plan.nominal, plan.sent
            inputs.header[layout.FIRST_DT] = plan.first_dt
            inputs.set_call(settings.seed, self._calls)
            self._calls += 1

            sums = (
                self._solve()
                if settings.effective_samples
                else self._solve_at(settings.temperature)
            )

            valid = sums.item(0) > 0.5 * layout.NO_WEIGHT
            if self._valid and not valid:
                self.log(logging.WARNING, "no sample has a finite state and cost; keeping the plan")
            self._valid = valid
            return self.Action._make(plan.output(sums, valid, elapsed, settings.momentum))

    def _solve_at(self, at: float) -> Any:
        """Stages 1 to 5, of `stages.py`. Returns the weighted sums of each step."""
        self._inputs.header[layout.INVERSE_TEMPERATURE] = 1.0 / at
        return self._backend.solve()

    def _solve(self) -> Any:
        """Solves at the steered temperature. The first call repeats itself to find one."""
        if self._temperature is None:
            guess = temperature.steer(1.0, self._solve_at(1.0), self.settings, first=True)
            for _ in range(SETTLING_SOLVES):
                guess, last = temperature.steer(guess, self._solve_at(guess), self.settings), guess
                if 0.7 < guess / last < 1.4:
                    break
            self._temperature = guess
        sums = self._solve_at(self._temperature)
        self._temperature = temperature.steer(self._temperature, sums, self.settings)
        return sums

    def set_spline(self, spline: Spline | ArrayLike) -> None:
        """Follows a `Spline`, or one through points [n, 2], from the next call on."""
        spline = spline if isinstance(spline, Spline) else Spline(spline)
        limits = self.problem.limits
        table = spline.table(limits)
        with self.mutex:
            self._scene.set_spline(spline, table if limits is self.problem.limits else None)

    def set_map(self, grid: Grid) -> None:
        """Lets the costs see a map from the next call on."""
        with self.mutex:
            self._scene.set_grid(grid)

    def update(
        self,
        *,
        model: Model | None = None,
        costs: Costs | None = None,
        settings: MppiSettings | None = None,
        actuators: Mapping[str, Actuator] | None = None,
        limits: Limits | None = None,
        footprint: Footprint | None = None,
    ) -> None:
        """Changes float values, with no reset or compile. A refused change changes nothing."""
        parts = {"model": model, "limits": limits, "footprint": footprint}
        changes = {name: checked(name, part) for name, part in parts.items() if part is not None}
        if costs is not None:
            changes["costs"] = tuple(labelled(costs).values())
        if actuators is not None:
            current = dict(zip(self.Action._fields, self.problem.actuators, strict=True))
            changes["actuators"] = limits_of(self.problem.model, current | dict(actuators))
        if settings is not None:
            checked("mppi", settings, running=self.settings).mixing(len(self.Action._fields))
        with self.mutex:
            self._scene.change(**changes)
            if settings is not None or actuators is not None:
                self.settings = settings or self.settings
                self._inputs.set_sampling(self.settings, self.problem.actuators)
                self._plan.limit(self.problem.actuators)

    def reset(self, action: Sequence[float] | None = None) -> None:
        """Forgets the plan and the place on the spline. `action` is what the vehicle does now."""
        with self.mutex:
            self._plan.reset(None if action is None else self._finite(action))
            self._scene.progress, self._temperature = None, None

    def assume_sent(self, action: Sequence[float]) -> None:
        """Says that `action` was sent in place of the last one returned."""
        with self.mutex:
            self._plan.sent[:] = self._finite(action)

    def replay(self, samples: int = 0) -> Rollouts:
        """The plan and the first `samples` of the last call.

        Holds the mutex only to copy that call's inputs, and never uses the GPU.
        """
        with self.mutex:
            if not self._calls:
                raise InputError("nothing to replay before the first generate_action")
            snapshot = Snapshot(
                self._plan.time or 0.0,
                Inputs(self._shape, self._inputs.buffer.copy()),
                self._plan.nominal.copy(),
                self._scene.origin,
                self._backend.tables,
                self._backend.sums.item(-layout.EXTRA_STEPS, layout.PEAK),
            )
        return replay(self._backend, snapshot, min(samples, self.settings.samples), self.labels)

    def close(self) -> None:
        """Frees the backend's threads or GPU memory now rather than on collection."""
        with self.mutex:
            self._backend.close()

    @property
    def status(self) -> Status:
        """How the last call went. Read it in the thread that made the call."""
        inverse = self._inputs.header[layout.INVERSE_TEMPERATURE]
        effective = (
            temperature.effective_samples(self._backend.sums[0].tolist()) if inverse else 0.0
        )
        scene, used = self._scene, 1.0 / inverse if inverse else 0.0
        return Status(
            self._valid,
            effective,
            used,
            scene.progress or 0.0,
            scene.offset,
            self._calls,
            self._backend.diverged,
        )

    @property
    def problem(self) -> Problem:
        """The model, costs, actuators, limits and footprint in use."""
        return self._scene.problem

    @property
    def spline(self) -> Spline | None:
        """The spline in use."""
        return self._scene.spline

    def _finite(self, action: Sequence[float]) -> Sequence[float]:
        if len(action) != len(self.Action._fields) or not np.isfinite(action).all():
            raise InputError(f"expected finite {', '.join(self.Action._fields)}, not {action}")
        return action
