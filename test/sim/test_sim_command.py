"""`mppi sim`, as a user calls it."""

import json

import numpy as np
import pytest

from mppi_ros.cli.main import main

QUICK = ["sim", "--set", "backend=cpu", "--track", "acceleration"]


def test_a_finished_run_gives_json_a_log_and_a_picture(tmp_path, capsys):
    log, picture = tmp_path / "run.csv", tmp_path / "run.png"
    assert main([*QUICK, "--json", "--log", str(log), "--report", str(picture)]) == 0
    result = json.loads(capsys.readouterr().out)
    rows = np.genfromtxt(log, delimiter=",", names=True)
    assert (result["finished"], result["contacts"]) == (True, 0)
    assert rows.dtype.names[:5] == ("time", "x", "y", "yaw", "speed")
    crossings = np.interp([0, 75], rows["x"] + 1.4, rows["time"])
    assert result["lap_times"] == pytest.approx(np.diff(crossings), abs=0.01)
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_a_run_repeats_from_its_seed_and_fails_if_time_runs_out(tmp_path):
    logs = []
    for seed in ("1", "1", "2"):
        options = ["--seed", seed, "--duration", "1", "--set", "plant.noise.position=0.02"]
        assert main([*QUICK, *options, "--log", str(tmp_path / "run.csv")]) == 1
        logs.append((tmp_path / "run.csv").read_text())
    assert logs[0] == logs[1] != logs[2]


def test_a_contact_fails_the_run(capsys):
    careless = ["--track", "skidpad", "--set", "plant.grip=0.2", "--duration", "6", "--json"]
    assert main([*QUICK, *careless]) == 1
    assert json.loads(capsys.readouterr().out)["contacts"] > 0


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--laps", "0"], "--laps"),
        (["--duration", "nan"], "--duration"),
        (["--seed", "-1"], "mppi.seed"),
        (["--track", "nowhere.csv"], "nowhere.csv"),
        (["--map", "nowhere.yaml"], "nowhere.yaml"),
        (["--log", "no/such/folder/run.csv"], "--log"),
        (["--report", "run.docx"], "--report"),
        (["--record", "."], "--record"),
        (["--track", "mine.csv", "--log", "mine.csv"], "--log"),
    ],
)
def test_bad_input_is_named_before_the_run(options, named, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([*QUICK, *options]) == 2
    assert named in capsys.readouterr().err
