"""`mppi tune`, with real closed loops on a small circle."""

import inspect
import json
import math
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE

import numpy as np
import optuna
import pytest
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

from mppi_ros.cli.main import main
from mppi_ros.models.kinematic_bicycle import KinematicBicycle
from mppi_ros.settings.files import load
from mppi_ros.tune.cases import Case, cases, varied
from mppi_ros.tune.runs import Outcome, drive
from mppi_ros.tune.space import search_space
from mppi_ros.tune.study import Study, study_name
from mppi_ros.tune.trial import FAILED, Score, score
from mppi_ros.tune.tuning import Record

QUICK = {"preset": "reference", "backend": "cpu", "mppi.samples": 256, "sim.state_rate": 10}
QUICK |= {"mppi.effective_samples": 16.0, "limits.max_speed": 8}
SLOW = QUICK | {"costs.speed.target": 3.0}
TARGET = ("--search", "costs.speed.target=2:4", "--keep", "mppi.*")
SLOW |= {"costs.lateral_acceleration.limit": 1000.0, "costs.lateral_acceleration.weight": 0.3}


@pytest.fixture
def circle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    angles = np.linspace(0.0, math.tau, 60, endpoint=False)
    rows = np.column_stack([5 * np.cos(angles), 5 * np.sin(angles), np.full((60, 2), 2.5)])
    np.savetxt("circle.csv", rows, delimiter=",", header="x_m,y_m,w_tr_right_m,w_tr_left_m")
    return str(tmp_path / "circle.csv")


def arguments(track, values, *more):
    sets = [word for key, value in values.items() for word in ("--set", f"{key}={value}")]
    return ["tune", "--track", track, "--json", "--jobs", "1", *sets, *more]


def launch(track, *more):
    command = [sys.executable, "-m", "mppi_ros", *arguments(track, SLOW, *TARGET, *more)]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    return subprocess.Popen(command, stdout=DEVNULL, stderr=PIPE, text=True, preexec_fn=heed)


def finished_trials(path):
    storage = JournalStorage(JournalFileBackend(str(path)))
    names = optuna.get_all_study_names(storage)
    trials = [
        t for name in names for t in optuna.load_study(study_name=name, storage=storage).trials
    ]
    return [trial for trial in trials if trial.state == optuna.trial.TrialState.COMPLETE]


def test_an_interrupted_search_is_resumed_by_two_and_finds_faster_laps(circle, tmp_path, capsys):
    study = tmp_path / "tuned.study"
    with launch(circle, "--trials", "1000") as process:
        while process.poll() is None and not (study.exists() and finished_trials(study)):
            time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert "resumes" in process.communicate()[1] and process.returncode == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["circle.csv", "tuned.study"]
    first = finished_trials(study)

    trials = ("--trials", str(len(first) + 3))
    with launch(circle, *trials, "-o", "other.yaml", "--storage", "tuned.study") as other:
        assert main(arguments(circle, SLOW, *TARGET, *trials)) == 0
        assert "resuming" in other.communicate()[1] and other.returncode == 0
    out, err = capsys.readouterr()
    assert "resuming a study of" in err
    assert len(finished_trials(study)) - len(first) in (3, 4)  # both may begin the last
    assert finished_trials(study)[0] == first[0]

    result = json.loads(out)
    assert result["improved"] and not result["after"]["failures"]
    assert min(result["seeds"]) > max(case.seed for case in cases([circle], 0, final=False))
    assert "costs.lateral_acceleration.weight" not in result["values"]  # it never acts
    assert main(["sim", "--config", "tuned.yaml", "--track", circle, "--json"]) == 0
    tuned = json.loads(capsys.readouterr().out)["lap_times"][0]
    assert tuned < 0.9 * drive(SLOW, Case(circle, "as configured", 0, 1)).lap


def test_it_says_when_nothing_is_better(circle, capsys):
    only = ("--keep", "[cam]*", "--search", "display.rate=5:6", "--trials", "1")
    assert main(arguments(circle, QUICK, *only, "--storage", "sqlite:///shared.db")) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert not result["improved"] and result["before"] == result["after"]
    assert "nothing better" in err
    assert load("tuned.yaml") == load("formula_student", QUICK)


def test_a_trial_ends_at_its_first_contact_or_when_behind(circle):
    driven = cases([circle], 0, final=False)
    crash = score(QUICK | {"footprint.width": 5.2}, driven, None)
    assert crash.value > FAILED and [each.failure for each in crash.outcomes] == ["contact"]
    rival = Score(1.0, [Outcome([0.1 * split for split in range(1, 11)], 1.0)] * 3, whole=True)
    behind = score(QUICK, driven, rival)
    assert not behind.whole and 1.0 < behind.value < FAILED
    assert [len(each.splits) for each in behind.outcomes] == [1]


