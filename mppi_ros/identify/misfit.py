"""How far predictions are from the recording, in units that let different states be added."""

import numpy as np

from mppi_ros.driver.vehicle import Vehicle
from mppi_ros.identify.actuation import Values
from mppi_ros.identify.prediction import Prediction
from mppi_ros.identify.recording import Recording
from mppi_ros.identify.windows import Windows

BINS = 20  # errors are averaged over this many parts of a window, whatever the odometry's rate
MODEL_ERROR = 0.01  # of a state's motion: no model of a real vehicle is better
OUTLIER = 4.0  # times the usual error: a window with a collision or a jump of the pose
DIVERGED = 1e4  # times the usual error


class Misfit:
    """Errors [m, BINS, C] of the C states that are measured and move."""

    def __init__(self, vehicle: Vehicle, recording: Recording, windows: Windows) -> None:
        self.prediction = Prediction(vehicle, recording, windows)
        self.times = windows.steps.times[:, windows.warm_up + 1 :]
        measured = np.ma.masked_invalid(windows.steps.measured[:, windows.warm_up + 1 :])
        motion = np.ma.filled(np.sqrt(measured.var(axis=1).mean(axis=0)), 0.0)
        self.columns = np.flatnonzero(motion > 1e-9)
        self.names = [list(vehicle.state_index)[column] for column in self.columns]
        self.measured = measured[..., self.columns].filled(np.nan)
        self.motion = motion[self.columns]  # the spread of each state within a window
        steps = self.times.shape[1]
        self._bins = np.unique(np.arange(BINS) * steps // BINS)
        self._known = np.isfinite(self.measured)
        self._counts = np.add.reduceat(self._known, self._bins, axis=1, dtype=float)
        self.weights = (self._counts > 0) / self.motion

    def errors(self, values: Values) -> np.ndarray:
        """In each state's own unit; 0 in a bin with no measurement."""
        errors = self.prediction.states(values)[..., self.columns] - self.measured
        worst = DIVERGED * self.motion
        errors = np.where(abs(errors) < worst, errors, worst) * self._known
        return np.add.reduceat(errors, self._bins, axis=1) / np.maximum(self._counts, 1.0)

    def residuals(self, values: Values) -> np.ndarray:
        """The weighted errors, flat. Large ones count by their root, as in a soft L1 loss."""
        weighted = (self.errors(values) * self.weights).ravel()
        return weighted * np.sqrt(2.0 / (1.0 + np.sqrt(1.0 + 0.25 * weighted * weighted)))

    def reweigh(self, values: Values) -> None:
        """Weighs each state and look-ahead by the error that these values leave there."""
        self.prediction.settle(values)
        errors = np.ma.array(self.errors(values), mask=self._counts == 0)
        usual = np.sqrt(
            (np.minimum(errors**2, 25.0 * np.ma.median(errors**2, axis=0))).mean(axis=0)
        )
        scales = np.hypot(np.ma.filled(usual, np.inf), MODEL_ERROR * self.motion)
        by_window = np.ma.filled(np.sqrt(((errors / scales) ** 2).mean(axis=1)).max(axis=1), 0.0)
        trust = 1.0 / (1.0 + (by_window / OUTLIER) ** 4)
        self.weights = (self._counts > 0) / scales * trust[:, None, None]
