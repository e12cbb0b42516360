"""Finds the one lane that a set of cones marks, or says why there is none."""

import numpy as np
from scipy.spatial import KDTree

from mppi_ros.errors import InputError
from mppi_ros.tracks import curves
from mppi_ros.tracks.tracing import Lane, Tracer

SAME_CONE = 0.12  # of the width: cones of one colour that are nearer than this count once
BEAMS = (3, 24, 24, 24)  # of the attempts, each from another gate; the first serves clean maps


def place(point: complex) -> str:
    """For messages."""
    return f"({point.real:.1f}, {point.imag:.1f})"


def find_lane(cones: np.ndarray, sides: np.ndarray, closed: bool | None) -> Lane:
    """`cones` [n] complex; `sides` [n] 1 left, -1 right, 0 either; `closed` None if unknown."""
    kept = _distinct(cones, sides)
    cones, sides = cones[kept], sides[kept]
    tracer = Tracer(cones, sides)
    seeds = tracer.seeds()
    lanes: list[Lane] = []
    for attempt, beam in enumerate(BEAMS):
        lanes.append(tracer.trace(seeds[len(seeds) * attempt // len(BEAMS)], closed, beam))
        if _score(lanes[-1], sides, closed) >= (0.97 if attempt else 0.999):
            break
    lane = max(lanes[len(lanes) > 1 :], key=lambda lane: _score(lane, sides, closed))
    _check(lane, cones, sides, tracer.width, closed)
    return Lane(kept[_with_skipped(lane.gates, cones, sides)], lane.closed)


def refuse_skidpad(cones: np.ndarray) -> None:
    """Raises if the (blue and yellow) cones lie on two pairs of concentric circles that touch."""
    if not 40 <= len(cones) <= 400:
        return
    centred = cones - cones.mean()
    seen = centred / np.sqrt(curves.unit((centred**2).sum()))  # the long axis becomes x
    seen = seen - (seen.real.max() + seen.real.min()) / 2
    seen *= 19.75 / max(seen.real.max(), 1e-9)  # the rules' size
    radius = abs(abs(seen.real) + 1j * seen.imag - 9.125)
    inner, outer = abs(radius - 7.625) < 0.6, abs(radius - 10.625) < 0.6
    waist = inner & (abs(seen.real) < 3)
    if (inner | outer).mean() > 0.7 and min(inner.mean(), outer.mean()) > 0.25 and waist.sum() >= 2:
        raise InputError(
            "these cones are a skidpad, and cones alone do not give its route: "
            "use the built-in track 'skidpad'"
        )


def _distinct(cones: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Indices of the cones without their duplicates, in an order that is not the file's."""
    kept = np.unique(cones, return_index=True)[1]
    left, right = (cones[kept][sides[kept] == side] for side in (1, -1))
    if min(len(left), len(right)) < 3:
        raise InputError(
            f"{len(left)} left (blue) and {len(right)} right (yellow) cones; "
            "a track needs at least 3 of each"
        )
    width = np.median(curves.nearest(left, right)[0])
    kept = kept[np.argsort(sides[kept] == 0, kind="stable")]  # orange gives way
    tree, gone = KDTree(curves.as_points(cones[kept])), np.zeros(len(kept), bool)
    crowded = tree.query(tree.data, [2])[0][:, 0] < SAME_CONE * width
    for index in np.flatnonzero(crowded):
        if not gone[index]:
            twins = np.array(tree.query_ball_point(tree.data[index], SAME_CONE * width))
            gone[twins[(twins > index) & (sides[kept[twins]] * sides[kept[index]] >= 0)]] = True
    return kept[~gone]


def _with_skipped(gates: np.ndarray, cones: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Puts back the cones that the search jumped over, where they lie in line with their side."""
    for own, side in ((0, 1), (1, -1)):
        for cone in np.setdiff1d(np.flatnonzero(sides == side), gates):
            line = cones[gates[:, own]]
            steps, reach = abs(np.diff(line)), abs(line - cones[cone])
            detour = (reach[:-1] + reach[1:]) / np.maximum(steps, 1e-9)
            at = detour.argmin()
            if detour[at] < 1.15 and steps[at] > 1.4 * np.median(steps[steps > 0]):
                gates = np.insert(gates, at + 1, gates[at], axis=0)
                gates[at + 1, own] = cone
    return gates


def _score(lane: Lane, sides: np.ndarray, closed: bool | None) -> float:
    """The share of the blue and yellow cones that the lane uses, less a little if it is open."""
    share = np.count_nonzero(sides[np.unique(lane.gates)]) / np.count_nonzero(sides)
    return share - 0.04 * (not lane.closed and closed is not False)


def _check(
    lane: Lane, cones: np.ndarray, sides: np.ndarray, width: float, closed: bool | None
) -> None:
    """Refuses a lane that does not explain the cones."""
    used = np.unique(lane.gates)
    spare = (sides != 0) & (curves.nearest(cones[used], cones)[0][:, 0] > 0.3 * width)
    if min(len(np.unique(side)) for side in lane.gates.T) < 3 or spare.sum() > 0.5 * len(used):
        raise InputError(
            f"the cones do not form one track: the longest lane uses {len(used)} of {len(cones)}"
        )
    left, right = cones[spare & (sides == 1)], cones[spare & (sides == -1)]
    if min(len(left), len(right)) >= 3:
        paired = np.maximum(
            curves.nearest(right, left, 3)[0][:, -1], curves.nearest(left, left, 3)[0][:, -1]
        )
        if np.count_nonzero(paired < 2.2 * width) >= 2:
            raise InputError(
                f"the route is ambiguous: the cones near {place(left[paired.argmin()])} mark a "
                "second lane, a fork, or a stretch that is cut off by a gap"
            )
    middle = cones[lane.gates].mean(axis=1)
    gap = abs(middle[-1] - middle[0])
    nearly = closed is None and gap < min(7 * width, 0.15 * curves.stations(middle)[-1])
    if (closed or nearly) and not lane.closed:
        raise InputError(
            f"the lane ends at {place(middle[-1])} and begins at {place(middle[0])}: "
            "add the cones that close the circuit, or set track.ends to open"
        )


def lane_sides(
    cones: np.ndarray, gates: np.ndarray, closed: bool, width: float
) -> list[np.ndarray]:
    """The left and right line of cones. Where one has a gap, it runs parallel to the other."""
    changes = np.diff(gates, axis=0, prepend=gates[-1:] if closed else -1) != 0
    lines = [cones[gates[changes[:, own], own]] for own in (0, 1)]
    ranks = (changes.cumsum(axis=0) - 1) % [len(line) for line in lines]  # gates, as line indices
    bridged = []
    for own, side in ((0, 1), (1, -1)):
        line, other = lines[own], lines[1 - own]
        across, ends = side * 1j * curves.tangents(other, closed), curves.looped(line, closed)
        steps = abs(np.diff(ends))
        for gap in np.flatnonzero(steps > max(1.5 * width, 1.7 * np.median(steps)))[::-1]:
            facing = np.unique(ranks[(ranks[:, own] - gap) % len(lines[own]) < 2, 1 - own])
            bridge = _bridge(ends[gap : gap + 2], other[facing], across[facing], width)
            line = np.insert(line, gap + 1, bridge)
        bridged.append(line)
    return bridged


def _bridge(ends: np.ndarray, facing: np.ndarray, across: np.ndarray, width: float) -> np.ndarray:
    """Points between the two `ends` of a gap, abreast of the cones `facing` it."""
    closest = abs(ends[:, None] - facing).argmin(axis=1)
    room = np.clip(((ends - facing[closest]) / across[closest]).real, 0.8 * width, 1.5 * width)
    chord = ends[1] - ends[0]
    points = facing + room.mean() * across
    along = ((points - ends[0]) / curves.unit(chord)).real
    free = abs(points[:, None] - facing).min(axis=1) > 0.9 * room.mean()  # not folded over
    kept, last = [], 0.0
    for index in np.argsort(along):
        if free[index] and last + 0.4 * width < along[index] < abs(chord) - 0.4 * width:
            kept.append(index)
            last = along[index]
    return points[kept]