def test_speeding_is_a_failure(circle):
    capped, case = QUICK | {"limits.max_speed": 2}, Case(circle, "as configured", 0, 1)
    assert drive(capped, case).failure == ""
    late = capped | {"plant.extra_delay": 0.5}  # so that the driver cannot hold the cap
    assert drive(late, case).failure == "faster than limits.max_speed"


def test_only_a_clear_gain_is_better():
    def record(*laps):
        return Record([Outcome([], lap) if lap else Outcome([], failure="contact") for lap in laps])

    before = record(10.0, 20.0, 10.0, 20.0)
    assert record(9.8, 19.7, 9.9, 19.5).beats(before)
    assert not record(9.0, 21.0, 9.5, 20.5).beats(before)  # scatter
    assert not record(9.99, 19.98, 9.99, 19.98).beats(before)  # not worth it
    assert not record(5.0, 10.0, 5.0, None).beats(before)
    assert before.beats(record(5.0, 10.0, 5.0, None))


def test_the_space_spans_start_and_preset_and_never_shrinks_a_margin():
    preset = load("formula_student")
    spoilt = {"costs.progress.weight": 1e-4, "costs.track_limits.margin": 1e-3}
    space = search_space(load("formula_student", spoilt), ["limits.cornering=8:20"], ["actions.*"])
    weight, margin = space["costs.progress.weight"], space["costs.track_limits.margin"]
    assert weight.low < 1e-4 and weight.high > preset.costs["progress"].weight
    assert margin.low == preset.costs["track_limits"].margin
    assert space["limits.cornering"][:2] == (8.0, 20.0)
    assert not any(key.startswith(("actions.", "model.")) or "tolerance" in key for key in space)


def test_variations_add_to_the_configured_plant():
    settings = load("formula_student", {"plant.grip": 0.5, "plant.noise.yaw": 0.1})
    assert varied(settings, "damp")["plant.grip"] == pytest.approx(0.45)
    assert varied(settings, "noisy")["plant.noise.yaw"] == 0.1
    assert varied(settings, "noisy")["plant.noise.position"] == pytest.approx(0.02, rel=0.05)


def test_two_searches_share_a_study_and_another_problem_does_not(tmp_path):
    space, path = search_space(load("formula_student"), [], []), str(tmp_path / "study")
    one, two, other = (Study(path, name, space) for name in ("a", "a", "b"))
    first, second = one.ask(), two.ask()
    one.tell(first, Score(9.0, [Outcome([1.0], 9.0)], whole=True))
    two.tell(second, Score(8.0, []))
    assert len(one.done()) == len(two.done()) == 2 and not other.done()
    assert two.rival() == Score(9.0, [Outcome([1.0], 9.0)], whole=True)


def test_a_study_belongs_to_a_models_text_and_not_to_its_folder(tmp_path):
    source = Path(inspect.getfile(KinematicBicycle)).read_text()
    names = []
    for folder, text in (("a", source), ("b", source), ("c", source.replace("0.5 *", "0.4 *"))):
        (file := tmp_path / folder / "car.py").parent.mkdir()
        file.write_text(text)
        names.append(
            study_name(load("reference", {"model.type": f"{file}:KinematicBicycle"}), [], {})
        )
    assert names[0] == names[1] != names[2]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-o", "circle.csv"], "--force"),
        (["-o", "nowhere/tuned.yaml"], "cannot write"),
        (["--storage", "circle.csv"], "is no study"),
        (["--storage", "nosuch://me:secret@/db"], "cannot keep the study in nosuch:///db"),
        (["--track", "missing.csv"], "missing.csv"),
        (["--jobs", "0"], "--jobs"),
        (["--minutes", "nan"], "--minutes"),
        (["--search", "mppi.samples"], "no decimal setting"),
        (["--search", "limits.braking=9:3"], "LOW:HIGH"),
        (["--search", "limits.braking=-1:3"], "limits.braking"),
        (["--keep", "*"], "nothing is left"),
        (["--keep", "cost.slip"], "no such parameter"),
    ],
)
def test_bad_input_is_refused_and_touches_nothing(circle, tmp_path, capsys, options, words):
    before = (tmp_path / "circle.csv").read_text()
    assert main(arguments(circle, {}, *options)) == 2
    assert words in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == [before]
