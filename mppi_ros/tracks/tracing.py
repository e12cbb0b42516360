"""Puts cones in driving order, from their positions and colours alone.

A lane is a strip of triangles: from a gate (a left and a right cone) one side steps to its next
cone, which makes the next gate. A beam search finds the strip whose sides run most smoothly and
in parallel. So it goes straight over a crossing, bridges gaps and leaves strays out. Lengths
here are in units of the track's typical width.
"""

import math
from typing import NamedTuple

import numpy as np

from mppi_ros.tracks import curves

BEAM = 24  # strips kept at most
MARGIN = 5.0  # a strip that costs this much more than the best is dropped
REWARD = 2.5  # what a cone is worth beyond the usual step's length, in choosing where to end
CLOSING = 8.0  # what closing the circuit is worth
NEIGHBOURS = 20  # cones that a side may step to
LONGEST_STEP = 7.0
ORANGE = 0.5  # cost of taking a cone whose colour does not tell its side


class Lane(NamedTuple):
    """The gates in driving order, as indices of their cones."""

    gates: np.ndarray  # [n, 2] left, right; one of the two changes from each gate to the next
    closed: bool


class _Strip(NamedTuple):
    cost: float
    cones: tuple[int, int]  # the last gate: left, right
    headings: tuple[complex, complex]  # of each side's last step
    used: int  # bit set of cones
    previous: "_Strip | None"


class Tracer:
    """`cones` [n] complex; `sides` [n] is 1 for left, -1 for right and 0 for either."""

    def __init__(self, cones: np.ndarray, sides: np.ndarray) -> None:
        self.sides = sides
        self.opposite = np.zeros(len(cones), int)  # the nearest cone of the other colour
        for side in (1, -1):
            others = np.flatnonzero(sides == -side)
            closest = curves.nearest(cones[others], cones[sides == side])[1][:, 0]
            self.opposite[sides == side] = others[closest]
        across = cones[self.opposite] - cones
        self.width = float(np.median(abs(across[sides != 0])))  # m
        self.cones = (cones - cones[0]) / self.width
        self._forward = sides * 1j * curves.unit(across)  # the driving direction that it suggests
        self._points: list[complex] = self.cones.tolist()
        self._steps: dict[int, list] = {}
        self._candidates = {side: self._neighbours(side) for side in (1, -1)}
        spacing = curves.nearest(self.cones, self.cones, 3)[0][:, -1]
        self._reward = REWARD + float(np.median(spacing))

    def seeds(self) -> np.ndarray:
        """Left cones that form a trustworthy gate with their `opposite`."""
        left = np.flatnonzero(self.sides == 1)
        span = abs(self.cones[self.opposite[left]] - self.cones[left])
        mutual = self.opposite[self.opposite[left]] == left
        usual = mutual & (abs(span - 1) < 0.3)
        return left[usual if usual.any() else mutual]

    def trace(self, seed: int, closed: bool | None) -> Lane:
        """The best lane through the gate of `seed`; never a circuit if `closed` is False."""
        gate = (int(seed), int(self.opposite[seed]))
        heading = complex(self._forward[seed])
        first = _Strip(0.0, gate, (heading, heading), 1 << gate[0] | 1 << gate[1], None)
        last = self._search(first, 1, gate if closed is not False else (-1, -1))
        if last.previous and last.cones == gate:
            return Lane(_gates(last)[:-1], True)
        back = self._search(first._replace(used=last.used), -1, (-1, -1))
        return Lane(np.concatenate([_gates(back)[:0:-1], _gates(last)]), False)

    def _neighbours(self, side: int) -> np.ndarray:
        allowed = np.flatnonzero(self.sides != -side)
        return allowed[curves.nearest(self.cones[allowed], self.cones, NEIGHBOURS + 1)[1]]

    def _moves(self, side: int, way: int) -> list:
        """For each cone, (cost, cone, direction) of the steps on, cheapest first."""
        key = 2 * side + way
        if key not in self._steps:
            to = self._candidates[side]
            step = way * (self.cones[to] - self.cones[:, None])
            direction = curves.unit(step)
            against = [
                1 - (direction * f.conj()).real for f in (self._forward[to], self._forward[:, None])
            ]
            cost = abs(step) + 0.5 * np.maximum(against[0] + against[1] - 0.5, 0) ** 1.5 * (
                self.sides[to] != 0
            ) * (self.sides[:, None] != 0)
            cost += ORANGE * (self.sides[to] == 0)
            cost[(abs(step) > LONGEST_STEP) | (step == 0)] = np.inf
            order = np.argsort(cost, axis=1)
            columns = (np.take_along_axis(a, order, 1).tolist() for a in (cost, to, direction))
            self._steps[key] = list(zip(*columns, strict=True))
        return self._steps[key]

    def _search(self, first: _Strip, way: int, goal: tuple[int, int]) -> _Strip:
        """Extends `first` forwards (`way` 1) or backwards (-1), until it ends or reaches `goal`."""
        moves = self._moves(1, way), self._moves(-1, way)
        beam, best, best_score, reward = [first], first, 0.0, 0.0
        while beam:
            beam, reward = self._extend(beam, moves, way, goal), reward + self._reward
            for strip in beam:
                score = reward - strip.cost + CLOSING * (strip.cones == goal)
                if score > best_score:
                    best, best_score = strip, score
            beam = [s for s in beam if s.cones != goal and reward - s.cost > best_score - 40]
        return best

    def _extend(self, beam: list[_Strip], moves: tuple, way: int, goal: tuple) -> list[_Strip]:
        """The cheapest strips with one cone more, at most one for each gate."""
        points, limit = self._points, math.inf
        found: dict[tuple[int, int], _Strip] = {}
        for strip in beam:
            spent, gate, headings, used, _ = strip
            for own in (0, 1):
                cone, other = gate[own], gate[1 - own]
                if cone == goal[own] and used.bit_count() > 8:
                    continue  # this side has come round
                across = points[other] - points[cone]
                own_heading, other_heading = headings[own], headings[1 - own]
                for cost, to, direction in zip(*moves[own][cone], strict=True):
                    cost += spent
                    if cost >= limit:
                        break
                    # The other side's cone must be abreast, about one width away.
                    height = (across / direction).imag * (2 * own - 1)
                    if height < 0.1 or (
                        used >> to & 1 and (to != goal[own] or used.bit_count() < 8)
                    ):
                        continue
                    cost += (
                        2.0 * (1 - (direction / own_heading).real)
                        + 1.0 * (1 - (direction / other_heading).real)
                        + 2.5 * math.log(height) ** 2
                        + 1.5 * max(abs(points[to] - points[other]) - 1, 0.0)
                    )
                    new = (other, to) if own else (to, other)
                    if cost < limit and (new not in found or cost < found[new].cost):
                        turned = (other_heading, direction) if own else (direction, other_heading)
                        found[new] = _Strip(cost, new, turned, used | 1 << to, strip)
                        limit = min(limit, cost + MARGIN)
        kept = sorted((s for s in found.values() if s.cost < limit), key=lambda s: s.cost)
        return kept[:BEAM]


def _gates(strip: _Strip | None) -> np.ndarray:
    gates = []
    while strip is not None:
        gates.append(strip.cones)
        strip = strip.previous
    return np.array(gates[::-1])
