"""The minimum-time problem, by trapezoidal collocation.

At each node the car's centre lies on a normal of the centre line, and the time to the next node
is free. The footprint keeps clear of points: cones, or samples of the walls. It may overlap them
at a high price, so that a track with no clean lap shows by how much and where.
"""

from typing import Any, NamedTuple

import casadi as ca
import numpy as np
from optimal_cars import motion

from mppi_ros.sim.contacts import Map, map_walls
from mppi_ros.tracks import curves
from mppi_ros.tracks.track import CONE_RADIUS, Track

OFFSET, YAW, SPEED, LATERAL, YAW_RATE, WHEELS, COMMAND, SPLIT, DT, OVERLAP = range(10)
MAX_SLIP = 0.5  # lateral speed over speed
PRICE = 20.0  # s for each m of overlap at a node
CALM = 1e-3  # s for each rad^2 that the controls change between nodes; stops them from ringing


class Lap(NamedTuple):
    """A solution. The arrays have one entry a node, and round a circuit the first again."""

    times: list[float]  # s: the lap, or each timed section
    time: np.ndarray
    position: np.ndarray  # complex
    nodes: np.ndarray  # [10, n], rows as named above
    converged: bool


class Posts(NamedTuple):
    """What the footprint must not touch."""

    points: np.ndarray  # complex
    stations: np.ndarray  # m along the track
    sides: np.ndarray  # 1 left, -1 right
    radius: float


def solve(settings: Any, track: Track, grid: Map | None, spacing: float) -> Lap:
    """The fastest flying lap; on an open track, the least sum of its timed sections from rest."""
    length = settings.footprint.length
    lines = np.ravel(track.timed) - length / 2  # the nose is timed
    stations = _stations(track, lines, spacing, length)
    line = curves.as_complex(track.points)
    at = np.interp(stations, track.stations, np.arange(len(track.stations)))
    centre, tangent, left, right = (
        curves.sample(values, track.closed, at)
        for values in (line, curves.tangents(line, track.closed), track.left, track.right)
    )
    tangent = curves.unit(tangent)
    guess = _guess(settings, centre, tangent, stations)
    count = len(stations) - track.closed
    free = ca.MX.sym("nodes", 10, count)
    whole_turns = np.eye(10)[YAW] * (guess[YAW, -1] - guess[YAW, 0])
    nodes = ca.horzcat(free, free[:, 0] + whole_turns) if track.closed else free
    frames = np.stack([centre.real, centre.imag, tangent.real, tangent.imag])
    poses = _pose().map(len(stations))(nodes, frames)

    ends = nodes[:, :-1], nodes[:, 1:], poses[:, :-1], poses[:, 1:]
    defects, limits = _interval(settings).map(len(stations) - 1)(*ends)
    posts = _cones(track) if len(track.cones) else _edges(track, length / 2)
    posts = posts if grid is None else _cells(track, grid)
    gaps = _gaps(settings.footprint, posts, track, stations, centre, tangent, nodes, poses)
    timed = [(stations[:-1] >= a) & (stations[1:] <= b) for a, b in lines.reshape(-1, 2)]
    timed = timed or [np.ones(len(stations) - 1, bool)]
    cost = (
        nodes[DT, :-1] @ np.maximum(np.sum(timed, axis=0), 0.01)
        + PRICE * ca.sum2(free[OVERLAP, :])
        + CALM * ca.sumsqr(ca.diff(nodes[[COMMAND, SPLIT], :], 1, 1))
    )
    low, high = _bounds(settings, guess, left + posts.radius, right + posts.radius, track.closed)
    if grid is not None:  # the walls bound the car, not the centre line's widths
        low[OFFSET], high[OFFSET] = 1.3 * low[OFFSET], 1.3 * high[OFFSET]
    rows = ca.veccat(defects, limits, gaps)
    options = {"print_level": 0, "sb": "yes", "max_iter": 600, "tol": 1e-5, "mu_init": 1e-2}
    solver = ca.nlpsol(
        "lap", "ipopt", {"x": ca.vec(free), "f": cost, "g": rows},
        {"ipopt": options, "print_time": False, "expand": True},
    )  # fmt: skip
    first, lowest, highest = (values[:, :count].T.ravel() for values in (guess, low, high))
    upper = np.where(np.arange(rows.numel()) < defects.numel(), 0, np.inf)
    best = solver(x0=first, lbx=lowest, ubx=highest, lbg=0, ubg=upper)["x"]
    found = ca.Function("nodes", [free], [nodes])(best.reshape((10, count))).full()
    return Lap(
        [float(found[DT, :-1] @ section) for section in timed],
        np.append(0, np.cumsum(found[DT, :-1])),
        centre + 1j * tangent * found[OFFSET],
        found,
        solver.stats()["success"],
    )


