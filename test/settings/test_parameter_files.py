"""Presets, users' parameter files and changes to them."""

import json
import math
import subprocess
import sys

import pytest

from mppi_ros import InputError
from mppi_ros.settings.document import MAX_BYTES, presets
from mppi_ros.settings.files import dump, load
from mppi_ros.settings.schema import change, parameters

RUNNABLE = [name for name in presets() if name != "mujoco"]  # which awaits a model.file


def values(settings):
    return {key: parameter.value for key, parameter in parameters(settings).items()}


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "car.yaml"
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize("preset", RUNNABLE)
def test_every_parameter_is_described_and_survives_a_file(preset, file):
    settings = load(preset)
    assert [key for key, p in parameters(settings).items() if not p.setting.description] == []
    assert values(load(file(dump(values(settings))))) == values(settings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "/**:\n  ros__parameters:\n    preset: f1tenth\n    limits:\n      max_speed: 3.0\n",
        "# Wagen für heute\r\n\r\n/**:\r\n  ros__parameters:\r\n    preset: F1TENTH\r\n"
        "    limits.max_speed: 3\r\n",
        "mppi_controller:\n  ros__parameters: {preset: f1tenth, limits: {max_speed: 3e0}}\n",
        "/car:\n  mppi_controller:\n    ros__parameters: {preset: f1tenth, limits.max_speed: 3}\n"
        "lidar:\n  ros__parameters: {range: 30}\n",
        "preset: f1tenth\nlimits: {max_speed: 3}\nlimits: {speed_scale: 1}\n",
    ],
)
def test_a_file_need_hold_only_what_differs(text, encoding, file):
    expected = values(load("f1tenth")) | {"limits.max_speed": 3.0}
    assert values(load(file(text, encoding))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mppi: {sampels: 9}", "mppi.sampels: no such parameter; did you mean mppi.samples"),
        ("max_speed: 9", "did you mean limits.max_speed"),
        ("mppi: {samples: 0}", "mppi.samples: must be greater than or equal to 1, not 0"),
        ("mppi: {samples: 2.5}", "mppi.samples: must be a valid integer"),
        ("mppi: {dt: true}", "mppi.dt: True is not a number"),
        ("limits: {max_speed: .nan}", "limits.max_speed: must be"),
        ("limits:\n  max_speed: 1,5", "limits.max_speed: must be a valid number"),
        ("limits:\n  max_speed:", "limits.max_speed: must be a valid number"),
        ("backend: gpu", "backend: must be 'auto', 'cuda', 'cpu' or 'mujoco'"),
        ("preset: kart", "preset: no 'kart'; give none or one of .*f1tenth"),
        ("model: {type: tank}", "model.type: no built-in 'tank'.*dynamic_bicycle"),
        ("model: {type: 'nowhere:Car'}", "model.type: cannot import nowhere"),
        ("costs: {ofset: {weight: 1}}", "no built-in 'ofset'.*offset"),
        ("actions: {steering: {min: 1}}", r"actions.steering: min \(1.0\) is above max"),
        ("delay: {throttle: 0.1}", "delay.throttle: no such parameter.*delay.steering"),
        ("mppi.seed: 1\nmppi:\n  seed: 2", "car.yaml, line 3: mppi.seed is given twice"),
        ("mppi:\n  seed: 1\n\tsteps: 2", "car.yaml: not valid YAML: .*line 3"),
        ("# nothing\n", "car.yaml: the parameter file is empty"),
        ("- 1\n- 2", "car.yaml: not a parameter file"),
        ("a: &a {b: *a}", "car.yaml: not valid YAML"),
        pytest.param("#" * (MAX_BYTES + 1), "car.yaml: .* at most 256 KiB", id="huge"),
    ],
)
def test_a_bad_file_is_refused_by_key_or_line(text, message, file):
    with pytest.raises(InputError, match=message):
        load(file(text))


def test_a_cost_can_be_dropped_and_another_added_twice():
    extra = {"costs.slip.type": "none", "costs.a.type": "offset", "costs.offset.weight": 2}
    costs = load("formula_student", extra).costs
    assert "slip" not in costs
    assert type(costs["a"]) is type(costs["offset"])
    assert costs["offset"].weight == 2.0


def test_files_are_found_beside_the_parameter_file(file, tmp_path):
    (tmp_path / "loop.csv").touch()
    (tmp_path / "mine.py").write_text(
        "from typing import NamedTuple\nclass Mine(NamedTuple):\n    gain: float = 1.0\n"
    )
    settings = load(file("track: {file: loop.csv}\ncosts: {mine: {type: 'mine:Mine', gain: 3}}"))
    assert settings.track.file == str(tmp_path / "loop.csv")
    assert settings.costs["mine"].gain == 3.0


def test_an_error_in_a_users_module_names_its_line(file, tmp_path):
    (tmp_path / "broken.py").write_text("\n\n1 / 0\n")
    with pytest.raises(InputError, match=r"division by zero \(.*broken.py, line 3\)"):
        load(file("model: {type: 'broken.py:Car'}"))


def test_live_values_change_and_others_are_refused():
    settings = load("formula_student")
    live = {"costs.slip.weight": 1, "model.mass": 200, "actions.steering.rate": math.inf}
    assert values(change(settings, live)) == values(settings) | live
    assert change(settings, {"mppi.samples": settings.mppi.samples}) == settings
    for key, value in {"mppi.samples": 9, "model.type": "single_track", "backend": "cpu"}.items():
        with pytest.raises(InputError, match=f"{key}: changing it needs a restart"):
            change(settings, {key: value})


def mppi(*arguments):
    command = [sys.executable, "-m", "mppi_ros", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config", "nowhere.yaml"], "nowhere.yaml is neither a file nor a preset"),
        (["--set", "mppi.samples=0"], "mppi.samples: must be"),
        (["--set", "mppi.samples"], "expected KEY=VALUE"),
        (["--set", "track.file=nowhere.csv"], "nowhere.csv"),
        (["--calls", "0"], "--calls: must be"),
    ],
)
def test_the_command_line_gives_one_message_and_status_2(arguments, message):
    result = mppi("bench", "--json", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_bench_prints_one_json_object():
    result = mppi("bench", "--set", "backend=cpu", "--calls", "30", "--json")
    figures = json.loads(result.stdout)
    assert (result.returncode, figures["backend"], figures["calls"]) == (0, "cpu", 30)
    assert 0 < figures["p50_us"] <= figures["p99_us"]
