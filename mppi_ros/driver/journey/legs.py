"""A path as legs between the places where it doubles back. Points are complex: x + iy."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

SPAN = 0.2  # m to either side over which a turn is measured, so that jitter is no cusp
SHORTEST = 0.1  # m; a shorter first or last leg is a planner's rounding
CORNER = math.cos(math.radians(120))  # a turn too sharp to take without stopping
CUSP = math.cos(math.radians(150))  # and one that means a change of gear


class Leg(NamedTuple):
    """A stretch that is driven in one direction."""

    rows: np.ndarray  # of the path's points
    after_cusp: bool  # it begins with a change of gear, rather than at a corner or the start
    backwards: bool | None  # by the path's own headings, if they say


def split(points: np.ndarray, yaws: np.ndarray | None, closed: bool) -> list[Leg]:
    """The legs in order. A `closed` path is split only if it has a true cusp."""
    along = np.concatenate([[0.0], np.abs(np.diff(points)).cumsum()])
    turns = _sharp_turns(points, along)
    if closed and all(cosine > CUSP for cosine in turns.values()):
        turns = {}
    ends = [0, *turns, len(points) - 1]
    stretches = [np.arange(first, last + 1) for first, last in pairwise(ends)]
    if len(stretches) > 1 and along[ends[1]] < SHORTEST:
        del turns[ends[1]], stretches[0]
    if len(stretches) > 1 and along[-1] - along[ends[-2]] < SHORTEST:
        end, rows = stretches.pop()[-1], stretches.pop()
        before = max(along[rows].searchsorted(along[rows[-1]] - 2.0 * SHORTEST), 1)
        stretches.append(np.append(rows[:before], end))
    return [
        Leg(rows, turns.get(rows[0], 1.0) <= CUSP, _backwards(points, yaws, rows))
        for rows in stretches
    ]


def _sharp_turns(points: np.ndarray, along: np.ndarray) -> dict[int, float]:
    """The cosine of each, by the index of its tip."""
    before = points - np.interp(along - SPAN, along, points)
    after = np.interp(along + SPAN, along, points) - points
    size_before, size_after = np.abs(before), np.abs(after)
    cosines = (before * after.conj()).real / np.maximum(size_before * size_after, 1e-12)
    sharp = np.flatnonzero(cosines < CORNER)
    if not len(sharp):
        return {}
    # How straight the path runs to and from each point. Only at the tip does it on both sides.
    straight = np.minimum(
        size_before[sharp] / np.minimum(along[sharp], SPAN),
        size_after[sharp] / np.minimum(along[-1] - along[sharp], SPAN),
    )
    groups = np.split(np.arange(len(sharp)), np.flatnonzero(np.diff(along[sharp]) > SPAN / 2) + 1)
    tips = [group[straight[group].argmax()] for group in groups]
    return {int(sharp[tip]): float(cosines[sharp[tip]]) for tip in tips if straight[tip] > 0.6}


def _backwards(points: np.ndarray, yaws: np.ndarray | None, rows: np.ndarray) -> bool | None:
    """Many planners orient only the last pose, and leave the others at a yaw of exactly 0."""
    if yaws is None or not yaws[rows[:-1]].any():
        return None
    steps = np.diff(points[rows])
    agreement = (steps * np.exp(-1j * yaws[rows[:-1]])).real.sum() / np.abs(steps).sum()
    return None if abs(agreement) < 0.8 else bool(agreement < 0.0)
