"""The loops behind `Grid`: exact distances at the corners of the cells, and a plane for each cell.

They run without the GIL, so that a new map never delays a command.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

# The columns of the kernels' table, which has a row for each cell. Slopes are in m per cell.
DISTANCE, SLOPE_X, SLOPE_Y, OCCUPANCY = range(4)
COLUMNS = 4
FAR = 30_000  # cells; farther than any map is long

Floats = NDArray[np.float32]
_jit = njit(nogil=True, error_model="numpy")


@_jit
def _gaps_in_columns(touching: NDArray[np.uint8], gaps: NDArray[np.int32]) -> None:
    """For each corner, the cells up or down to a corner on the outline of an obstacle."""
    rows, columns = touching.shape
    for j in range(rows):
        for i in range(columns):
            below = gaps[j - 1, i] + 1 if j else FAR
            gaps[j, i] = 0 if 0 < touching[j, i] < 4 else below
    for j in range(rows - 2, -1, -1):
        for i in range(columns):
            gaps[j, i] = min(gaps[j, i], gaps[j + 1, i] + 1)


@_jit
def _distances_in_row(
    gaps: NDArray[np.int32], owners: NDArray[np.int32], starts: NDArray[np.float64], out: Floats
) -> None:
    """The lower envelope of the parabolas (x - i)^2 + gaps[i]^2 (Felzenszwalb and Huttenlocher)."""
    last, owners[0], starts[0] = 0, 0, -math.inf
    for i in range(1, len(gaps)):
        while True:
            k = owners[last]
            crossing = (gaps[i] * gaps[i] - gaps[k] * gaps[k] + i * i - k * k) / (2.0 * (i - k))
            if crossing > starts[last]:
                break
            last -= 1
        last += 1
        owners[last], starts[last] = i, crossing
    for i in range(len(gaps) - 1, -1, -1):
        while starts[last] > i:
            last -= 1
        k = owners[last]
        out[i] = math.sqrt((i - k) * (i - k) + gaps[k] * gaps[k])


@njit(
    "void(u1[:, ::1], i4[:, ::1], i4[::1], f8[::1], f4[:, ::1], f4, f4[:, :, ::1])",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def _fill(
    touching: NDArray[np.uint8],
    gaps: NDArray[np.int32],
    owners: NDArray[np.int32],
    starts: NDArray[np.float64],
    lines: Floats,
    resolution: float,
    table: Floats,
) -> None:
    _gaps_in_columns(touching, gaps)
    for j in range(len(touching)):
        lower, upper = lines[1 - j % 2], lines[j % 2]
        _distances_in_row(gaps[j], owners, starts, upper)
        for i in range(len(upper)):
            upper[i] *= -resolution if touching[j, i] == 4 else resolution
        for i in range(len(upper) - 1 if j else 0):
            a, b, c, d = lower[i], lower[i + 1], upper[i], upper[i + 1]
            # The plane that fits the four corners best, lowered until it is above none of them.
            table[j - 1, i, DISTANCE] = 0.25 * (a + b + c + d - abs(a - b - c + d))
            table[j - 1, i, SLOPE_X] = 0.5 * (b + d - a - c)
            table[j - 1, i, SLOPE_Y] = 0.5 * (c + d - a - b)


def distance_table(solid: NDArray[np.bool_], walled: bool, resolution: float) -> Floats:
    """[h, w, COLUMNS], all but OCCUPANCY. With `walled`, all around the map is solid too."""
    padded = np.pad(solid, 1, constant_values=walled).astype(np.uint8, order="C")
    touching = padded[1:, 1:] + padded[1:, :-1] + padded[:-1, 1:] + padded[:-1, :-1]  # solid cells
    count = touching.shape[1]
    scratch = np.empty(count, np.int32), np.empty(count), np.empty((2, count), np.float32)
    table = np.empty((*solid.shape, COLUMNS), np.float32)
    _fill(touching, np.empty(touching.shape, np.int32), *scratch, resolution, table)
    return table
