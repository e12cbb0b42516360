"""What the host keeps from call to call, in one record that compiled code and Python both read."""

from typing import Any

import numpy as np

Memory = Any  # a record of MEMORY

MEMORY = np.dtype(
    [
        # From the settings.
        ("seed", "u8"),
        ("dt", "f8"),
        ("momentum", "f8"),
        ("target_samples", "f8"),  # effective ones; 0 keeps the temperature as it is
        # The calls.
        ("calls", "u8"),
        ("time", "f8"),  # of the last one; NaN after a reset
        ("elapsed", "f8"),  # s between the last two
        ("first_dt", "f8"),  # s left of the plan's first step
        ("temperature", "f8"),  # for the next one; NaN until one has been found
        # Where x, y and yaw are in the state, or -1, and what x and y count from.
        ("x", "i8"),
        ("y", "i8"),
        ("yaw", "i8"),
        ("origin_x", "f8"),
        ("origin_y", "f8"),
        # The spline, and the vehicle's place on it.
        ("spacing", "f8"),  # 0 while there is none
        ("closed", "?"),
        ("turn", "f8"),  # from the vehicle's yaw to the spline's heading: pi in reverse
        ("progress", "f8"),  # NaN if not known
        ("offset", "f8"),
    ],
    align=True,
)


def new_memory() -> Memory:
    """A record of zeros, with its fields as attributes."""
    return np.zeros(1, MEMORY).view(np.recarray)[0]
