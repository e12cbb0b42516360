"""The Optuna study: where it is kept, and the trials in it."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import FrozenTrial, TrialState

from mppi_ros.errors import InputError
from mppi_ros.settings.schema import Settings, parameters
from mppi_ros.tracks.track import Track
from mppi_ros.tune.runs import Outcome
from mppi_ros.tune.space import Range
from mppi_ros.tune.trial import Score

LOCAL = ("track.file", "map.file", "backend", "mppi.threads")  # may differ between machines
STARTUP = 6  # trials before the sampler has a model


def study_name(settings: Settings, tracks: Sequence[Track], space: Mapping[str, Range]) -> str:
    """The same only for the same problem, so that no trial of another is ever resumed."""
    values = [
        (key, _code(each.value) if key.endswith(".type") else each.value)
        for key, each in parameters(settings).items()
        if key not in LOCAL
    ]
    shapes = [
        [round(float(each.sum()), 1) for each in (track.points, track.left, track.right)]
        for track in tracks
    ]
    problem = repr((sorted(values), shapes, Path(settings.map.file).name, sorted(space.items())))
    return f"mppi-{hashlib.sha256(problem.encode()).hexdigest()[:12]}"


def _code(name: str) -> str:
    """A user's file counts by its text, wherever a machine keeps it."""
    file, _, cls = name.rpartition(":")
    return repr((Path(file).read_bytes(), cls)) if Path(file).is_file() else name


class Study:
    """Any number of processes and machines may open the same one."""

    def __init__(self, storage: str, name: str, space: Mapping[str, Range]) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._space = space
        self._distributions: dict[str, BaseDistribution] = {
            key: FloatDistribution(each.low, each.high, log=each.low > 0.0)
            for key, each in space.items()
        }
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=STARTUP, multivariate=True, constant_liar=True
        )
        try:
            self._study = optuna.create_study(
                storage=_open(storage), sampler=sampler, study_name=name, load_if_exists=True
            )
        except Exception as error:  # of the file system, SQLAlchemy or a database's driver
            cause = str(error.__cause__ or error).splitlines()[0]
            raise InputError(f"cannot keep the study in {_public(storage)}: {cause}") from None
        self._enqueue({key: each.clipped(each.preset) for key, each in space.items()})
        self._enqueue({key: each.clipped(each.start) for key, each in space.items()})

    def ask(self) -> optuna.Trial:
        """The next values to try, in its `params`."""
        return self._study.ask(self._distributions)

    def tell(self, trial: optuna.Trial, score: Score | None) -> None:
        """Stores a result; None for a trial that was interrupted."""
        if score is None:
            self._study.tell(trial, state=TrialState.FAIL)
            return
        if score.whole:
            trial.set_user_attr("runs", [each[:2] for each in score.outcomes])
        self._study.tell(trial, score.value)

    def done(self) -> list[FrozenTrial]:
        """The finished trials of all who share the study: whole ones first, then by score."""
        trials = self._study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        return sorted(trials, key=lambda trial: ("runs" not in trial.user_attrs, trial.value))

    def seconds(self) -> float:
        """The time that they took together."""
        return math.fsum(trial.duration.total_seconds() for trial in self.done() if trial.duration)

    def rival(self) -> Score | None:
        """The best trial that drove every case."""
        best: Any = next(iter(self.done()), None)
        if best is None or "runs" not in best.user_attrs:
            return None
        return Score(best.value, [Outcome(*run) for run in best.user_attrs["runs"]], whole=True)

    def _enqueue(self, values: dict[str, float]) -> None:
        trials = (each for each in self._study.get_trials(False) if each.state != TrialState.FAIL)
        if not any(trial.user_attrs.get("values") == values for trial in trials):
            self._study.enqueue_trial(values, {"values": values})


def _open(storage: str) -> BaseStorage:
    if "://" in storage:
        return RDBStorage(storage)
    path = Path(storage)
    if path.exists():
        with path.open("rb") as file:
            if file.read(10) not in (b"", b'{"op_code"'):
                raise ValueError("the file exists and is no study; choose another with --storage")
    return JournalStorage(JournalFileBackend(storage, JournalFileOpenLock(storage)))


def _public(storage: str) -> str:
    """Without a URL's user and password."""
    scheme, separator, rest = storage.rpartition("://")
    return scheme + separator + (rest.rpartition("@")[2] if separator else rest)
