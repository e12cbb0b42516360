"""A footprint as a polygon, and as discs that cover it. Points are x + iy in the body frame."""

from functools import cache
from typing import Any

from mppi_ros.core.settings import Footprint

SNUG = 0.01  # m that discs stick out of the footprint, if enough of them are allowed
SAMPLES = 24  # across the footprint's length and width, for the discs' centres

Disc = tuple[float, float, float]  # ahead, left, radius


def corners(footprint: Footprint) -> list[complex]:
    """Those of the polygon or the rectangle; none for a disc."""
    if footprint.polygon:
        return list(map(complex, footprint.polygon[::2], footprint.polygon[1::2]))
    half = complex(footprint.length, footprint.width) / 2
    return [] if footprint.radius else [half, -half.conjugate(), -half, half.conjugate()]


def is_disc(footprint: Footprint) -> bool:
    """Whether it has no corners."""
    return not corners(footprint)


def extent(footprint: Footprint) -> tuple[float, float]:
    """Its overall length and width (m)."""
    if not (points := corners(footprint)):
        return 2.0 * footprint.radius, 2.0 * footprint.radius
    x, y = [point.real for point in points], [point.imag for point in points]
    return max(x) - min(x), max(y) - min(y)


def span(footprint: Footprint) -> tuple[float, float]:
    """Length and width (m) of the least rectangle around it that is centred on (x, y)."""
    points = corners(footprint) or [complex(footprint.radius, footprint.radius)]
    return 2.0 * max(abs(p.real) for p in points), 2.0 * max(abs(p.imag) for p in points)


@cache
def covering_discs(footprint: Footprint, most: int) -> tuple[Disc, ...]:
    """At most so many discs that cover the footprint and stick out of it as little as they can."""
    import numpy as np  # here, to keep it out of the way of a quick error message

    if is_disc(footprint):
        return ((0.0, 0.0, footprint.radius),)
    tails = np.array(corners(footprint))
    edges = np.roll(tails, -1) - tails
    step = max(abs(edges).sum() / 400, 1e-6)
    shares = [np.arange(0.0, 1.0, 1.0 / (abs(edge) // step + 1)) for edge in edges]
    rim = np.concatenate([a + e * s for a, e, s in zip(tails, edges, shares, strict=True)])
    x, y = (np.linspace(v.min(), v.max(), SAMPLES + 1) for v in (tails.real, tails.imag))
    lattice = (x + 1j * y[:, None]).ravel()
    points = np.append(rim, lattice[_inside(lattice, tails, edges)])
    # The discs that fill a corner best lie on its bisector, whichever way the polygon winds.
    headings = np.exp(1j * np.angle(edges))
    depths = np.linspace(-1.0, 1.0, 4 * SAMPLES)[:, None] * min(extent(footprint)) / 2
    bisectors = (tails + depths * (headings - np.roll(headings, 1))).ravel()
    inner = bisectors[_inside(bisectors, tails, edges)]
    centres = np.concatenate([inner, points[len(rim) :], rim[::4]])
    apart = abs(centres[:, None] - points)
    needed = apart - apart[:, : len(rim)].min(axis=1, keepdims=True)  # overhang to reach a point
    overhang = SNUG
    while len(chosen := _cover(needed <= overhang)) > most:
        overhang *= 1.05
    # Each disc shrinks to the points that it serves best, and grows by the gaps between points.
    owners = needed[chosen].argmin(axis=0)
    radii = [apart[disc, owners == i].max(initial=0.0) + step / 2 for i, disc in enumerate(chosen)]
    return tuple(
        (float(centre.real), float(centre.imag), float(radius))
        for centre, radius in zip(centres[chosen], radii, strict=True)
    )


# Costs call these while they compile, on a footprint that is fixed by then.
for _function in (is_disc, span, covering_discs):
    _function.runs_on_symbols = True  # type: ignore[union-attr]


def _inside(points: Any, tails: Any, edges: Any) -> Any:
    """Whether each point is in the polygon, by the even-odd rule."""
    seen = points[:, None] - tails
    straddles = (seen.imag < 0.0) != (seen.imag < edges.imag)
    return (straddles & ((seen * edges.conj()).imag * edges.imag > 0.0)).sum(axis=1) % 2 == 1


def _cover(covers: Any) -> list[int]:
    """Rows of `covers` [discs, points] that cover all points: greedily, the hardest point first."""
    chosen, choices = [], covers.sum(axis=0)
    left = choices.argsort(kind="stable")
    while len(left):
        candidates = covers[:, left[0]].nonzero()[0]
        if not len(candidates):
            return list(range(len(covers)))
        chosen.append(int(candidates[covers[candidates][:, left].sum(axis=1).argmax()]))
        left = left[~covers[chosen[-1], left]]
    return chosen
