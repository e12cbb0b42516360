"""What the launch files give to the nodes. `launch` itself has no wheel."""

import subprocess
import sys

import pytest

from mppi_ros.errors import InputError
from mppi_ros.ros import launching
from mppi_ros.settings.files import given
from mppi_ros.settings.schema import resolve


def settings_of(sources):
    values = {}
    for source in sources:
        values |= given(source) if isinstance(source, str) else source
    return resolve(values)


@pytest.fixture
def car(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text):
        (tmp_path / "car.yaml").write_text(f"/**: {{ros__parameters: {{{text}}}}}")
        return "car.yaml"

    return write


@pytest.mark.parametrize(
    ("limit", "asked", "cap"), [("9", "", 1.0), ("0.4", "", 0.4), ("0.4", "3", 3.0), ("9", "0", 0)]
)
def test_a_vehicle_starts_disarmed_and_capped(car, limit, asked, cap):
    config = car(f"start_enabled: true, limits.max_speed: {limit}")
    setup = launching.vehicle({"config": config, "max_speed": asked})
    settings = settings_of(setup.parameters)
    assert settings.limits.max_speed == cap and not settings.start_enabled
    assert f"capped at {cap:g} m/s" in setup.notice
    assert ("walking pace" in setup.notice) == (cap == 1.0)


def test_a_stack_lies_between_the_preset_and_the_users_file(car):
    config = car("preset: formula_student, delay.steering: 0.3")
    setup = launching.vehicle({"stack": "eufs_sim", "config": config, "state": "/ekf"})
    assert settings_of(setup.parameters).delay == {"steering": 0.3, "acceleration": 0.2}
    assert dict(setup.remappings) == {"state": "/ekf", "control_action": "/cmd"}
    assert {"use_sim_time": True} in setup.parameters


def test_f1tenth_gym_ros_gets_speeds_on_drive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hall.csv").touch()
    setup = launching.vehicle({"stack": "f1tenth_gym_ros", "track": "hall.csv"})
    settings = settings_of(setup.parameters)
    assert (settings.command.type, settings.state.lateral_velocity) == ("ackermann", False)
    assert settings.track.file == str(tmp_path / "hall.csv")
    assert dict(setup.remappings)["control_action"] == "/drive"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"config": ""}, "which vehicle"),
        ({"config": "nowhere.yaml"}, "nowhere.yaml"),
        ({"config": "f1tenth", "max_speed": "2,5"}, "max_speed"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(InputError, match=named):
        launching.vehicle(arguments)


@pytest.mark.parametrize(("config", "plant"), [("formula_student", "mujoco"), ("f1tenth", "model")])
def test_the_demo_is_armed(config, plant):
    settings = settings_of(launching.simulation({"config": config, "plant": "", "track": ""}))
    assert (settings.preset, settings.plant.type, settings.start_enabled) == (config, plant, True)


def test_launching_needs_nothing_from_pip():
    code = "import sys, mppi_ros.ros.launching; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "pydantic", "scipy"} & set(loaded)
