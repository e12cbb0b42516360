"""Which values the recording determines, and how closely.

The usual standard error shrinks with the number of samples, and would call grip well known after
a long, gentle drive, from a hair of curvature that no tyre model gets right. So it is joined by the
bias that a small error of the model could cause, which does not shrink.
"""

from typing import NamedTuple

import numpy as np

from mppi_ros.identify.misfit import MODEL_ERROR
from mppi_ros.identify.unknowns import PRIOR, SELDOM_KNOWN, Unknown

# Uncertainties, as shares of a value's size.
TOLERANCE = 0.12  # up to which a value is determined
ROUGH = 0.35  # up to which it is still fitted, if the configured value predicts clearly worse
CLEARLY = 0.05  # rise of the mean squared error that is clearly worse
AGREES = 1.0  # uncertainties within which a field that is mostly known needs no change


class Verdict(NamedTuple):
    """Indices of unknowns. Those that are neither fitted nor confirmed are not determined."""

    fitted: list[int]
    point: np.ndarray  # their coordinates, with all the others at 0
    spread: np.ndarray  # and uncertainties
    confirmed: set[int]  # determined, and right as configured


class Evidence(NamedTuple):
    """A fit of P values to errors [m, B, C], linearised."""

    indices: list[int]
    jacobian: np.ndarray  # [m, B, C, P]
    residuals: np.ndarray  # [m, B, C]
    motion: np.ndarray  # [m, B, C]: each state's motion, weighted as the residuals are
    point: np.ndarray  # [P]
    unknowns: list[Unknown]

    def verdict(self) -> Verdict:
        """Values that hide each other are all uncertain. They are given back one at a time, first
        the one that the recording has least against, which may leave the others determined.
        """
        free, confirmed = list(range(len(self.indices))), set()
        while free:
            point, spread, loss = self._solved(free)
            unknowns = [self.unknowns[i] for i in free]
            share = spread / [each.extent(at) for each, at in zip(unknowns, point, strict=True)]
            vague = share > np.where(loss > CLEARLY, ROUGH, TOLERANCE)
            against = abs(point) / spread
            known = np.array([each.doubt != SELDOM_KNOWN for each in unknowns])
            needless = vague if vague.any() else known & (against < AGREES) & (loss < CLEARLY)
            if not needless.any():
                return Verdict([self.indices[i] for i in free], point, spread, confirmed)
            index = free.pop(int(np.argmin(np.where(needless, against, np.inf))))
            if not vague.any():
                confirmed.add(self.indices[index])
        return Verdict([], np.empty(0), np.empty(0), confirmed)

    def _solved(self, free: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """With all but `free` at 0: the best coordinates, their uncertainties, and for each the
        rise of the mean squared error if it went to 0 too.
        """
        windows, count = len(self.residuals), len(self.indices)
        whole = self.jacobian.reshape(-1, count)
        jacobian, prior = whole[:, free], np.array([self.unknowns[i].pull for i in free])
        target = whole @ self.point - self.residuals.ravel()
        inverse = np.linalg.inv(jacobian.T @ jacobian + np.diag(prior**2))
        influence = jacobian @ inverse  # [N, P]: of each error on each coordinate
        point = target @ influence
        left = target - jacobian @ point

        # Errors within a window are alike, so windows are the independent samples.
        by_window = (influence * left[:, None]).reshape(windows, -1, len(free)).sum(axis=1)
        scatter = np.sum(by_window**2, axis=0)
        bias = MODEL_ERROR * self.motion.ravel() @ abs(influence)
        unseen = np.sum((inverse * prior * PRIOR) ** 2, axis=1)  # what only the prior settles
        loss = point**2 / inverse.diagonal() / np.count_nonzero(self.motion)
        return point, np.sqrt(scatter + bias**2 + unseen) + 1e-12, loss
