"""The solver's plan, as the driver reads it."""

import math
from functools import cached_property

import numpy as np

from mppi_ros.core.controller import MppiController
from mppi_ros.core.curve import nearest_row
from mppi_ros.core.spline import Spline
from mppi_ros.driver.vehicle import Vehicle

REACTION = 0.15  # s from deciding to stop until the brakes hold, beyond the declared delay
MARGIN = 1.3  # on the braking distance: in a corner the tyres have less to spare


def row_at(spline: Spline, progress: float) -> int:
    """The index of the spline's point nearest to a progress."""
    return nearest_row(len(spline.points), spline.spacing, spline.closed, progress)[0]


class Plan:
    """One replay of the nominal trajectory. It never changes, so any thread may read it."""

    def __init__(self, controller: MppiController, vehicle: Vehicle, epoch: int) -> None:
        rollouts, status = controller.replay(), controller.status
        self.status = status
        self.vehicle, self.epoch, self.spline = vehicle, epoch, controller.spline
        self.progress = status.progress  # m along the spline, at the plan's start
        self.start, self.durations = rollouts.time, rollouts.durations
        self.states, self.actions = rollouts.states[0], rollouts.actions[0]  # [T + 1, S], [T, A]
        self.costs, self.labels = rollouts.costs[0], rollouts.labels  # [T, terms]
        self._violations = rollouts.violations[0]

    @cached_property
    def points(self) -> np.ndarray:
        """[T + 1], as complex numbers x + iy."""
        x, y, _ = self.vehicle.pose_index
        return self.states[:, x] + 1j * self.states[:, y]

    @cached_property
    def distances(self) -> np.ndarray:
        """[T + 1] m travelled since the plan's start."""
        return np.concatenate([[0.0], np.abs(np.diff(self.points)).cumsum()])

    def step_at(self, time: float) -> int:
        """The step that `time` falls in, or the nearest."""
        return int(np.searchsorted(self.durations[:-1].cumsum(), time - self.start))

    def cost_shares(self) -> dict[str, float]:
        """The size of each term's cost, as a share of all."""
        sizes = np.nan_to_num(np.abs(self.costs.sum(axis=0)))
        return dict(zip(self.labels, (sizes / (sizes.sum() or 1.0)).tolist(), strict=True))

    def out_of_reach(self) -> float:
        """The distance to the spline if its edge is more than `safety.reach` away, else 0."""
        spline, vehicle = self.spline, self.vehicle
        if spline is None or not vehicle.planar:
            return 0.0
        here = [vehicle.value(self.states[0], name) for name in ("x", "y")]
        row = row_at(spline, self.progress)
        distance = math.dist(here, spline.points[row].tolist()) - spline.spacing / 2
        beyond = distance - vehicle.settings.safety.reach
        if beyond <= 0.0:
            return 0.0
        return distance if beyond > max(spline.left[row], spline.right[row]) else 0.0

    def violation(self, within: float) -> str:
        """What the plan runs into `within` so many metres, or "".

        A plan that starts in violation and gets out of it is the way to go.
        """
        if not (self.status.valid and math.isfinite(self.states.sum())):
            return "every rollout diverged"
        if not self._violations.any():
            return ""
        bad = self._violations.any(axis=1)
        entered = np.flatnonzero(bad[1:] > bad[:-1]) + 1
        if not (len(entered) or bad[-1]):
            return ""
        step = entered[0] if len(entered) else 0
        label = self.labels[self._violations[step].argmax()]
        if not self.vehicle.planar:
            return f"the plan violates costs.{label}"
        distance = self.distances[step]
        return f"the plan violates costs.{label} in {distance:.1f} m" if distance <= within else ""

    def stopping_distance(self, grip: float) -> float:
        """The metres from the plan's start that must be clear, or a stop has to begin."""
        vehicle, settings = self.vehicle, self.vehicle.settings
        if not vehicle.planar:
            return math.inf
        x, y, _ = vehicle.pose_index
        moved = math.hypot(*(self.states.item(1, i) - self.states.item(0, i) for i in (x, y)))
        speed = moved / self.durations.item(0)
        reaction = REACTION + settings.safety.patience
        return speed * (reaction + MARGIN * speed / (2.0 * vehicle.braking(grip))) + 0.05
