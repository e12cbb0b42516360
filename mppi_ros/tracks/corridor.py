"""Widths along a centre line's normals, from boundary lines and cones."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from mppi_ros.tracks import curves
from mppi_ros.tracks.track import CONE_RADIUS

FOLD = (
    0.8  # most curvature x inner width that is left alone; at 1 the normals cross inside the track
)
WIDENING, NARROWING = 0.1, 1.0  # m/m: how the width returns to its default beyond a boundary
CONE_SKIRT = 1.0  # m, radius of the tip of the parabola that the edge draws round a cone


def boundary_widths(
    points: ArrayLike,
    closed: bool,
    left: ArrayLike | None,
    right: ArrayLike | None,
    default: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The room to the left and right of each of `points` [n, 2], which should be dense.

    `left` and `right` are polylines [m, 2] that run either way, and may cover less or more than
    `points`. Where one is missing the room is `default` (half of `track.width`); where it lies
    on the wrong side of the points, 0.
    """
    centre = curves.as_complex(points)
    widths = [
        side_width(centre, closed, curves.as_complex([] if line is None else line), side, default)
        for line, side in ((left, 1), (right, -1))
    ]
    return widths[0], widths[1]


def side_width(
    centre: np.ndarray, closed: bool, boundary: np.ndarray, side: int, default: float
) -> np.ndarray:
    """`boundary_widths` for complex curves and one side: 1 is left, -1 right."""
    boundary = boundary[np.diff(boundary, prepend=np.inf) != 0]
    if len(boundary) < 2:
        return np.full(len(centre), default)
    steps = abs(np.diff(boundary))
    if 0 < abs(boundary[0] - boundary[-1]) < 1.5 * steps.max() < steps.sum() / 4:
        boundary = curves.looped(boundary, True)  # a circuit that does not repeat its first point
    width = np.maximum(side * _offsets(centre, closed, boundary), 0.0)
    return _filled(width, curves.stations(centre, closed), default)


def _filled(width: np.ndarray, stations: np.ndarray, default: float) -> np.ndarray:
    """`width` with its NaNs replaced: from each side of a gap it tends to `default`."""
    seen = np.flatnonzero(np.isfinite(width))
    if len(seen) in (0, len(width)):
        return np.nan_to_num(width, nan=default)
    along = stations[: len(width)]
    lap = stations[-1] if len(stations) > len(width) else 1e9
    known = np.concatenate([along[seen[-1:]] - lap, along[seen], along[seen[:1]] + lap])
    after = known.searchsorted(along)
    faded = []
    for neighbour in (after - 1, after):
        end, distance = width[seen[(neighbour - 1) % len(seen)]], abs(known[neighbour] - along)
        faded.append(end + np.clip(default - end, -NARROWING * distance, WIDENING * distance))
    gap = known[after] - known[after - 1]
    filled = np.where(
        gap < lap / 2, np.minimum(*faded), np.where(along - known[after - 1] < gap / 2, *faded)
    )
    return np.where(np.isfinite(width), width, filled)


def _offsets(centre: np.ndarray, closed: bool, boundary: np.ndarray) -> np.ndarray:
    """Where each normal meets the boundary (m, left positive), or NaN.

    The two curves are walked together, a chunk of normals against a window of the boundary, so
    that another stretch of the track is not mistaken for this one, even at a crossing.
    """
    tangent, ahead = curves.tangents(centre, closed), curves.stations(centre)
    boundary, anchors = _aligned(centre, tangent, boundary)
    along, count = curves.stations(boundary), len(boundary) - 1
    starts = np.concatenate([along[:-1] + lap * along[-1] for lap in (-1, 0, 1)])
    offsets = np.full(len(centre), np.nan)
    chunk = int(np.clip(24.0 * len(centre) / ahead[-1], 4, 64))
    first, anchor = 0, -1
    while first < len(centre):
        rays = slice(first, first + chunk)
        lost = anchor < 0
        anchor = int(anchors[rays][(anchors[rays] >= 0).argmax()]) if lost else anchor
        if anchor < 0:
            first += chunk
            continue
        reach = 1.5 * np.ptp(ahead[rays]) + 2 * abs(boundary[anchor] - centre[rays]).min()
        low, high = starts.searchsorted(along[anchor] + reach * np.array([-1 if lost else -0.2, 1]))
        window = np.arange(low - 1, min(high + 1, low + count)) % count
        hits, segments = _cast(centre[rays], tangent[rays], boundary[window], boundary[window + 1])
        found = np.flatnonzero(np.isfinite(hits))
        offsets[rays] = hits
        if len(found):
            first, anchor = first + found[-1] + 1, window[segments[found[-1]]]
        else:
            first, anchor = first + chunk * lost, -1
    return offsets


