"""The fit, against vehicles whose true values are known."""

import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from mppi_ros.cli.main import main
from mppi_ros.cli.output import parameter_file
from mppi_ros.identify.actuation import ramp_integral
from mppi_ros.settings.files import load
from mppi_ros.settings.schema import parameters

NOISE = ("position=0.02", "yaw=0.0087", "speed=0.1", "yaw_rate=0.02")


def sets(*items):
    return [word for item in items for word in ("--set", item)]


def assert_near(fitted, truth, delay=0.01, share=0.1):
    for key, value in truth.items():
        tolerance = delay if key.startswith("delay.") else share * abs(value)
        assert fitted[key] == pytest.approx(value, abs=tolerance), key


def test_a_users_model_is_fitted_and_the_file_loads_anywhere(
    identify, rover, monkeypatch, tmp_path
):
    status, result, text = identify(rover.bag)
    assert status == 0
    assert_near(result["fitted"], rover.truth)
    assert result["undetermined"] == ["model.paint"] and "model.paint" in text
    assert all(each["after"] < 0.5 * each["before"] for each in result["errors"].values())
    monkeypatch.chdir("/")
    loaded = parameters(load(tmp_path / "car.yaml"))
    assert {key: loaded[key].value for key in result["fitted"]} == result["fitted"]
    assert loaded["model.paint"].value == 3.0
    assert "model.paint" in (tmp_path / "car.yaml").read_text()
    assert Image.open(tmp_path / "car.png").width > 1000


def test_gaps_jumps_bad_states_and_utm_coordinates(identify, rover, bags, tmp_path):
    states = rover.states.copy()
    time = states[:, 0]
    states[:, 1:3] += (4e5, 5.4e6)
    states[time > 15.0, 1] += 3.0  # localisation jumps
    states[::40, 4] = np.nan
    states = states[((time < 6.0) | (time > 8.0)) & ((time < 11.0) | (time > 11.3))]
    status, result, _ = identify(bags.write(tmp_path / "bag", rover.rows(states=states)))
    assert status == 0
    assert_near(result["fitted"], rover.truth, share=0.15)
    assert "bad states" in result["notes"][0]


def test_kept_values_stay(identify, rover):
    _, result, _ = identify(rover.bag, "--keep", "model.*_lag", "--set", "model.drive_lag=3e-1")
    assert not any(key.endswith("lag") for key in result["fitted"])
    assert load("car.yaml").model[:2] == (0.3, 0.2)


def test_commands_that_did_not_drive_the_vehicle_give_no_file(identify, rover, bags, tmp_path):
    end = rover.states[-1, 0]
    rows = [
        (2 * bags.epoch + end - time if "cmd" in topic else time, topic, message)
        for time, topic, message in rover.rows()
    ]
    status, result, _ = identify(bags.write(tmp_path / "bag", rows))
    assert status == 1 and "does not explain" in result["failure"]
    assert (tmp_path / "car.png").exists() and not (tmp_path / "car.yaml").exists()


def test_reversed_slow_steering_and_a_speed_loop_under_a_joystick(identify, bags, tmp_path):
    def rates(state, command):
        _, _, yaw, speed, _, wheels = state
        steering = (command[0] - 0.04) / -0.8
        error = command[1] - speed
        rate = speed * math.tan(wheels) / 0.33
        return (
            speed * math.cos(yaw),
            speed * math.sin(yaw),
            rate,
            error * (2.5 if error > 0.0 else 6.0),
            1000.0 * (rate - state[4]),
            min(max(1000.0 * (steering - wheels), -1.0), 1.0),
        )

    states, commands = bags.drive(rates, 6, 30.0, 2, (0.2, 0.05), ((-0.2, 0.25), (0.5, 2.5)))
    rows = [(t, "/odom", bags.odometry(t, *state)) for t, *state in states]
    rows += [(t, "/drive", bags.ackermann(0.0, *command)) for t, *command in commands]
    model = ("type=kinematic_bicycle", "wheelbase=0.33", "rear_length=0")
    options = sets(*(f"model.{item}" for item in model), "actions.steering.rate=1.5")
    bag = bags.write(tmp_path / "bag", rows, "sqlite3")
    status, result, _ = identify(bag, *options, config="f1tenth")
    assert status == 0
    truth = {"delay.steering": 0.2, "delay.acceleration": 0.05, "actions.steering.rate": 1.0}
    truth |= {"command.steering_gain": -0.8, "command.steering_offset": 0.04}
    truth |= {"command.speed_gain": 2.5, "command.braking_gain": 6.0}
    assert_near(result["fitted"], truth)
    tuned = load("car.yaml")
    assert tuned.model.wheelbase == pytest.approx(0.33, rel=0.03)
    assert tuned.plant.speed_gain == tuned.command.speed_gain


