"""Laps and contacts, from the true state of the plant."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from mppi_ros.core.settings import Footprint
from mppi_ros.sim.contacts import Map, Obstacles, Outline, is_occupied, map_walls
from mppi_ros.tracks import curves
from mppi_ros.tracks.lines import REVERSAL
from mppi_ros.tracks.track import CONE_RADIUS, Track

AT_REST = 0.02  # m/s
RESOLUTION = 0.005  # of the outline's reach: the least that it moves between two contact checks


class Contact(NamedTuple):
    """When and where the vehicle's centre was as a contact began."""

    time: float
    x: float
    y: float
    kind: str  # cone, wall or off track


class Scorer:
    """Call `update` with every true pose; the first is the start.

    `lap_times` (s): on a circuit each lap from the start, so all but the first are flying; on an
    open track its timed sections, or if it has none the time to come to rest at its end.
    `finished`: `laps` laps are done, or the vehicle is at rest past the last timed section or at
    the end. `contacts`: each cone, brush with a wall or excursion counts once.
    With a `grid`, its occupied cells are the walls.
    """

    def __init__(
        self, track: Track, footprint: Footprint, grid: Map | None = None, laps: int = 1
    ) -> None:
        self.track, self.laps = track, laps
        self.lap_times: list[float] = []
        self.contacts: list[Contact] = []
        self.finished = False
        self.progress = 0.0  # m along the centre line, counting on from lap to lap
        self.distance = 0.0  # m of progress since the start
        self.offset = 0.0  # m to the left of the centre line
        self._outline, self._place = Outline(footprint), _Place(track)
        self._last: tuple[float, complex, float] | None = None  # time, position, yaw
        self._lines: list[float] = []  # times at which the timing lines were crossed
        self._began = 0.0
        self._touching: set[tuple[str, int]] = set()
        self._outside = False
        self._free = 0.0  # m that any point of the outline can still move without a contact
        cones = curves.as_complex(track.cones)
        self._cones = Obstacles(cones, cones, CONE_RADIUS)
        self._walls, self._wall_stations = _track_walls(track)
        self.set_map(grid)

    def set_map(self, grid: Map | None) -> None:
        """Replaces the map, for obstacles that come and go."""
        self._grid, self._free = grid, 0.0
        self._cells = None if grid is None else map_walls(grid)

    def update(self, time: float, x: float, y: float, yaw: float) -> None:
        """Scores the motion since the last call."""
        position = complex(x, y)
        if self._last is None:
            self._place.find(position, yaw)
            self._last, self._began = (time, position, yaw), time
            self.progress = self._place.follow(position, 0j, 0.0)[0]
        then, came_from, _ = self._last
        before, reach = self.progress, self._outline.reach
        self.progress, self.offset = self._place.follow(position, position - came_from, reach)
        self.distance += self.progress - before
        self._sweep(self._last, (time, position, yaw))
        self._check_edges(time, position)
        self._cross_lines(then, time, before)
        if time > then and abs(position - came_from) < AT_REST * (time - then):
            self._rest(time)
        self._last = time, position, yaw

    def _cross_lines(self, then: float, now: float, before: float) -> None:
        """Laps are timed at the centre; timed sections at the nose, as a light barrier does."""
        track, count = self.track, len(self._lines)
        if track.closed:
            line = self.progress - self.distance + (count + 1) * track.length
        elif count < 2 * len(track.timed):
            line = track.timed[count // 2][count % 2] - self._outline.nose
        else:
            return
        if self.progress < line:
            return
        share = (line - before) / (self.progress - before) if before < line else 0.0
        self._lines.append(then + share * (now - then))
        if track.closed or count % 2:
            self.lap_times.append(self._lines[-1] - (self._lines[-2] if count else self._began))
        self.finished = track.closed and len(self.lap_times) >= self.laps

    def _rest(self, time: float) -> None:
        track = self.track
        if track.closed or self.finished or self._outside:
            return
        if track.timed:
            self.finished = len(self.lap_times) == len(track.timed)
        elif track.length - self.progress < min(3 * self._outline.reach, self.distance):
            self.finished = True
            self.lap_times.append(time - self._began)

    def _check_edges(self, time: float, position: complex) -> None:
        """Among a map's obstacles, a path without widths may be left."""
        track, index = self.track, self._place.index
        slack = CONE_RADIUS if len(track.cones) else 0.0
        outside = (track.bounded or self._grid is None) and (
            not -track.right[index] - slack <= self.offset <= track.left[index] + slack
            or (not track.closed and self.progress > track.length + self._outline.reach / 2)
        )
        if outside and not self._outside:
            self.contacts.append(Contact(time, position.real, position.imag, "off track"))
        self._outside = bool(outside)

    def _sweep(
        self, first: tuple[float, complex, float], last: tuple[float, complex, float]
    ) -> None:
        """Checks for contact only once the clearance that was last measured is used up."""
        moved, turned = last[1] - first[1], math.remainder(last[2] - first[2], math.tau)
        reach = self._outline.reach
        travel = remaining = abs(moved) + reach * abs(turned)
        while self._free <= remaining:
            remaining -= self._free
            share = 1 - remaining / travel if travel else 1.0
            time = first[0] + share * (last[0] - first[0])
            clearance = self._touch(time, first[1] + share * moved, first[2] + share * turned)
            least = reach * (0.1 if self._touching else RESOLUTION)
            self._free = max(clearance, least, travel / 64, 1e-4)
        self._free -= remaining

    def _touch(self, time: float, position: complex, yaw: float) -> float:
        """Records the contacts that begin at this pose. Returns the clearance (m)."""
        outline, sight = self._outline, max(self._outline.reach, 0.1)
        cones, gaps = self._cones.near(outline, position, yaw, sight)
        touching = {("cone", int(cone)) for cone in cones[gaps <= 0]}
        to_wall = self._to_wall(position, yaw, sight)
        if to_wall <= 0 or (self._grid is not None and is_occupied(self._grid, position)):
            touching.add(("wall", 0))
        for kind, _ in sorted(touching - self._touching):
            self.contacts.append(Contact(time, position.real, position.imag, kind))
        self._touching = touching
        return float(min(to_wall, gaps.min(initial=sight)))

    def _to_wall(self, position: complex, yaw: float, sight: float) -> float:
        track, outline = self.track, self._outline
        if self._cells is not None:
            return self._cells.near(outline, position, yaw, sight)[1].min(initial=sight)
        if not track.walls:
            return sight
        walls, gaps = self._walls.near(outline, position, yaw, sight)
        apart = abs(self._wall_stations[walls] - track.stations[self._place.index])
        apart = np.minimum(apart, track.length - apart) if track.closed else apart
        # At a crossing, the other road's walls are on another level.
        return gaps[apart < 3 * (outline.reach + self._place.widest)].min(initial=sight)


class _Place:
    """Follows the vehicle along the centre line, point by point, so that it cannot skip ahead."""

    def __init__(self, track: Track) -> None:
        self._track, self._curve = track, curves.as_complex(track.points)
        steps = np.diff(curves.looped(self._curve, track.closed))
        self._tails, self._inverse = self._curve.tolist(), curves.unit(steps).conj().tolist()
        self._lengths, self._stations = abs(steps).tolist(), track.stations.tolist()
        cusps = abs(curves.turns(self._curve, False)) > REVERSAL
        self._cusps = [] if track.closed else np.flatnonzero(cusps).tolist()
        self._first = 0  # the last cusp that was passed
        self.widest = float(max(track.left.max(), track.right.max()))
        self.index = self._laps = 0

    def find(self, position: complex, yaw: float) -> None:
        """Starts at the nearest point; where the line passes twice, the first that faces `yaw`."""
        count = len(self._lengths)
        facing = (np.array(self._inverse) * cmath.rect(1, yaw)).real
        miss = abs(self._curve[:count] - position) + 0.1 * (1 - facing)
        self.index = int(np.argmax(miss <= miss.min() + max(self._lengths)))

    def follow(self, position: complex, moved: complex, tolerance: float) -> tuple[float, float]:
        """Progress and offset. Turning back within `tolerance` m of a cusp passes it."""
        count, closed, cusps = len(self._lengths), self._track.closed, self._cusps
        turning_back = cusps and (moved * self._inverse[self.index]).real < 0
        if turning_back and abs(position - self._tails[cusps[0]]) < tolerance:
            self.index = self._first = cusps.pop(0)
        last = cusps[0] - 1 if cusps else count - 1
        for way in (1, -1):
            while closed or self._first <= self.index + way <= last:
                lap, index = divmod(self.index + way, count)
                if not self._miss(index, position) < self._miss(self.index, position):
                    break
                self.index, self._laps = index, self._laps + lap
        seen = (position - self._tails[self.index]) * self._inverse[self.index]
        along = seen.real
        if closed or self.index < count - 1:
            along = min(along, self._lengths[self.index])
        if closed or self.index > 0:
            along = max(along, 0.0)
        progress = self._laps * self._stations[-1] + self._stations[self.index] + along
        return progress, math.copysign(abs(seen - along), seen.imag)

    def _miss(self, index: int, position: complex) -> float:
        seen = (position - self._tails[index]) * self._inverse[index]
        return abs(seen - min(max(seen.real, 0.0), self._lengths[index]))


def _track_walls(track: Track) -> tuple[Obstacles, np.ndarray]:
    """The walls of a track without cones, and how far along the track each segment is."""
    lines = [curves.looped(curves.as_complex(edge), track.closed) for edge in track.edges()]
    count = len(lines[0]) - 1 if track.walls else 0
    tails = np.concatenate([line[:count] for line in lines])
    heads = np.concatenate([line[1 : count + 1] for line in lines])
    return Obstacles(tails, heads), np.tile(track.stations[:count], 2)
