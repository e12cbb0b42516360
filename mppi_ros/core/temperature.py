"""Steers the temperature toward an effective sample size, whatever the scale of the costs.

It goes by the weights of the whole costs, in the last two records of the sums: those of step 0
without the density correction, which caps the effective sample size at any temperature.
"""

import math
from typing import Any

from mppi_ros.core.layout import NO_WEIGHT, PEAK, SQUARE, WEIGHT
from mppi_ros.core.memory import Memory

GAIN = 0.3  # of the error in log effective samples, for each call
FIRST_GUESS = 0.01  # of the spread of the costs
RESOLUTION = 2e-7  # of float32 costs, relative


def effective_samples(sums: Any, step: int) -> float:
    """sum(w)^2 / sum(w^2); 0 if no sample was valid."""
    if sums[step, PEAK] < 0.5 * NO_WEIGHT or not sums[step, SQUARE] > 0.0:
        return 0.0
    return float(sums[step, WEIGHT] ** 2 / sums[step, SQUARE])


def steer_temperature(memory: Memory, sums: Any, used: float) -> None:
    """Sets the next temperature from the sums at the `used` one.

    It stays between the costs' resolution and their spread, and starts from the spread.
    """
    effective = effective_samples(sums, -2)
    best, worst = -used * sums[-2, PEAK], used * sums[-1, PEAK]
    if memory.target_samples and effective and worst > best:
        wanted = used * (memory.target_samples / effective) ** GAIN
        if math.isnan(memory.temperature):
            wanted = FIRST_GUESS * (worst - best)
        lowest = max(RESOLUTION * abs(best), 1e-12 * (worst - best), 1e-30)
        memory.temperature = max(min(wanted, worst - best), lowest)
