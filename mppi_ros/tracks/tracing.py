"""Puts cones in driving order, from their positions and colours alone.

A lane is a strip of triangles: from a gate (a left and a right cone) one side steps to its next
cone, which makes the next gate. A beam search finds the strip whose sides run most smoothly and
in parallel. So it goes straight over a crossing, bridges gaps and leaves strays out. Lengths
here are in units of the track's typical width.
"""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from mppi_ros.tracks import curves

MARGIN = 5.0  # a strip that costs this much more than the best is dropped
REWARD = 2.5  # what a cone is worth beyond the usual step's length, in choosing where to end
CLOSING = 12.0  # what closing the circuit is worth
HOPELESS = 40.0  # the search ends this far below its best score
GAP, LONGEST_STEP = 2.0, 7.0
# What a step costs besides its length: a turn from its side's last step and from the other side's,
# a width other than the typical one, and running ahead of the other side.
TURNING, DIVERGING, WIDTH, STAGGER = 3.0, 1.5, 2.5, 1.5
ORANGE = 0.5  # cost of taking a cone whose colour does not tell its side
SHARED = 0.5  # cost of taking a cone again, from behind: one row may divide two lanes
NOWHERE = (-1, -1)


class Lane(NamedTuple):
    """The gates in driving order, as indices of their cones."""

    gates: np.ndarray  # [n, 2] left, right; one of the two changes from each gate to the next
    closed: bool


class _Strip(NamedTuple):
    cost: float
    cones: tuple[int, int]  # the last gate: left, right
    headings: tuple[complex, complex]  # of each side's last step
    used: int  # bit set of the faces taken: bit 2 n is the front of cone n, 2 n + 1 its back
    previous: "_Strip | None"


