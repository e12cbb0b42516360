"""Puts states and commands on one clock: that of the states' stamps, as in the node.

A delay is the difference between two topics' times, so an offset between their clocks would pass
for one. Stamps may be missing, simulated, or start again; times of arrival are always there.
"""

import numpy as np

SAME_CLOCK = 0.5  # s: a stamp this near its arrival was read from the same clock
RESTART = 1.0  # s: stamps that fall by more belong to a new run
PAUSE = 10.0  # s put between two runs


def align(states: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The times of states and commands, each given as rows of (arrival, stamp), and remarks.

    A state whose time is unknown gets nan.
    """
    (arrivals, stamps), (sent, command_stamps) = states.T, commands.T
    if not _ticks(stamps):
        remark = "states have no usable stamps, so the delays include the state's age on arrival"
        return arrivals, sent, [remark]
    known = stamps != 0.0
    times = np.where(known, stamps, np.nan)
    fall = -np.diff(stamps[known], prepend=-np.inf)
    times[known] += np.cumsum(np.where(fall > RESTART, fall + PAUSE, 0.0))

    age = arrivals[known] - times[known]
    shared = np.mean(abs(age) < SAME_CLOCK) > 0.99
    if not shared:
        sent = sent - np.interp(sent, arrivals[known], age)
    stamped = _ticks(command_stamps) & (abs(command_stamps - sent) < SAME_CLOCK)
    remark = (
        "commands have no stamps on the states' clock, and the recorder has another, so the "
        "delays leave out the state's age on arrival"
    )
    remarks = [] if shared or stamped.mean() > 0.5 else [remark]
    return times, np.asarray(np.where(stamped, command_stamps, sent)), remarks


def _ticks(stamps: np.ndarray) -> bool:
    """Not 0 or constant throughout. A coarse /clock may give several messages one stamp."""
    return bool(np.count_nonzero(np.diff(stamps) > 0.0) > 0.1 * len(stamps))
