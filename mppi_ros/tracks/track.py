"""What a track is, whatever file it came from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mppi_ros.errors import InputError
from mppi_ros.tracks import curves

if TYPE_CHECKING:
    from mppi_ros.core.spline import Spline

CONE_RADIUS = 0.114  # m
MAX_LENGTH = 100_000.0  # m
MAX_WIDTH = 100.0  # m
MAX_POINTS = 90_000  # of a centre line; a Spline takes a few more


def _no_points() -> np.ndarray:
    return np.empty((0, 2))


@dataclass(frozen=True, eq=False)
class Track:
    """A centre line in driving order and the free corridor along its normals. Metres, world frame.

    A circuit begins level with `start` and does not repeat its first point.
    """

    points: np.ndarray  # [n, 2]
    left: np.ndarray  # [n] room to the left, up to the wall or the cones' inner edge
    right: np.ndarray  # [n]
    closed: bool
    start: tuple[float, float, float]  # x, y, yaw of the vehicle's centre
    name: str = ""
    format: str = ""
    speeds: np.ndarray | None = None  # [n] m/s, of a race line
    cones: np.ndarray = field(default_factory=_no_points)  # [m, 2] boundary cones
    colours: tuple[str, ...] = ()  # [m] blue, yellow, orange or big_orange
    clutter: np.ndarray = field(default_factory=_no_points)  # [k, 2] cones that bound nothing
    walls: tuple[np.ndarray, ...] = ()  # left and right, [n, 2] each, if the file gives widths
    timed: tuple[tuple[float, float], ...] = ()  # from and to, in m along an open track
    reverse: bool = False  # an open path begins backwards
    end_yaw: float | None = None  # rad, if its file gives one
    notes: tuple[str, ...] = ()  # what a user should know about how the file was read

    @cached_property
    def stations(self) -> np.ndarray:
        """[n] distance of each point along the centre line; [n + 1] round a circuit."""
        return curves.stations(curves.as_complex(self.points), self.closed)

    @property
    def length(self) -> float:
        """Of the centre line."""
        return float(self.stations[-1])

    @property
    def min_width(self) -> float:
        """The least width between the walls, or between the lines through the cones' centres."""
        return float((self.left + self.right).min()) + (2 * CONE_RADIUS if len(self.cones) else 0)

    @property
    def min_radius(self) -> float:
        """Of the centre line's tightest turn; 1e6 for a straight."""
        bend = curves.curvature(curves.as_complex(self.points), self.closed)
        return 1 / max(float(abs(bend).max()), 1e-6)

    @property
    def bounded(self) -> bool:
        """Whether the widths are the track's own, and not the assumed `track.width`."""
        return bool(len(self.cones) or self.walls)

    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The corridor's left and right edge, [n, 2] each."""
        centre = curves.as_complex(self.points)
        normal = 1j * curves.tangents(centre, self.closed)
        return (
            curves.as_points(centre + self.left * normal),
            curves.as_points(centre - self.right * normal),
        )

    def spline(self) -> "Spline":
        """What the controller follows."""
        from mppi_ros.core.spline import Spline

        return Spline(
            self.points, self.left, self.right, self.closed, self.speeds, self.reverse, self.end_yaw
        )


def first_pose(centre: np.ndarray, closed: bool, index: int = 0) -> tuple[float, float, float]:
    """x, y and yaw on a (complex) centre line."""
    point, heading = centre[index], np.angle(curves.chords(centre, closed)[1][index])
    heading -= np.clip(curves.turns(centre, closed)[index] / 2, -0.05, 0.05)  # but not at a corner
    return float(point.real), float(point.imag), float(heading)


def check_scale(length: float, width: float) -> None:
    """Refuses what cannot be a track in metres, before any work that grows with its size."""
    if not (0.1 <= length <= MAX_LENGTH and width <= MAX_WIDTH):
        raise InputError(
            f"the track is {length:.3g} m long and {width:.3g} m wide; the limits are 0.1 m to "
            f"{MAX_LENGTH / 1000:.0f} km, and {MAX_WIDTH:.0f} m. Are the numbers in metres?"
        )