class Tracer:
    """`cones` [n] complex; `sides` [n] is 1 for left, -1 for right and 0 for either."""

    def __init__(self, cones: np.ndarray, sides: np.ndarray) -> None:
        self.sides = sides
        across = np.ones((len(cones), 3), complex)  # to the nearest cones of the other colour
        self.opposite = np.zeros(len(cones), int)
        for side in (1, -1):
            own, others = sides == side, np.flatnonzero(sides == -side)
            closest = others[curves.nearest(cones[others], cones[own], 3)[1]]
            across[own], self.opposite[own] = cones[closest] - cones[own, None], closest[:, 0]
        self.width = float(np.median(abs(across[sides != 0, 0])))  # m
        self.cones = (cones - cones[0]) / self.width
        # A cone faces a lane in front, and one behind if the other colour is as near there.
        front = curves.unit(across[:, :1])
        behind = ((across / front).real < -0.5 * abs(across)) & (abs(across / across[:, :1]) < 1.4)
        self._two_faced = behind.any(axis=1) & (sides != 0)
        self._forward = sides * 1j * front[:, 0]  # the driving direction that the front suggests
        self._points: list[complex] = self.cones.tolist()
        self._moves = cache(self._list_moves)
        self._reward = REWARD + float(np.median(curves.nearest(self.cones, self.cones, 3)[0][:, 2]))

    def seeds(self) -> np.ndarray:
        """Left cones that form a trustworthy gate with their `opposite`."""
        left = np.flatnonzero(self.sides == 1)
        span = abs(self.cones[self.opposite[left]] - self.cones[left])
        mutual = self.opposite[self.opposite[left]] == left
        usual = mutual & (abs(span - 1) < 0.3) & ~self._two_faced[left]
        return left[usual if usual.any() else span == span.min()]

    def trace(self, seed: int, closed: bool | None, beam: int) -> Lane:
        """The best lane through the gate of `seed`, keeping `beam` strips at a time."""
        gate = (int(seed), int(self.opposite[seed]))
        heading = complex(self._forward[seed])
        first = _Strip(0.0, gate, (heading, heading), 1 << 2 * gate[0] | 1 << 2 * gate[1], None)
        last = self._search(first, 1, NOWHERE if closed is False else gate, beam)
        if last.previous and last.cones == gate:
            return Lane(_gates(last)[:-1], True)
        back = self._search(first._replace(used=last.used), -1, NOWHERE, beam)
        return Lane(np.concatenate([_gates(back)[:0:-1], _gates(last)]), False)

    def _list_moves(self, side: int, way: int, neighbours: int) -> list:
        """For each cone, cost, face and driving direction of the steps on, cheapest first."""
        allowed = np.flatnonzero(self.sides != -side)
        to = allowed[curves.nearest(self.cones[allowed], self.cones, neighbours)[1]]
        step = way * (self.cones[to] - self.cones[:, None])
        direction, cone = curves.unit(step), np.arange(len(to))[:, None]
        agreement = [(direction * self._forward[end].conj()).real for end in (cone, to)]
        against = sum(
            (1 - np.where(self._two_faced[end], abs(agree), agree)) * abs(self.sides[end])
            for end, agree in zip((cone, to), agreement, strict=True)
        )
        back = self._two_faced[to] & (agreement[1] < 0)
        cost = abs(step) + 0.5 * np.maximum(against - 0.5, 0) ** 1.5
        cost += ORANGE * (self.sides[to] == 0) + back * (SHARED + 3 * (1 + agreement[1]))
        cost[(abs(step) > LONGEST_STEP) | (step == 0)] = np.inf
        order = np.argsort(cost, axis=1)
        columns = (cost, 2 * to + back, direction)
        return list(zip(*(np.take_along_axis(c, order, 1).tolist() for c in columns), strict=True))

    def _search(self, first: _Strip, way: int, goal: tuple[int, int], beam: int) -> _Strip:
        """Extends `first` forwards (`way` 1) or backwards (-1), until it ends or reaches `goal`."""
        moves = tuple(self._moves(side, way, 10 + 2 * beam) for side in (1, -1))
        strips, best, best_score, depth = [first], first, 0.0, 0
        while strips:
            depth += 1
            strips = self._extend(strips, moves, goal if depth > 6 else NOWHERE)[:beam]
            reward = depth * self._reward
            for strip in strips:
                score = reward - strip.cost + CLOSING * (strip.cones == goal)
                if score > best_score:
                    best, best_score = strip, score
            floor = best_score - HOPELESS
            strips = [s for s in strips if s.cones != goal and reward - s.cost > floor]
        return best

    def _extend(self, strips: list[_Strip], moves: tuple, goal: tuple[int, int]) -> list[_Strip]:
        """The strips with one cone more, cheapest first, and at most one for each gate."""
        points, limit = self._points, math.inf
        found: dict[tuple[int, int], _Strip] = {}
        for strip, own in product(strips, (0, 1)):
            spent, gate, headings, used, _ = strip
            cone, other = gate[own], gate[1 - own]
            if cone == goal[own] and used.bit_count() > 16:
                continue  # this side has come round
            across = (points[other] - points[cone]) * (2 * own - 1)
            own_heading, other_heading = headings[own], headings[1 - own]
            for cost, face, direction in zip(*moves[own][cone], strict=True):
                cost += spent
                if cost >= limit:
                    break
                height, to = (across / direction).imag, face >> 1  # the other side's distance
                if cost > spent + GAP and height > -0.5:  # over a gap, the chord may cut a turn
                    height = max(height, 0.4)
                if height < 0.1 or to == other or (used >> face & 1 and to != goal[own]):
                    continue
                cost += (
                    TURNING * (1 - (direction / own_heading).real)
                    + DIVERGING * (1 - (direction / other_heading).real)
                    + WIDTH * math.log(height) ** 2
                    + STAGGER * max(abs(points[to] - points[other]) - 1, 0.0)
                )
                new = (other, to) if own else (to, other)
                if cost < limit and (new not in found or cost < found[new].cost):
                    turned = (other_heading, direction) if own else (direction, other_heading)
                    found[new] = _Strip(cost, new, turned, used | 1 << face, strip)
                    limit = min(limit, cost + MARGIN)
        return sorted((s for s in found.values() if s.cost < limit), key=lambda s: s.cost)


def _gates(strip: _Strip | None) -> np.ndarray:
    gates = []
    while strip is not None:
        gates.append(strip.cones)
        strip = strip.previous
    return np.array(gates[::-1])
