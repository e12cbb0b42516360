"""Cuts a recording into short stretches, each predicted on its own."""

from typing import NamedTuple

import numpy as np

from mppi_ros.driver.vehicle import Vehicle
from mppi_ros.errors import InputError
from mppi_ros.identify.recording import Recording

STEP = 0.0053  # s, the longest step of the model: its error would pass for half as much lag
HORIZON = 1.0  # s predicted from commands alone
WARM_UP = 0.4  # s before it, in which the model is kept near the measurements
LEAD_IN = 5.0  # s before that, to find the states that nothing measures
GAP = 0.6  # s without a state that break the recording
SILENCE = 1.0  # s without a command, after which the vehicle may have timed out
MOVING = 0.03  # m or rad of travel in a window
MOST, FEWEST = 240, 8  # windows
BLOCK, HELD_OUT = 3, 4  # one block of 3 windows in every 4 blocks takes no part in the fit


class Steps(NamedTuple):
    """n steps in each of m windows. Steps end on the states' times, so nothing is interpolated."""

    times: np.ndarray  # [m, n + 1]
    measured: np.ndarray  # [m, n + 1, S]; nan where there is no measurement


class Windows(NamedTuple):
    """`lead_in` ends where `steps` begins. The first `warm_up` of `steps` are corrected."""

    lead_in: Steps
    steps: Steps
    warm_up: int

    def select(self, chosen: np.ndarray) -> "Windows":
        """Some of the windows."""
        lead_in, steps = (Steps(t[chosen], m[chosen]) for t, m in (self.lead_in, self.steps))
        return Windows(lead_in, steps, self.warm_up)


def cut(recording: Recording, vehicle: Vehicle) -> tuple[Windows, Windows]:
    """Windows to fit, and windows to judge the fit by. No measurement is predicted in both."""
    times, rows = _grid(recording.times)
    durations = np.diff(times)
    broken = durations > GAP
    step = float(np.mean(durations[~broken])) if not broken.all() else STEP
    horizon, warm_up, lead_in = (max(round(span / step), 1) for span in (HORIZON, WARM_UP, LEAD_IN))
    edges = np.flatnonzero(broken) + 1
    stretches = zip([0, *edges], [*edges, len(times)], strict=True)
    found = [
        (begin, start)
        for begin, end in stretches
        for start in range(begin, end - warm_up - horizon, horizon)
    ]
    begins, starts = np.array(found, int).reshape(-1, 2).T
    states = np.vstack([recording.states, np.full(recording.states.shape[1], np.nan)])

    def steps(indices: np.ndarray) -> Steps:
        return Steps(times[indices], states[rows[indices]])

    indices = starts[:, None] + np.arange(warm_up + horizon + 1)
    usable = _usable(steps(indices), recording, vehicle)
    chosen = usable[np.linspace(0, len(usable) - 1, min(len(usable), MOST)).round().astype(int)]
    before = np.maximum(starts[chosen, None] + np.arange(-lead_in, 1), begins[chosen, None])
    windows = Windows(steps(before), steps(indices[chosen]), warm_up)
    block = BLOCK if len(chosen) >= 2 * BLOCK * HELD_OUT else 1
    held_out = np.arange(len(chosen)) // block % HELD_OUT == HELD_OUT - 2
    return windows.select(~held_out), windows.select(held_out)


def _grid(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`times` with points between them, and for each point its row in `times`, or -1."""
    intervals = np.diff(times)
    counts = np.where(intervals > GAP, 1, np.ceil(intervals / STEP)).astype(int)
    places = np.concatenate([[0], np.cumsum(counts)])
    rows = np.full(places[-1] + 1, -1)
    rows[places] = np.arange(len(times))
    return np.interp(np.arange(len(rows)), places, times), rows


def _usable(steps: Steps, recording: Recording, vehicle: Vehicle) -> np.ndarray:
    """The indices of the windows in which the vehicle moves under command."""
    commanded = _commanded(steps.times, recording.command_times)
    moving = _moving(steps.measured, vehicle)
    usable = np.flatnonzero(commanded & moving)
    if len(usable) < FEWEST:
        raise InputError(
            f"it has {len(usable) * HORIZON:.0f} s of driving, and at least "
            f"{FEWEST * HORIZON:.0f} s are needed: of {recording.times[-1]:.0f} s in all, "
            f"{len(moving) * HORIZON:.0f} s have states with no gap over {GAP} s, "
            f"{commanded.sum() * HORIZON:.0f} s of those have commands, and the vehicle moves in "
            f"{moving.sum() * HORIZON:.0f} s"
        )
    return usable


def _commanded(times: np.ndarray, sent: np.ndarray) -> np.ndarray:
    """A source that speaks only on a change, such as a keyboard, is silent for longer."""
    patience = max(SILENCE, 10.0 * float(np.median(np.diff(sent, prepend=sent[0]))))
    latest = np.searchsorted(sent, times, side="right") - 1
    return np.all((latest >= 0) & (times - sent[latest] < patience), axis=1)


def _moving(measured: np.ndarray, vehicle: Vehicle) -> np.ndarray:
    """Whether the pose, or without one any state, differs between a window's two halves."""
    values = np.ma.masked_invalid(measured[..., vehicle.pose_index] if vehicle.planar else measured)
    if not values.size:
        return np.zeros(0, bool)
    first, second = (half.mean(axis=1) for half in np.array_split(values, 2, axis=1))
    return np.any(np.ma.filled(abs(second - first) > 0.5 * MOVING, False), axis=1)