def _stations(track: Track, lines: np.ndarray, spacing: float, length: float) -> np.ndarray:
    """Nodes about `spacing` apart, with one on every timing line."""
    marks = [0.0, track.length]
    if not track.closed:
        start = np.hypot(*(track.points[0] - track.start[:2]))
        marks = [start, *lines, track.length - length / 2]
    pieces = [
        np.linspace(a, b, int((b - a) / spacing) + 2)[1:]
        for a, b in zip(marks[:-1], marks[1:], strict=True)
    ]
    return np.concatenate([marks[:1], *pieces])


def _guess(settings: Any, centre: np.ndarray, tangent: np.ndarray, at: np.ndarray) -> np.ndarray:
    """A steady, gentle drive along the centre line."""
    car, guess = settings.model, np.zeros((10, len(at)))
    guess[YAW] = np.unwrap(np.angle(tangent))
    bend = curves.blurred(np.gradient(guess[YAW], at), False, 2.0)
    speed = np.minimum(np.sqrt(6.0 / (abs(bend) + 1e-6)), 0.6 * settings.limits.max_speed)
    speed = np.sqrt((speed**2 + 6.0 * abs(at[:, None] - at)).min(axis=1))
    guess[SPEED], guess[YAW_RATE] = speed, speed * bend
    guess[WHEELS] = guess[COMMAND] = np.arctan((car.front_axle + car.rear_axle) * bend)
    guess[DT, :-1] = abs(np.diff(centre)) / speed[:-1]
    return guess


def _bounds(
    settings: Any, guess: np.ndarray, left: np.ndarray, right: np.ndarray, closed: bool
) -> tuple[np.ndarray, np.ndarray]:
    steering = settings.actions["steering"].max
    high = np.full(guess.shape, np.inf)
    high[[WHEELS, COMMAND]], high[SPLIT] = steering, 1.55
    low = -high
    low[OFFSET], high[OFFSET] = -right, left
    low[YAW], high[YAW] = guess[YAW] - 1.3, guess[YAW] + 1.3
    low[SPEED], high[SPEED] = 0.5, 2 * settings.limits.max_speed
    low[DT], high[DT], low[OVERLAP] = 1e-4, 2.0, 0.0
    if not closed:  # from rest on the centre line, to all but rest
        low[:COMMAND, 0] = high[:COMMAND, 0] = np.eye(10)[YAW, :COMMAND] * guess[YAW, 0]
        high[SPEED, -1] = 0.5
    return low, high


def _pose() -> ca.Function:
    """x, y and yaw of a node, from the centre line's point and direction there."""
    node, frame = ca.SX.sym("node", 10), ca.SX.sym("frame", 4)
    position = frame[:2] + node[OFFSET] * ca.vertcat(-frame[3], frame[2])
    return ca.Function("pose", [node, frame], [ca.vertcat(position, node[YAW])])


def _interval(settings: Any) -> ca.Function:
    """From one node to the next: what must be zero, and what must not be negative."""
    car, steering, pedal = settings.model, *settings.actions.values()
    nodes, poses = ([ca.SX.sym("end", size) for _ in range(2)] for size in (10, 3))
    states, rates, motions = [], [], []
    for node, pose in zip(nodes, poses, strict=True):
        motions.append(motion(car, node[SPEED:WHEELS], node[WHEELS], node[SPLIT]))
        cos, sin = ca.cos(node[YAW]), ca.sin(node[YAW])
        east = node[SPEED] * cos - node[LATERAL] * sin
        north = node[SPEED] * sin + node[LATERAL] * cos
        states.append(ca.vertcat(pose, node[SPEED:WHEELS]))
        rates.append(ca.vertcat(east, north, node[YAW_RATE], motions[-1].rates))
    (first, last), dt = nodes, nodes[0][DT]
    defects = states[1] - states[0] - dt * (rates[0] + rates[1]) / 2
    lagging = [node[COMMAND] - node[WHEELS] for node in nodes]
    wheels = car.steering_lag * (last[WHEELS] - first[WHEELS]) - dt * sum(lagging) / 2
    change = last[COMMAND] - first[COMMAND]
    limits = ca.vertcat(
        steering.rate * dt - change,
        steering.rate * dt + change,
        1 - motions[0].acceleration / pedal.max,
        1 - motions[0].acceleration / pedal.min,
        motions[0].spare_power,
        1 - ca.sumsqr(last[SPEED:YAW_RATE]) / settings.limits.max_speed**2,
        MAX_SLIP * last[SPEED] - last[LATERAL],
        MAX_SLIP * last[SPEED] + last[LATERAL],
    )
    wheels = wheels / car.steering_lag if car.steering_lag else lagging[0]
    return ca.Function("interval", [*nodes, *poses], [ca.vertcat(defects, wheels), limits])


