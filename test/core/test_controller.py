"""The controller as a Python user meets it."""

import math
import os
import subprocess
import sys
import threading
import tracemalloc
from typing import NamedTuple

import numpy as np
import pytest
from numba.core import event

from mppi_ros import Actuator, Grid, InputError, Limits, MppiController, MppiSettings, Spline
from mppi_ros.backends import choice
from mppi_ros.costs.offset import Offset
from mppi_ros.costs.speed import Speed
from mppi_ros.models.kinematic_bicycle import KinematicBicycle, State

CAR, SMALL = KinematicBicycle(), MppiSettings(samples=512, steps=16, dt=0.1)
ANGLES = np.linspace(0, math.tau, 80)
RING = 20 * np.column_stack([np.sin(ANGLES), 1 - np.cos(ANGLES)])


class Beacon(NamedTuple):
    """A cost on a world point."""

    x: float = 0.0
    y: float = 0.0
    weight: float = 0.0

    def running(self, state, action, context):
        return self.weight * math.hypot(state.x - self.x, state.y - self.y)


def costs(speed=4.0, beacon=Beacon()):
    return [Offset(), Speed(target=speed), beacon]


def make(backend="cpu", points=RING, **arguments):
    controller = MppiController(CAR, costs(), backend=backend, **{"settings": SMALL} | arguments)
    controller.set_spline(points)
    return controller


def drive(controller, state, start=0.0, seconds=8.0):
    for time in np.arange(start, start + seconds, 0.02):
        state = CAR.step(state, controller.generate_action(state, time), 0.02)
    return state


@pytest.mark.parametrize("origin", [(0.0, 0.0), (691_234.5, 5_335_678.25)])
def test_it_follows_a_spline_anywhere_on_earth(backend, origin):
    controller = make(backend, RING + origin)
    state = drive(controller, State(origin[0], origin[1] - 1.0))
    assert math.hypot(state.x - origin[0], state.y - origin[1] - 20) == pytest.approx(20, abs=0.1)
    assert state.speed == pytest.approx(4, abs=0.2)
    assert controller.status.offset == pytest.approx(0, abs=0.1)
    np.testing.assert_allclose(controller.replay().states[0, 0, :2], state[:2], atol=0.1)


def test_a_cost_on_a_world_point_is_exact_in_utm(backend):
    x, y = 691_234.567, 5_335_678.912
    controller = make(backend, RING + (x, y))
    controller.update(costs=costs(beacon=Beacon(x + 3.0, y + 0.25, 1.0)))
    controller.generate_action(State(x, y, 0.0, 2.0), 0.0)
    rollouts = controller.replay(20)
    distances = np.hypot(*(rollouts.states[:, 1:, :2] - (x + 3.0, y + 0.25)).T).T
    np.testing.assert_allclose(rollouts.costs[:, :, 2], distances, atol=1e-4)


def test_the_origin_follows_a_long_drive(backend):
    controller = make(backend, [(0, 0), (1000, 0)])
    controller.update(costs=costs(25.0))
    state = drive(controller, State(speed=25.0), seconds=14.0)
    assert state.x > 340
    assert abs(state.y) < 0.3


def test_with_weak_brakes_it_stops_before_the_end(backend):
    controller = make(backend, [(0, 0), (30, 0)])
    controller.update(actuators={"acceleration": Actuator(-1.0, 3.0, sigma=1.0)})
    state = drive(controller, State(), seconds=20.0)
    assert 29 < state.x < 30
    assert state.speed < 0.05


def test_a_seed_repeats_and_another_differs(backend):
    ends = [
        drive(make(backend, settings=SMALL._replace(seed=s)), State(), 0, 0.5) for s in (1, 1, 2)
    ]
    assert ends[0] == ends[1] != ends[2]


def test_nothing_compiles_once_it_is_made(backend):
    controller = make(backend)
    with event.install_recorder("numba:compile") as compiles:
        state = drive(controller, State(), seconds=4.0)
        controller.update(
            model=CAR._replace(wheelbase=1.54),
            costs=costs(6),
            limits=Limits(max_speed=9),
            settings=SMALL._replace(gamma=0.9),
            actuators={"steering": Actuator(-0.4, 0.4, 2, 0.1)},
        )
        for values in (np.array(state, np.float32), list(state), [round(x) for x in state]):
            controller.generate_action(values, 4)
        controller.set_spline(np.column_stack([np.arange(60_000), np.zeros(60_000)]))
        controller.set_spline(Spline(RING.astype(np.float32), left=2, speeds=8))
        controller.set_map(Grid(np.zeros((900, 900), int), 1))
        assert drive(controller, state, 4.0, 4.0).speed == pytest.approx(6, abs=0.3)
        controller.replay(100)
    assert not compiles.buffer


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"costs": costs(9.0)[:2]}, "need a new controller"),
        ({"costs": costs(9.0), "settings": SMALL._replace(steps=9)}, "mppi.steps: changing"),
        ({"costs": costs(9.0), "model": CAR._replace(wheelbase=-1.0)}, "model.wheelbase: must"),
        ({"costs": costs(math.nan)}, "costs.speed.target: must be a number"),
        ({"actuators": {"throttle": Actuator()}}, "no action 'throttle'; the model has steering"),
        ({"settings": SMALL._replace(correlation=(1, 2, 2, 1))}, "mppi.correlation"),
    ],
)
def test_a_refused_change_changes_nothing(change, reason):
    changed, untouched = make(), make()
    with pytest.raises(InputError, match=reason):
        changed.update(**change)
    assert drive(changed, State(), 0, 0.2) == drive(untouched, State(), 0, 0.2)


