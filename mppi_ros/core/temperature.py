"""Steers the temperature toward an effective sample size, so that the scale of costs is no matter."""

from typing import Any

from mppi_ros.core.layout import NO_WEIGHT, PEAK, SQUARE, WEIGHT
from mppi_ros.core.settings import MppiSettings

GAIN = 0.3  # of the error in log effective samples, for each call
FIRST_GUESS = 0.01  # of the spread of the costs
RESOLUTION = 2e-7  # of float32 costs, relative


def effective_samples(record: list[float]) -> float:
    """sum(w)^2 / sum(w^2) of one record of the sums; 0 if no sample was valid."""
    return record[WEIGHT] ** 2 / record[SQUARE] if record[PEAK] > 0.5 * NO_WEIGHT else 0.0


def steer(temperature: float, sums: Any, settings: MppiSettings, first: bool = False) -> float:
    """The temperature for the next call, or with `first` a guess from the costs' spread alone.

    It goes by the weights of the whole costs: those of step 0 without the density correction,
    which caps the effective sample size at any temperature.
    """
    by_cost, against_cost = sums[-2:].tolist()
    effective = effective_samples(by_cost)
    best, worst = -by_cost[PEAK] * temperature, against_cost[PEAK] * temperature
    if not effective or worst <= best:
        return temperature
    if first:
        temperature = FIRST_GUESS * (worst - best)
    else:
        temperature *= (min(settings.effective_samples, 0.5 * settings.samples) / effective) ** GAIN
    return max(
        min(temperature, worst - best), RESOLUTION * abs(best), 1e-12 * (worst - best), 1e-30
    )
