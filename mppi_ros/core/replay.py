"""The plan and some of its samples, rolled out again in detail: to check, display and explain."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mppi_ros.core import layout
from mppi_ros.core.inputs import Inputs

Array = NDArray[Any]


class Snapshot(NamedTuple):
    """A copy of all that the last call depended on."""

    time: float
    inputs: Inputs
    plan: Array  # U after the call
    origin: Array  # to add to a rollout's state
    tables: tuple[Array, ...]
    best_log_weight: float


class Rollouts(NamedTuple):
    """Row 0 is the plan; any further rows are samples. The last step includes the terminal cost."""

    time: float  # of states[:, 0]
    durations: Array  # [T], s
    states: Array  # [n, T + 1, S], in the world
    actions: Array  # [n, T, A], within their limits
    costs: Array  # [n, T, terms]
    violations: Array  # [n, T, terms], bool; all true where the state or cost is not finite
    weights: Array  # [n], by whole cost, where the call's best sample has 1
    labels: tuple[str, ...]  # of the terms


def replay(backend: Any, snapshot: Snapshot, samples: int, labels: tuple[str, ...]) -> Rollouts:
    """Rolls out the plan and the first `samples` of the snapshot's call. Uses up the snapshot."""
    inputs, tables = snapshot.inputs, snapshot.tables
    drawn = backend.replay(inputs.buffer, tables, samples) if samples else None
    inputs.nominal[:], inputs.mixing[:] = snapshot.plan, 0.0
    details = backend.replay(inputs.buffer, tables, 1)  # [n, T + 1, cost and details]
    if drawn is not None:
        details = np.concatenate([details, drawn])
    steps, terms = len(inputs.nominal), len(labels)
    actions = 1 + len(inputs.state)
    costs = actions + len(inputs.previous)
    states = np.empty((len(details), steps + 1, len(inputs.state)))
    states[:, 0], states[:, 1:] = inputs.state, details[:, :-1, 1:actions]
    states += snapshot.origin
    durations = np.full(steps, inputs.header[layout.DT])
    durations[0] = inputs.header[layout.FIRST_DT]
    details[:, -2, costs : costs + terms] += details[:, -1, costs : costs + terms]
    whole = details[:, :, 0].sum(axis=1, dtype=np.float64)
    log_weights = -whole * inputs.header[layout.INVERSE_TEMPERATURE] - snapshot.best_log_weight
    return Rollouts(
        snapshot.time,
        durations,
        states,
        details[:, :-1, actions:costs],
        details[:, :-1, costs : costs + terms],
        (details[:, :-1, costs + terms :] > 0.5) | ~np.isfinite(details[:, :-1, :1]),
        np.exp(np.minimum(np.fmax(log_weights, -np.inf), 0.0)),
        labels,
    )
