"""The speed at each point of a spline from which all that lies ahead can still be driven."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from mppi_ros.core.settings import Limits

Array = NDArray[np.float64]


def safe_speeds(
    curvature: Array, caps: Array, spacing: float, closed: bool, limits: Limits
) -> Array:
    """m/s for each row: within `caps` and the cornering limit, and 0 at an open spline's end."""
    squares = np.minimum(caps * caps, limits.cornering / (np.abs(curvature) + 1e-9))
    _brake(squares, 2.0 * limits.braking * spacing, closed)
    return np.sqrt(squares)


@njit("void(f8[::1], f8, b1)", cache=True, nogil=True)
def _brake(squares: Array, gain: float, closed: bool) -> None:
    """Lowers squared speeds, from the end backwards, to what braking allows."""
    ahead = math.inf if closed else -gain
    for _ in range(2 if closed else 1):
        for row in range(len(squares) - 1, -1, -1):
            ahead = squares[row] = min(squares[row], ahead + gain)
