"""Which values the recording determines, and how closely.

The usual standard error shrinks with the number of samples, and would call anything well known
after a long drive, from a hair of curvature that no model gets right. So it is joined by the bias
that a small error of the model could cause, which does not shrink.
"""

from typing import NamedTuple

import numpy as np

from mppi_ros.identify.misfit import MODEL_ERROR
from mppi_ros.identify.unknowns import PRIOR, SELDOM_KNOWN, Unknown

# Uncertainties, as shares of a value's size.
TOLERANCE = 0.12  # up to which a value is determined
ROUGH = 0.35  # up to which it is still fitted, if the configured value predicts clearly worse
CLEARLY = 0.05  # rise of the mean squared error that is clearly worse
BENEFIT = 0.5  # on the bias of a value that is seldom known: there is no better one to keep
AGREES = 2.0  # uncertainties within which a field that is mostly known needs no change


class Verdict(NamedTuple):
    """Indices of unknowns. Those that are neither fitted nor confirmed are not determined."""

    fitted: list[int]
    point: np.ndarray  # their coordinates, with all the others at 0
    spread: np.ndarray  # and uncertainties
    confirmed: set[int]  # determined, and right as configured


class _Solution(NamedTuple):
    point: np.ndarray  # the best coordinates
    spread: np.ndarray  # their uncertainties
    loss: np.ndarray  # for each, the rise of the mean squared error if it went to 0


class Evidence(NamedTuple):
    """A fit of P values to errors [m, B, C], linearised."""

    indices: list[int]
    jacobian: np.ndarray  # [m, B, C, P]
    residuals: np.ndarray  # [m, B, C]
    motion: np.ndarray  # [m, B, C]: each state's motion, weighted as the residuals are
    point: np.ndarray  # [P]
    unknowns: list[Unknown]

    def verdict(self) -> Verdict:
        """Gives values back one at a time: of those that hide each other, one may then show."""
        free, confirmed = list(range(len(self.indices))), set[int]()
        while free:
            solution = self._solved(free)
            choice = _next_to_give_back([self.unknowns[i] for i in free], solution)
            if choice is None:
                indices = [self.indices[i] for i in free]
                return Verdict(indices, solution.point, solution.spread, confirmed)
            place, agrees = choice
            index = self.indices[free.pop(place)]
            confirmed |= {index} if agrees else set()
        return Verdict([], np.empty(0), np.empty(0), confirmed)

    def _solved(self, free: list[int]) -> _Solution:
        """With all but `free` at 0."""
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
        bias[[self.unknowns[i].doubt == SELDOM_KNOWN for i in free]] *= BENEFIT
        unseen = np.sum((inverse * prior * PRIOR) ** 2, axis=1)  # what only the prior settles
        loss = point**2 / inverse.diagonal() / np.count_nonzero(self.motion)
        return _Solution(point, np.sqrt(scatter + bias**2 + unseen) + 1e-12, loss)


def _next_to_give_back(unknowns: list[Unknown], solution: _Solution) -> tuple[int, bool] | None:
    """Its place in `unknowns`, and whether the recording agrees with its configured value."""
    point, spread, loss = solution
    extent = np.array([each.extent(at) for each, at in zip(unknowns, point, strict=True)])
    seldom_known = np.array([each.doubt == SELDOM_KNOWN for each in unknowns])
    against = abs(point) / spread  # how much the recording has against the configured value
    vague = spread > extent * np.where(loss > CLEARLY, ROUGH, TOLERANCE)
    needless = ~seldom_known & (against < AGREES) & (loss < CLEARLY)
    for candidates in (vague, needless):
        if candidates.any():
            order = np.where(candidates, against + AGREES * seldom_known, np.inf)
            return int(order.argmin()), candidates is needless
    return None