def _aligned(
    centre: np.ndarray, tangent: np.ndarray, boundary: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The boundary in driving order with no long steps, and each centre point's partner or -1.

    Partners are each other's nearest points, which makes them safe places to begin a walk.
    """
    along = curves.stations(boundary)
    if np.diff(along).max() > 1.0:
        extra = np.linspace(0, along[-1], int(min(along[-1], 1e5)) + 2)
        boundary = np.interp(np.union1d(along, extra), along, boundary)
    some = np.arange(0, len(centre), 1 + (len(centre) > 500) * 3)
    partner = curves.nearest(boundary, centre[some])[1][:, 0]
    mutual = curves.nearest(centre[some], boundary[partner])[1][:, 0] == np.arange(len(some))
    some, partner = some[mutual], partner[mutual]
    agreement = (curves.tangents(boundary, False)[partner] / tangent[some]).real
    if agreement.sum() < 0:
        boundary, partner, agreement = boundary[::-1], len(boundary) - 1 - partner, -agreement
    anchors = np.full(len(centre), -1)
    anchors[some] = np.where(agreement > 0.8, partner, -1)
    return boundary, anchors


def _cast(
    origins: np.ndarray, tangents: np.ndarray, tails: np.ndarray, heads: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest segment that passes each normal in the driving direction: offset and index."""
    frame = tangents.conj()[:, None]
    tail, head = (tails - origins[:, None]) * frame, (heads - origins[:, None]) * frame
    ray, segment = np.nonzero((tail.real <= 1e-6) & (head.real >= -1e-6) & (head.real > tail.real))
    a, b = tail[ray, segment], head[ray, segment]
    offset = a.imag + (b.imag - a.imag) * np.clip(a.real / (a.real - b.real), 0, 1)
    order = np.argsort(-abs(offset))  # the nearest is written last
    hits, which = np.full(len(origins), np.nan), np.zeros(len(origins), int)
    hits[ray[order]], which[ray[order]] = offset[order], segment[order]
    hits[abs(hits) > 2 * abs(tail).min(axis=1) + 0.01] = np.nan  # it ran along the boundary
    return hits, which


def both_widths(
    centre: np.ndarray, closed: bool, edges: list[np.ndarray], width: float
) -> list[np.ndarray]:
    """The room up to the left and the right of two (complex) edges about `width` apart."""
    return [
        side_width(centre, closed, curves.looped(edge, closed), side, width / 2)
        for edge, side in zip(edges, (1, -1), strict=True)
    ]


def fit_corridor(
    centre: np.ndarray, closed: bool, edges: list[np.ndarray], width: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre line, left and right width between two edges that lie about `width` apart.

    `centre` is evenly spaced. It is eased where it turns so tightly that its normals would cross.
    """
    spacing = abs(centre[1] - centre[0])
    for rounds_left in range(8, -1, -1):
        left, right = both_widths(centre, closed, edges, width)
        bend = curves.curvature(centre, closed)
        inside = np.where(bend > 0, left, right)
        fold = abs(bend) * inside
        if not rounds_left or fold.max() < FOLD:
            break
        if fold.max() > 2:  # a corner, which must be cut before it can be taken wide
            sigma = 0.35 * width / spacing
            blend = np.tanh(30 * curves.blurred(1.0 * (fold > 2), closed, sigma))
            centre = centre + blend * (curves.blurred(centre, closed, sigma) - centre)
        else:
            shift = _easing(bend, inside, closed, spacing, width)
            shift = shift.clip(np.minimum(width / 4 - right, 0), np.maximum(left - width / 4, 0))
            centre = centre + 1j * shift * curves.tangents(centre, closed)
        centre = curves.resample(curves.smoothed(centre, closed, 1.2), closed, spacing)
    unfolded = 0.95 / np.maximum([bend, -bend], 1e-9)
    return centre, np.minimum(left, unfolded[0]), np.minimum(right, unfolded[1])


def _easing(
    bend: np.ndarray, inside: np.ndarray, closed: bool, spacing: float, width: float
) -> np.ndarray:
    """A small, smooth shift to the left (m) that takes tight turns wide and close to the apex.

    One Gauss-Newton step on fold = |bend| x inside. A shift n adds n'' + bend^2 n to the bend.
    """
    count, fold = len(bend), abs(bend) * inside
    wrap = float(closed)
    second = scipy.sparse.diags(
        [wrap, 1, -2, 1, wrap], [1 - count, -1, 0, 1, count - 1], (count, count)
    )
    second = second / spacing**2
    slope = scipy.sparse.diags(np.sign(bend) * inside) @ (
        second + scipy.sparse.diags(bend**2)
    ) - scipy.sparse.diags(bend)
    tight = np.clip((fold - 0.55) / 0.2, 0, 1)
    restraint = 3 * scipy.sparse.identity(count) / width**2 + 0.1 * width**2 * second.T @ second
    normal_matrix = slope.T @ scipy.sparse.diags(tight) @ slope + restraint
    return scipy.sparse.linalg.spsolve(normal_matrix.tocsc(), slope.T @ (tight * (0.65 - fold)))


def clear_of_cones(
    centre: np.ndarray, closed: bool, left: np.ndarray, right: np.ndarray, cones: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The widths, narrowed smoothly wherever a cone's disc reaches into the corridor."""
    tangent = curves.tangents(centre, closed)
    slack = abs(centre[1] - centre[0]) / 2  # so that the edge is free between points too
    widths = []
    for room, side in ((left, 1), (right, -1)):
        _, near = curves.nearest(cones, centre + 0.8j * side * room * tangent, 4)
        seen = (cones[near] - centre[:, None]) / tangent[:, None]  # x ahead, y to the left
        beyond = np.maximum(abs(seen.real) - slack, 0)
        limit = side * seen.imag - CONE_RADIUS + beyond**2 / (2 * CONE_SKIRT)
        widths.append(np.minimum(room, np.where(side * seen.imag > 0, limit, np.inf).min(axis=1)))
    return widths[0], widths[1]