@pytest.mark.parametrize(
    ("state", "time"),
    [(State(math.nan), 0.0), (State(), math.inf), ((0.0, 0.0), 0.0), ("abcde", 0.0), (None, 0.0)],
)
def test_a_bad_state_is_refused_and_leaves_no_trace(state, time):
    refused, untouched = make(), make()
    with pytest.raises(InputError, match=r"finite state \(x, y, yaw, speed"):
        refused.generate_action(state, time)
    assert drive(refused, State(), 0, 0.2) == drive(untouched, State(), 0, 0.2)


def test_costs_that_follow_a_spline_need_one():
    controller = MppiController(CAR, costs(), backend="cpu", settings=SMALL)
    with pytest.raises(InputError, match="call set_spline"):
        controller.generate_action(State(), 0.0)


@pytest.mark.parametrize("seed", range(3))
def test_consecutive_actions_keep_their_limits_at_any_timing(backend, seed):
    limits = {"steering": Actuator(-0.2, 0.3, 0.4, 0.5), "acceleration": Actuator(-2, 1, 3, 5.0)}
    low, high, rate, _ = np.transpose(list(limits.values()))
    controller, random = make(backend, actuators=limits), np.random.default_rng(seed)
    time, last = 0.0, controller.generate_action(State(), 0.0)
    for gap in random.choice([0.0, 1e-4, 0.01, 0.07, 0.3, 5.0], 200):
        time += gap
        action = np.array(controller.generate_action(State(*random.normal(0, 3, 5)), time))
        assert ((low <= action) & (action <= high)).all()
        assert (abs(action - last) <= rate * gap + 1e-9).all()
        last = action


def test_it_waits_for_the_given_mutex_and_logs_to_the_given_function():
    mutex, log, actions = threading.Lock(), [], []
    controller = make(mutex=mutex, logger=lambda level, text: log.append(text))
    assert "backend cpu" in log[0]
    call = threading.Thread(target=lambda: actions.append(controller.generate_action(State(), 0.0)))
    with mutex:
        call.start()
        call.join(0.2)
        assert not actions
    call.join()
    assert actions


def test_replays_in_another_thread_do_not_change_the_actions(backend):
    watched, alone, done = make(backend), make(backend), threading.Event()

    def watch():
        while not done.wait(1e-4):
            assert np.isfinite(watched.replay(50).states).all()

    for controller in (watched, alone):
        controller.generate_action(State(), 0.0)
    display = threading.Thread(target=watch)
    display.start()
    end = drive(watched, State(), 0.02, 2.0)
    done.set()
    display.join()
    assert end == drive(alone, State(), 0.02, 2.0)


def test_calls_keep_no_memory(backend):
    controller = make(backend, settings=SMALL._replace(samples=32))
    drive(controller, State(), 0.0, 1.0)
    tracemalloc.start()
    drive(controller, State(), 1.0, 100.0)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 5000  # bytes, after 5,000 calls


def test_a_gpu_that_cannot_be_used_is_an_error_and_no_move_to_the_cpu(monkeypatch):
    monkeypatch.setattr(choice, "gpu_present", lambda: True)
    monkeypatch.setitem(sys.modules, "mppi_ros.backends.cuda", None)  # as without the extra
    with pytest.raises(InputError, match="there is a GPU, but it is not usable.*cuda12"):
        make("auto")


def test_without_a_gpu_auto_says_so_and_cuda_is_refused(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    log = []
    assert make("auto", logger=lambda level, text: log.append(text)).backend == "cpu"
    assert "no NVIDIA GPU was found" in log[0]
    with pytest.raises(InputError, match="none was found"):
        make("cuda")


PROGRAM = """
import sys
from typing import NamedTuple
from helper import target
from mppi_ros import MppiController

class State(NamedTuple):
    value: float

class Hold(NamedTuple):
    def step(self, state: State, action: State, dt):
        return action

    def running(self, state, action, context):
        return (state.value - target()) ** 2

controller = MppiController(Hold(), [Hold()], backend=sys.argv[1])
print([controller.generate_action([0.0], 0.02 * i) for i in range(100)][-1].value)
assert not {"rclpy", "mujoco", "matplotlib"} & sys.modules.keys()
"""


def test_an_edit_to_a_helper_in_another_file_never_runs_stale_code(backend, tmp_path):
    (tmp_path / "main.py").write_text(PROGRAM)
    for target in (0.5, -0.25):
        (tmp_path / "helper.py").write_text(f"def target():\n    return {target}\n")
        command = [sys.executable, os.fspath(tmp_path / "main.py"), backend]
        assert float(subprocess.check_output(command)) == pytest.approx(target, abs=0.1)
