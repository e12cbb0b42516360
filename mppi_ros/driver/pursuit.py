"""How a stopping vehicle steers, and how hard it can brake while it does.

Pure pursuit (Coulter, 1992) of the last good plan is enough while the tyres grip. At their limit
it is not: braking takes side force away and unloads the rear. So for a model with tyres, a fixed
fan of corrections and braking levels is rolled out, and the best is taken. Without state nothing
would catch a slide, so the best is then the one that also forgives a wrong estimate.
"""

import cmath
import itertools
import math
from collections.abc import Sequence

import numpy as np

from mppi_ros.core.predictor import Predictor
from mppi_ros.driver.plan import Plan, row_at
from mppi_ros.driver.vehicle import Vehicle

LOOK_AHEAD = 0.3  # s of travel to the point that the vehicle aims at
DRIFT = 0.06  # m per m travelled that dead reckoning may be off sideways
LEAST_BRAKING = 0.2  # share of the braking that pure pursuit uses however hard it corners

GRIPPING = 2.0  # m/s below which pure pursuit is enough for any car
DURATIONS = np.array([0.02, 0.03, *[0.05] * 9])  # s, the steps of the fan
FIRST_PART = 4  # steps that take a candidate's first steering angle; the rest take its second
_SHIFTS = (0.0, -0.03, 0.03, -0.15, 0.15, -0.5, 0.5)  # of the steering range
_LEVELS = (1.0, 0.7, 0.4, 0.0)  # of the most braking allowed
FAN = np.array(list(itertools.product(_SHIFTS, _SHIFTS, _LEVELS))).T
TOLERANCE = 0.25  # m off the line that weigh as much as using none of the braking
SLIP = 0.07  # rad of side slip that are free
BUILD_UP = 0.4  # s for braking that was eased to return to full; chatter would unsettle the car
# The least share of the braking, against time (s): a slide may be caught first, but not for long.
FLOOR = ((0.0, 1.4), (0.05, 0.6))
DOUBT = {"lateral_speed": -0.1, "yaw_rate": 0.35}  # m/s, rad/s that dead reckoning may be off