@pytest.mark.parametrize(("top_speed", "at_the_limit"), [(5, False), (30, True)])
def test_grip_is_fitted_only_after_driving_at_the_limit(identify, top_speed, at_the_limit):
    noise = (f"plant.noise.{item}" for item in NOISE)
    car = sets(*noise, f"limits.max_speed={top_speed}", "mppi.samples=256", "mppi.threads=1")
    main(["sim", "--duration", "30", "--record", "bag", *car])
    wrong = sets("model.grip=1.3", "delay.steering=0.035", "model.steering_lag=0.104")
    status, result, _ = identify("bag", *wrong, config="formula_student")
    assert status == 0
    assert_near(result["fitted"], {"delay.steering": 0.05, "model.steering_lag": 0.08}, share=0.2)
    assert ("model.grip" not in result["undetermined"]) == at_the_limit
    assert load("car.yaml").model.grip == (pytest.approx(1.0, rel=0.07) if at_the_limit else 1.3)


def test_a_sliding_car_whose_odometry_has_no_lateral_velocity(identify):
    noise = (f"plant.noise.{item}" for item in ("position=0.005", "speed=0.03", *NOISE[1::2]))
    car = sets(*noise, "model.grip=0.85", "delay.steering=0.04", "mppi.samples=512")
    main(["sim", "--config", "f1tenth", "--duration", "25", "--record", "bag.db3", *car])
    status, result, _ = identify(
        "bag.db3", "--set", "state.lateral_velocity=false", config="f1tenth"
    )
    assert status == 0 and "from the poses" in result["notes"][0]
    found = load("car.yaml")
    assert found.delay["steering"] + found.model.steering_lag == pytest.approx(0.04, abs=0.01)
    assert found.command.steering_gain == pytest.approx(1.0, rel=0.1)
    assert found.model.grip == pytest.approx(0.85, rel=0.07)


def test_a_limit_that_was_never_reached_stays(identify, rover, tmp_path):
    """Down to the fastest command, 1.5 m/s, any ceiling explains the drive."""
    source = rover.config.with_suffix(".py").read_text().replace("paint", "ceiling")
    capped = "min(action.speed, self.ceiling)"
    source = source.replace(
        "action.speed + (state.speed - action.speed)", f"{capped} + (state.speed - {capped})"
    )
    (tmp_path / "capped.py").write_text(source)
    for start, low, high in ((3.0, 3.0, 3.0), (0.9, 1.3, 1.6)):
        options = sets("model.type=capped.py:Rover", f"model.ceiling={start}")
        assert identify(rover.bag, "--force", *options)[0] == 0
        assert low <= load("car.yaml").model.ceiling <= high


def test_ros_reads_the_file_as_it_was_written(tmp_path):
    pytest.importorskip("rclpy")
    values = {"preset": "f1tenth", "command.steering_offset": 1e-5, "model.grip": 1}
    values |= {"safety.map_timeout": math.inf, "state.steering_joints": ["on", "1"]}
    (tmp_path / "car.yaml").write_text(parameter_file(values, ["a\nb: 'c'"]))
    script = (
        "import json, rclpy; rclpy.init()\n"
        "node = rclpy.create_node('n', automatically_declare_parameters_from_overrides=True)\n"
        "print(json.dumps({k: p.value for k, p in node.get_parameters_by_prefix('').items()}))"
    )
    local = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1"}
    command = [sys.executable, "-c", script, "--ros-args", "--params-file", tmp_path / "car.yaml"]
    out = subprocess.check_output(command, env=os.environ | local | {"ROS_DOMAIN_ID": "88"})
    read = json.loads(out.splitlines()[-1])
    assert {key: read[key] for key in values} == values and type(read["model.grip"]) is float


@pytest.mark.parametrize("rate", [0.7, 20.0, math.inf])
def test_the_ramp_against_fine_steps(rate):
    random = np.random.default_rng(3)
    starts = np.sort(random.uniform(0.0, 1.5, 30)).round(2)  # some are equal
    targets, dt = random.normal(size=30), 2e-5
    fine, value, total = np.arange(0.0, 2.0, dt), targets[0], []
    for target in targets[np.maximum(np.searchsorted(starts, fine, "right") - 1, 0)].tolist():
        value += min(max(target - value, -rate * dt), rate * dt)
        total.append(value * dt)
    times = np.sort(random.uniform(0.0, 1.9, (3, 20)))
    expected = np.interp(times, fine + dt, np.cumsum(total))
    actual = ramp_integral(starts, targets, rate, times)
    np.testing.assert_allclose(np.diff(actual), np.diff(expected), atol=3e-4)
