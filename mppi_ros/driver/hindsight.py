"""What the model would have predicted against what was measured: grip, and the model's error."""

import math
from collections import deque

import numpy as np

from mppi_ros.driver.estimator import Estimate, Forecaster
from mppi_ros.driver.vehicle import Vehicle, make_predictor

WINDOW = 0.2  # s of each prediction for grip
EVERY = 0.04  # s between them
NUDGE = 0.05  # of grip, for the derivative


class Hindsight:
    """Fed every estimate while the vehicle drives."""

    def __init__(self, vehicle: Vehicle, forecaster: Forecaster) -> None:
        self.vehicle, self._forecaster = vehicle, forecaster
        self._nudged = make_predictor(vehicle.settings.model)
        self._past: deque[Estimate] = deque()
        self._due = -math.inf
        self.factor = 1.0
        self.error = 0.0
        self.warning = ""

    @property
    def model(self):
        """The model with the estimated grip."""
        model = self.vehicle.settings.model
        return model

    def interrupt(self) -> None:
        self._past.clear()

    def add(self, estimate: Estimate, measured: dict[str, float]) -> bool:
        return False