def _cones(track: Track) -> Posts:
    """Each cone, once for every time that the track passes it."""
    centre, cones = curves.as_complex(track.points), curves.as_complex(track.cones)
    seen = (cones[:, None] - centre) / curves.tangents(centre, track.closed)
    beside = (seen.imag < track.left + 0.7) & (-seen.imag < track.right + 0.7)
    passing = (seen.real >= 0) & (np.roll(seen.real, -1, axis=1) < 0)
    cone, index = np.nonzero(beside & passing)
    return Posts(cones[cone], track.stations[index], np.sign(seen.imag[cone, index]), CONE_RADIUS)


def _edges(track: Track, spacing: float) -> Posts:
    """Points about `spacing` apart on the corridor's edges."""
    parts = []
    for edge, side in zip(map(curves.as_complex, track.edges()), (1, -1), strict=True):
        at = curves.places(edge, track.closed, spacing)
        stations = np.interp(at, np.arange(len(track.stations)), track.stations)
        parts.append((curves.sample(edge, track.closed, at), stations, np.full(len(at), side)))
    return Posts(*(np.concatenate(column) for column in zip(*parts, strict=True)), 0.0)


def _cells(track: Track, grid: Map) -> Posts:
    """Of the corners of occupied cells, the nearest on each side of each centre line point."""
    centre, corners = curves.as_complex(track.points), map_walls(grid).tails
    distance, index = (part[:, 0] for part in curves.nearest(centre, corners))
    sides = np.sign(((corners - centre[index]) / curves.tangents(centre, track.closed)[index]).imag)
    order = np.argsort(distance)
    kept = order[np.unique((sides * (index + 1))[order], return_index=True)[1]]
    kept = kept[distance[kept] < (track.left + track.right)[index[kept]]]
    return Posts(corners[kept], track.stations[index[kept]], sides[kept], 0.0)


def _gaps(
    footprint: Any, posts: Posts, track: Track, stations: np.ndarray,
    centre: np.ndarray, tangent: np.ndarray, nodes: Any, poses: Any,
) -> Any:  # fmt: skip
    """How far each post near each node is from the car's flank, there and halfway on."""
    apart = abs(stations[:-1, None] - posts.stations)
    apart = np.minimum(apart, track.length - apart) if track.closed else apart
    seen = (posts.points - centre[:-1, None]) / tangent[:-1, None]
    # Round a hairpin, the posts of the other leg are abreast too, but on the wrong side.
    abreast = (abs(seen.real) < 0.8 * footprint.length) & (posts.sides * seen.imag > 0)
    node, post = np.nonzero(abreast & (apart < 4 * footprint.length))
    point, gaps = posts.points[post], []
    for share in (0.0, 0.5):
        pose = (1 - share) * poses[:, node.tolist()] + share * poses[:, (node + 1).tolist()]
        x, y, yaw = (pose[row, :].T for row in range(3))
        forward = (point.real - x) * ca.cos(yaw) + (point.imag - y) * ca.sin(yaw)
        aside = (point.imag - y) * ca.cos(yaw) - (point.real - x) * ca.sin(yaw)
        beyond = ca.fmax(ca.fabs(forward) - footprint.length / 2, 0)  # past the nose or tail
        gap = posts.sides[post] * aside - footprint.width / 2 - posts.radius
        gaps.append(gap + 4 * beyond**2 / footprint.length + nodes[OVERLAP, node.tolist()].T)
    return ca.vertcat(*gaps)
