"""Between MuJoCo's vectors and a robot's named state, for one state or a batch of rollouts.

`sources` [S, 2] says for each field of the state which vector holds it, and where.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]

# A sensor of positions or velocities is read AFTER a step, which is in the next step's row. One
# of forces or accelerations depends on the action, and is read DURING the step.
IN_PHYSICS, IN_CONTROL, SENSOR_AFTER, SENSOR_DURING, OF_BASE = range(5)
BASE = (
    *("x", "y", "z", "roll", "pitch", "yaw"),
    *("speed", "lateral_speed", "vertical_speed", "roll_rate", "pitch_rate", "yaw_rate"),
)
ROLL, SPEED = BASE.index("roll"), BASE.index("speed")
LARGEST = 1e10  # MuJoCo's mjMAXVAL, beyond which a number is bad


@njit(cache=True)
def _wrapped(angle: float) -> float:
    return angle - 2.0 * math.pi * np.rint(angle / (2.0 * math.pi))


@njit("UniTuple(f8, 3)(f8, f8, f8, f8)", cache=True)  # now, not at the first tilted odometry
def euler_angles(w: float, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Roll, pitch and yaw (REP 103), by half angles: right even when pointing straight up."""
    total, difference = math.atan2(z + x, w - y), math.atan2(z - x, w + y)
    pitch = 2.0 * math.atan2(math.hypot(w + y, z - x), math.hypot(w - y, z + x)) - 0.5 * math.pi
    return _wrapped(total - difference), pitch, _wrapped(total + difference)


@njit(cache=True)
def quaternion(roll: float, pitch: float, yaw: float) -> tuple[float, float, float, float]:
    """w, x, y and z."""
    cos, sin = math.cos(0.5 * pitch), math.sin(0.5 * pitch)
    total, difference = 0.5 * (yaw + roll), 0.5 * (yaw - roll)
    a, b = 0.5 * (cos - sin) * math.cos(total), 0.5 * (cos + sin) * math.cos(difference)
    c, d = 0.5 * (cos - sin) * math.sin(total), 0.5 * (cos + sin) * math.sin(difference)
    return a + b, c - d, b - a, c + d


@njit(cache=True, _nrt=False)
def _rotate(w: float, x: float, y: float, z: float, vector: Array, out: Array) -> None:
    a, b, c = vector[0], vector[1], vector[2]
    p, q, r = 2.0 * (y * c - z * b), 2.0 * (z * a - x * c), 2.0 * (x * b - y * a)
    out[0] = a + w * p + y * r - z * q
    out[1] = b + w * q + z * p - x * r
    out[2] = c + w * r + x * q - y * p


@njit(cache=True)
def write_state(state: Array, sources: Array, physics: Array, control: Array) -> None:
    """Puts `state` into MuJoCo's vectors. Its sensors follow from the rest."""
    for i in range(len(sources)):
        if sources[i, 0] == IN_PHYSICS:
            physics[sources[i, 1]] = state[i]
        elif sources[i, 0] == IN_CONTROL:
            control[sources[i, 1]] = state[i]
    if len(sources) > ROLL and sources[ROLL, 0] == OF_BASE:
        w, x, y, z = quaternion(state[ROLL], state[ROLL + 1], state[ROLL + 2])
        at = sources[ROLL, 1]
        physics[at], physics[at + 1], physics[at + 2], physics[at + 3] = w, x, y, z
        _rotate(w, x, y, z, state[SPEED:], physics[sources[SPEED, 1] :])


@njit(cache=True, _nrt=False, forceinline=True)  # counting references would outlast the work
def read_state(
    state: Array, sources: Array, physics: Array, control: Array, sensors: Array, row: int
) -> None:
    """Fills `state` as it is at the end of step `row`. The vectors have a row for each step."""
    for i in range(len(sources)):
        source, at = sources[i, 0], sources[i, 1]
        if source == IN_PHYSICS:
            state[i] = physics[row, at]
        elif source == IN_CONTROL:
            state[i] = control[0, at]  # no rollout changes these
        elif source != OF_BASE:
            state[i] = sensors[min(row + (source == SENSOR_AFTER), len(sensors) - 1), at]
    if len(sources) > ROLL and sources[ROLL, 0] == OF_BASE:
        at = sources[ROLL, 1]
        w, x, y, z = physics[row, at : at + 4]
        state[ROLL], state[ROLL + 1], state[ROLL + 2] = euler_angles(w, x, y, z)
        _rotate(-w, x, y, z, physics[row, sources[SPEED, 1] :], state[SPEED:])


@njit(cache=True)
def prepare(
    start: Array,
    origin: Array,
    actions: Array,
    first: int,
    hold: int,
    sources: Array,
    initial: Array,
    controls: Array,
) -> None:
    """Fills a batch's inputs: `initial` [n, physics] and `controls` [n, rows, control].

    Each of `actions` [samples, T, A] is held for `hold` rows, the first for `first`. The last one
    also fills the extra row. Rollouts take the samples in turn.
    """
    steady = np.zeros(controls.shape[2], controls.dtype)
    write_state(start + origin, sources, initial[0], steady)
    samples, steps, count = actions.shape
    for run in range(len(initial)):
        for i in range(initial.shape[1]):
            initial[run, i] = initial[0, i]
        sample, step, end = run % samples, 0, first
        for row in range(controls.shape[1]):
            if row == end and step + 1 < steps:
                step, end = step + 1, end + hold
            for i in range(len(steady)):
                controls[run, row, i] = actions[sample, step, i] if i < count else steady[i]


@njit(cache=True, _nrt=False, forceinline=True)
def _all_below(values: Array, size: float) -> bool:
    below = True
    for i in range(len(values)):
        below &= abs(values[i]) < size
    return below


@njit(cache=True)
def record(
    start: Array,
    origin: Array,
    actions: Array,
    timestep: float,
    first: int,
    hold: int,
    sources: Array,
    physics: Array,
    controls: Array,
    sensors: Array,
    table: Array,
) -> int:
    """Fills `table` [n, T, width] from a batch's outputs, and the sensors of `start`.

    A rollout that failed is NaN throughout. Returns how many did.
    """
    state, failed = np.empty(len(sources)), 0
    for run in range(len(table)):
        # MuJoCo resets a diverged rollout, its clock included, and stops the clock at a warning.
        # The extra row shows either even if it came in the last step.
        sound = abs(physics[run, -1, 0] - physics.shape[1] * timestep) < 0.5 * timestep
        moved, driven, sensed = physics[run], controls[0], sensors[run]
        # Other cores wrote these rows. Reading them in a tight loop overlaps the cache misses.
        for row in range(first - 1, len(moved), hold):
            sound &= _all_below(moved[row], math.inf)
        sound &= _all_below(actions[run % len(actions)].ravel(), LARGEST)  # else MuJoCo zeroes them
        for step in range(table.shape[1]):
            row = first - 1 + step * hold
            read_state(state, sources, moved, driven, sensed, row)
            for i in range(len(state)):
                table[run, step, i] = state[i] - origin[i]
                sound &= abs(state[i]) < LARGEST
        if not sound:
            table[run], failed = np.nan, failed + 1
    for i in range(len(sources)):
        if sources[i, 0] == SENSOR_AFTER:
            start[i] = sensors[0, 0, sources[i, 1]]
    return failed
