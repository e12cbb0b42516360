"""Finds the one lane that a set of cones marks, or says why there is none."""

import numpy as np
import scipy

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
    _check_colours(sides)
    kept = _distinct(cones, sides)
    _check_colours(sides[kept])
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
    gates = _with_skipped(lane.gates, cones, sides)
    gates = _without_swerves(gates, lane.closed, cones, tracer.width)
    return Lane(kept[gates], lane.closed)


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


def _check_colours(sides: np.ndarray) -> None:
    left, right = np.count_nonzero(sides == 1), np.count_nonzero(sides == -1)
    if min(left, right) < 3:
        raise InputError(
            f"{left} left (blue) and {right} right (yellow) cones; a track needs 3 of each"
        )


def _distinct(cones: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Indices of the cones without their duplicates, in an order that is not the file's."""
    width = np.median(curves.nearest(np.unique(cones[sides == 1]), cones[sides == -1])[0])
    order = np.argsort(sides == 0, kind="stable")  # orange gives way
    kept = order[np.unique(cones[order], return_index=True)[1]]
    kept = kept[np.argsort(sides[kept] == 0, kind="stable")]
    tree, gone = scipy.spatial.KDTree(curves.as_points(cones[kept])), np.zeros(len(kept), bool)
    crowded = tree.query(tree.data, [2])[0][:, 0] < SAME_CONE * width
    for index in np.flatnonzero(crowded):
        if not gone[index]:
            twins = np.array(tree.query_ball_point(tree.data[index], SAME_CONE * width))
            gone[twins[(twins > index) & (sides[kept[twins]] * sides[kept[index]] >= 0)]] = True
    return kept[~gone]


def _orders(gates: np.ndarray, closed: bool) -> tuple[list[np.ndarray], np.ndarray]:
    """Each side's cones in driving order, and the gates as places in those two lists."""
    changes = np.diff(gates, axis=0, prepend=gates[-1:] if closed else -1) != 0
    orders = [gates[changes[:, own], own] for own in (0, 1)]
    return orders, (changes.cumsum(axis=0) - 1) % [len(order) for order in orders]


def _without_swerves(
    gates: np.ndarray, closed: bool, cones: np.ndarray, width: float
) -> np.ndarray:
    """The gates, less any swerve to a cone that stands in another row.

    That row belongs to a road that crosses, or is the opposite one if the cone is miscoloured.
    """
    orders, ranks = _orders(gates, closed)
    lines = [cones[order] for order in orders]
    for own, side in ((0, 1), (1, -1)):
        order, turn = orders[own], side * curves.turns(lines[own], closed)
        least = np.full(len(cones), np.inf)
        np.minimum.at(least, order, abs(turn))
        swerves = abs(turn) > least[order] + 0.3
        zigzag = (turn > 0.4) & (np.roll(turn, 1) + np.roll(turn, -1) < -0.3 * turn)
        for index in np.flatnonzero(zigzag):
            facing = np.unique(ranks[ranks[:, own] == index, 1 - own])
            for before in np.append(facing, facing - 1):
                ends = lines[1 - own].take([before, before + 1], mode="wrap")
                row = np.linspace(ends[0], ends[1], 30)
                swerves[index] |= abs(row - lines[own][index]).min() < 0.3 * width
        for index in np.flatnonzero(swerves):
            order[index] = order[index - 1 if index or closed else 0]
    return np.stack([order[rank] for order, rank in zip(orders, ranks.T, strict=True)], axis=1)


def _with_skipped(gates: np.ndarray, cones: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Puts back the cones that a long step jumped over, where they lie in line with it."""
    for own, side in ((0, 1), (1, -1)):
        same = np.flatnonzero(sides == side)
        allowed = np.where(np.isin(same, gates), 1.01, 1.15)  # detours
        line = cones[gates[:, own]]
        steps = abs(np.diff(line))
        for at in np.flatnonzero(steps > 1.4 * np.median(steps[steps > 0]))[::-1]:
            there, on = abs(cones[same] - line[at]), abs(cones[same] - line[at + 1])
            between = (there + on < allowed * steps[at]) & (np.minimum(there, on) > 0.1 * steps[at])
            skipped = np.tile(gates[at], (between.sum(), 1))
            skipped[:, own] = same[between][there[between].argsort()]
            gates = np.insert(gates, at + 1, skipped, axis=0)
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
    orders, ranks = _orders(gates, closed)
    lines = [cones[order] for order in orders]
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
