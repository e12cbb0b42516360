"""From a recording to new values, judged on driving that the fit never saw."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from mppi_ros.driver.vehicle import Vehicle
from mppi_ros.identify.actuation import Values
from mppi_ros.identify.fit import Finding, fit
from mppi_ros.identify.misfit import Misfit
from mppi_ros.identify.recording import Recording
from mppi_ros.identify.unknowns import find_unknowns
from mppi_ros.identify.windows import HORIZON, cut
from mppi_ros.progress import progress

UNEXPLAINED = 0.5  # of a state's motion: an error beyond it and the noise is no prediction
DIVERGED = 1e6  # the error of a prediction that is not finite
FLOOR = 1e-3  # in SI units: errors below it are equally good
CHANCE = 1.25  # held-out errors may differ by this factor between equally good values


class Comparison(NamedTuple):
    """Recorded and predicted states [m, n, C] of the held-out windows."""

    names: list[str]
    times: np.ndarray  # [m, n]
    recorded: np.ndarray  # nan between measurements
    before: np.ndarray
    after: np.ndarray

    def errors(self) -> dict[str, tuple[float, float]]:
        """Before and after, by state: the RMS in the median window, which no collision sways."""
        errors = np.stack([self.before, self.after]) - self.recorded
        squares = np.fmin(abs(errors), DIVERGED) ** 2
        known = np.ma.array(squares, mask=np.broadcast_to(np.isnan(self.recorded), squares.shape))
        typical = np.sqrt(np.ma.median(known.mean(axis=2), axis=1))
        return dict(zip(self.names, map(tuple, typical.T.tolist()), strict=True))


class Identification(NamedTuple):
    """The outcome. With a `failure`, the findings must not be used."""

    findings: list[Finding]
    comparison: Comparison
    seconds: tuple[float, float]  # of driving: fitted, and held out
    topics: tuple[str, ...]
    remarks: list[str]
    failure: str


def identify(vehicle: Vehicle, recording: Recording, keep: Collection[str] = ()) -> Identification:
    """Fits all but the keys that match a pattern in `keep`."""
    unknowns = find_unknowns(vehicle, recording, keep)
    fitted, held_out = cut(recording, vehicle)
    with progress(desc="fitting", unit=" predictions", leave=False, delay=1) as bar:
        findings = fit(Misfit(vehicle, recording, fitted), unknowns, bar.update)
    judge = Misfit(vehicle, recording, held_out)
    values = {each.key: each.after for each in findings}
    before, after = _predicted(judge, {}), _predicted(judge, values)
    comparison = Comparison(judge.names, judge.times, judge.measured, before, after)
    seconds = len(fitted.steps.times) * HORIZON, len(held_out.steps.times) * HORIZON
    poor = _unexplained(comparison, judge.motion)
    remarks = [*recording.remarks]
    if poor:
        remarks.append(f"the model still predicts {', '.join(poor)} poorly")
    failure = _failure(comparison, poor)
    return Identification(findings, comparison, seconds, recording.topics, remarks, failure)


def _predicted(misfit: Misfit, values: Values) -> np.ndarray:
    misfit.prediction.settle(values)
    return misfit.prediction.states(values)[..., misfit.columns]


def _unexplained(comparison: Comparison, motion: np.ndarray) -> list[str]:
    """The states whose error is large beside their motion, once the noise is allowed for."""
    errors, poor = comparison.errors(), []
    for column, name in enumerate(comparison.names):
        samples = comparison.recorded[..., column]
        bends = np.diff(samples[np.isfinite(samples)], 2)
        noise = 0.605 * np.median(abs(bends)) if len(bends) else 0.0  # of white noise, its sigma
        if errors[name][1] > np.hypot(UNEXPLAINED * motion[column], 1.5 * noise):
            poor.append(name)
    return poor


def _failure(comparison: Comparison, poor: list[str]) -> str:
    if "yaw" in poor or 2 * len(poor) > len(comparison.names):
        return (
            "the model does not explain this recording. Check the topics, command.type and "
            "model.type, and that these commands were the ones that drove the vehicle"
        )
    ratios = [(after + FLOOR) / (before + FLOOR) for before, after in comparison.errors().values()]
    if np.mean(ratios) > CHANCE:
        return "the configured values predict the held-out driving better than the fitted ones"
    return ""