class Pursuit:
    """Follows one plan forwards only, so that it never takes a hairpin's other side."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._line = _line_to_follow(plan)  # x + iy
        self._stations = np.concatenate([[0.0], np.abs(np.diff(self._line)).cumsum()])
        self._passed = 0  # the point nearest to the vehicle
        self._braking = math.inf  # the last that was chosen
        self._elapsed = 0.0  # s of searching

    def curvature(self, vehicle: Vehicle, state: np.ndarray, speed: float) -> float | None:
        """Of the arc from the direction of travel to the line; None beyond the line's end."""
        x, y, yaw = state[vehicle.pose_index].tolist()
        reach = max(LOOK_AHEAD * abs(speed), abs(vehicle.wheelbase), 0.3)
        line = self._line[self._passed :]
        distances = np.abs(line - complex(x, y))
        leaving = np.flatnonzero((distances[1:] > distances[:-1]) & (distances[1:] >= reach))
        if not len(leaving):
            return None
        last = int(leaving[0])
        self._passed += int(distances[: last + 1].argmin())
        (near, far), (before, after) = line[last : last + 2], distances[last : last + 2]
        target = near + (far - near) * max(reach - before, 0.0) / (after - before)
        course = yaw + math.atan2(vehicle.value(state, "lateral_speed"), speed)
        chord = complex(target - complex(x, y)) * cmath.exp(-1j * course)
        return 2.0 * chord.imag / abs(chord) ** 2

    def search(
        self,
        vehicle: Vehicle,
        predictor: Predictor,
        starts: Sequence[np.ndarray],
        steering: tuple[float, float],
        grip: float,
        dt: float,
    ) -> tuple[float, float]:
        """The steering angle and deceleration that best stay on the line, `dt` after the last.

        `steering` is the last angle and the pursued one: the fan starts around the first, and ends
        around the second. Each candidate is judged from all the states of `starts`.
        """
        steer, drive = vehicle.roles["steering"], vehicle.roles["acceleration"]
        # Where the plan brakes harder than a stop would, it has a reason.
        planned = self._plan.actions[self._passed : self._passed + FIRST_PART, drive]
        full = max(vehicle.braking(grip), -planned.min(initial=0.0))
        most = min(self._braking + full * dt / BUILD_UP, full)
        braking = np.maximum(most * FAN[2], full * np.interp(self._elapsed, *FLOOR))
        self._elapsed += dt
        limits = vehicle.actuators[steer]
        targets = np.clip(FAN[:2].T * limits.max + steering, limits.min, limits.max).T
        actions = np.zeros((len(braking), len(DURATIONS), len(vehicle.actuators)))
        actions[:, :, drive] = -braking[:, None]
        angle = np.full(len(braking), steering[0])
        for step, reach in enumerate(limits.rate * DURATIONS):
            change = targets[int(step >= FIRST_PART)] - angle
            angle = actions[:, step, steer] = angle + np.minimum(np.maximum(change, -reach), reach)
        durations = np.broadcast_to(DURATIONS, actions.shape[:2])
        runs = (predictor.rollouts(start, actions, durations) for start in starts)
        cost = sum(self._cost(vehicle, states) for states in runs) / len(starts)
        best = np.nan_to_num(cost - braking / full, nan=np.inf).argmin()
        self._braking = braking.item(best)
        return targets.item(0, best), self._braking

    def _cost(self, vehicle: Vehicle, states: np.ndarray) -> np.ndarray:
        """[m] for states [m, n + 1, S]: how far each run strays from the line, and slides."""
        (x, y, _), index = vehicle.pose_index, vehicle.state_index
        points = states[:, :, x] + 1j * states[:, :, y]
        here = points[0, 0] - self._line[self._passed]
        heading = np.exp(1j * np.angle(np.gradient(self._line)[self._passed]))
        travelled = np.abs(np.diff(points)).cumsum(axis=1) + (here / heading).real
        on_line = np.interp(self._stations[self._passed] + travelled, self._stations, self._line)
        cost = np.abs(points[:, 1:] - on_line)[:, FIRST_PART:].mean(axis=1) / TOLERANCE
        if "lateral_speed" in index:
            forward, lateral = states[:, 1:, index["speed"]], states[:, 1:, index["lateral_speed"]]
            slip = np.abs(lateral) / np.maximum(forward, GRIPPING)
            cost += (np.maximum(slip / SLIP - 1.0, 0.0) ** 2).mean(axis=1)
        return cost


def doubted(vehicle: Vehicle, state: np.ndarray) -> list[np.ndarray]:
    """`state` sliding a little more, and a little less."""
    doubt = np.array([DOUBT.get(name, 0.0) for name in vehicle.state_index])
    return [state + doubt, state - doubt]


def braking_to_spare(vehicle: Vehicle, speed: float, curvature: float, grip: float) -> float:
    """The deceleration that cornering leaves of the friction ellipse."""
    used = speed * speed * abs(curvature) / (vehicle.settings.limits.cornering * grip)
    return vehicle.braking(grip) * math.sqrt(max(1.0 - used * used, LEAST_BRAKING**2))


def _line_to_follow(plan: Plan) -> np.ndarray:
    """The plan, then the spline at the offset that the plan ends with.

    A racing line shaves the edges, which a vehicle without state cannot afford. So the further
    ahead, the more room the line keeps.
    """
    spline, footprint = plan.spline, plan.vehicle.settings.footprint
    if spline is None:
        return plan.points
    line, progress, offset = [], plan.progress, 0.0
    half_width = footprint.radius or footprint.width / 2
    for point, distance in zip(plan.points.tolist(), plan.distances.tolist(), strict=True):
        progress, offset = spline.project(point.real, point.imag, near=progress)
        row, wanted = row_at(spline, progress), DRIFT * distance
        left, right = spline.left[row] - offset, spline.right[row] + offset
        inward = min(
            max(half_width + wanted - min(left, right), 0.0), wanted, abs(left - right) / 2
        )
        shift = math.copysign(inward, left - right)
        line.append(point + shift * 1j * cmath.exp(1j * spline.headings[row]))
        offset += shift
    for ahead in max(plan.distances[-1] / 20, 0.1) * np.arange(1, 21):
        x, y, heading = spline.pose(progress + ahead)
        line.append(complex(x, y) + offset * 1j * cmath.exp(1j * heading))
    return np.array(line)
