"""Model predictive path integral control: from a state to an action."""

import logging
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from struct import Struct
from struct import error as StructError
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mppi_ros.backends.choice import make_backend
from mppi_ros.core import call, layout
from mppi_ros.core.declarations import Actuator, Cost, Model
from mppi_ros.core.grid import Grid
from mppi_ros.core.inputs import Inputs
from mppi_ros.core.memory import new_memory
from mppi_ros.core.plan import HIGH, LOW, SENT, SLACK
from mppi_ros.core.problem import Problem, attainable, checked, labelled, limits_of
from mppi_ros.core.program import Program
from mppi_ros.core.replay import Rollouts, Snapshot, replay
from mppi_ros.core.scene import Scene
from mppi_ros.core.settings import Footprint, Limits, MppiSettings
from mppi_ros.core.spline import Spline
from mppi_ros.core.temperature import effective_samples, steer_temperature
from mppi_ros.errors import InputError

Logger = Callable[[int, str], Any]  # a level of `logging`, and a message
Costs = Sequence[Cost] | Mapping[str, Cost]

SETTLING_SOLVES = 5  # at most, to find a temperature in the first call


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
        self._limits = checked("limits", limits)
        ranges = limits_of(checked("model", model), actuators or {})
        problem = Problem(
            model,
            tuple(named.values()),
            ranges,
            attainable(limits, model, ranges),
            checked("footprint", footprint),
            float(settings.dt),
        )
        program = Program(problem)
        self.State, self.Action = program.state, program.action
        self.needs_spline = "spline" in program.tables
        self._backend = make_backend(backend, program, problem, settings, self.log)
        self.backend: str = self._backend.name
        self.reads_map = "grid" in program.tables
        self._shape, self._inputs = program.shape, Inputs(program.shape, self._backend.inputs)
        self._memory = new_memory()
        self._plan = np.zeros_like(self._inputs.nominal)
        self._actuators = np.zeros((SENT + 1, program.shape.actions))
        self._sent = self._actuators[SENT]
        self._request = np.zeros(len(self.State._fields) + 1)
        self._ask = partial(Struct(f"{len(self._request)}d").pack_into, self._request.data, 0)
        self._answer = partial(Struct(f"{len(self._sent)}d").unpack, self._sent.data)
        self._scene = Scene(program, problem, self._backend, self._inputs, self._memory)
        self._valid = True
        self._bind(Spline([(0.0, 0.0), (1.0, 0.0)]))  # which compiles now rather than in mid-run
        self._apply(settings)
        self._forget(None)

    def generate_action(self, state: Sequence[float], time: float) -> Any:
        """The model's `Action` to apply from `time` (s) on, when the vehicle is in `state`."""
        with self.mutex:
            try:
                self._ask(*state, time)
            except (StructError, TypeError):
                raise self._bad_request(state, time) from None
            if self._awaits_spline:
                raise InputError(
                    "the costs follow a spline: call set_spline before generate_action"
                )

            found = self._prepare()  # the place on the spline and the warm start: call.py
            if found:
                self._settle(found, state, time)
            self._backend.solve()  # stages 1 to 5, from the noise to the weighted sums: stages.py
            valid = self._finish()  # stage 6, the new plan and its first action: plan.py

            if self._valid and not valid:
                self.log(logging.WARNING, "no sample has a finite state and cost; keeping the plan")
            self._valid = valid
            return tuple.__new__(self.Action, self._answer())

    def _settle(self, found: int, state: Sequence[float], time: float) -> None:
        """Deals with what `prepare` found. A first temperature takes a few trial solves."""
        if found == call.NOT_FINITE:
            raise self._bad_request(state, time)
        if found == call.FAR_FROM_ORIGIN:
            self._scene.move_origin(self._request.tolist())
            found = self._prepare()
        memory, trial = self._memory, 1.0
        for _ in range(SETTLING_SOLVES if found == call.NO_TEMPERATURE else 0):
            self._inputs.header[layout.INVERSE_TEMPERATURE] = 1.0 / trial
            steer_temperature(memory, self._backend.solve().astype(float), trial)
            if math.isnan(memory.temperature):  # all costs are equal, or none is finite
                break
            trial, last = float(memory.temperature), trial
            self._inputs.header[layout.INVERSE_TEMPERATURE] = 1.0 / trial
            if 0.7 < trial / last < 1.4:
                break

    def set_spline(self, spline: Spline | ArrayLike) -> None:
        """Follows a `Spline`, or one through points [n, 2], from the next call on."""
        spline = spline if isinstance(spline, Spline) else Spline(spline)
        limits = self.problem.limits
        table = spline.table(limits)  # outside the mutex, unless the limits change meanwhile
        with self.mutex:
            current = self.problem.limits
            self._scene.set_spline(spline, table if current is limits else spline.table(current))
            self._bind(spline)
            if not math.isnan(self._memory.time) and np.isfinite(self._request).all():
                # So that a replay before the next call starts from the right place.
                call.locate(self._memory, self._request, spline.rows, self._inputs.buffer)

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
        parts: dict[str, Any] = {"model": model, "limits": limits, "footprint": footprint}
        changes = {name: checked(name, part) for name, part in parts.items() if part is not None}
        if costs is not None:
            changes["costs"] = tuple(labelled(costs).values())
        if actuators is not None:
            current = dict(zip(self.Action._fields, self.problem.actuators, strict=True))
            changes["actuators"] = limits_of(self.problem.model, current | dict(actuators))
        if settings is not None:
            checked("mppi", settings, running=self.settings).mixing(len(self.Action._fields))
        with self.mutex:
            if limits is not None or actuators is not None:
                ranges = changes.get("actuators", self.problem.actuators)
                changes["limits"] = attainable(limits or self._limits, self.problem.model, ranges)
            self._scene.change(**changes)
            self._limits = limits or self._limits
            if settings is not None or actuators is not None:
                self._apply(settings or self.settings)

    def reset(self, action: Sequence[float] | None = None) -> None:
        """Forgets the plan and the place on the spline. `action` is what the vehicle does now."""
        with self.mutex:
            self._forget(action)

    def assume_sent(self, action: Sequence[float]) -> None:
        """Says that `action` was sent in place of the last one returned."""
        with self.mutex:
            self._sent[:] = self._finite(action)

    def replay(self, samples: int = 0) -> Rollouts:
        """The plan and the first `samples` of the last call.

        Holds the mutex only to copy that call's inputs, and never uses the GPU.
        """
        with self.mutex:
            if not self._memory["calls"]:
                raise InputError("nothing to replay before the first generate_action")
            snapshot = Snapshot(
                float(self._memory["time"]),
                Inputs(self._shape, self._inputs.buffer.copy()),
                self._plan.copy(),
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
        inverse, memory = self._inputs.header[layout.INVERSE_TEMPERATURE], self._memory
        return Status(
            self._valid,
            effective_samples(self._backend.sums, 0),
            1.0 / inverse if inverse else 0.0,
            0.0 if math.isnan(memory["progress"]) else float(memory["progress"]),
            float(memory["offset"]),
            int(memory["calls"]),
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

    def _bind(self, spline: Spline) -> None:
        """Gives the compiled halves of a call their arguments."""
        prepare, finish = call.compiled()
        holder, plan, actuators, inputs = (
            self._memory.base,
            self._plan,
            self._actuators,
            self._inputs,
        )
        arrays = (self._request, spline.rows, plan, actuators, inputs.buffer, inputs.words)
        self._prepare = partial(prepare, holder, *arrays)
        self._finish = partial(finish, holder, plan, actuators, inputs.buffer, self._backend.sums)
        self._awaits_spline = self.needs_spline and self.spline is None

    def _apply(self, settings: MppiSettings) -> None:
        self.settings, memory = settings, self._memory
        self._inputs.set_sampling(settings, self.problem.actuators)
        self._actuators[:SENT] = np.transpose(self.problem.actuators)
        self._actuators[SLACK] *= settings.overshoot
        memory.seed, memory.dt, memory.momentum = settings.seed, settings.dt, settings.momentum
        memory.target_samples = min(settings.effective_samples, 0.5 * settings.samples)
        if not settings.effective_samples:
            memory.temperature = settings.temperature

    def _forget(self, action: Sequence[float] | None) -> None:
        neutral = [self.Action._field_defaults.get(name, 0.0) for name in self.Action._fields]
        held = neutral if action is None else self._finite(action)
        self._plan[:] = self._sent[:] = np.clip(held, self._actuators[LOW], self._actuators[HIGH])
        self._memory.time = self._memory.progress = math.nan
        if self.settings.effective_samples:
            self._memory.temperature = math.nan

    def _bad_request(self, state: Any, time: Any) -> InputError:
        names = ", ".join(self.State._fields)
        return InputError(f"expected a finite state ({names}) and time, not {state} and {time}")

    def _finite(self, action: Sequence[float]) -> Sequence[float]:
        if len(action) != len(self.Action._fields) or not np.isfinite(action).all():
            raise InputError(f"expected finite {', '.join(self.Action._fields)}, not {action}")
        return action
