"""A user's model, with its own names for states and actions, in closed loop."""

import math

import pytest

from mppi_ros.driver.status import Reason
from mppi_ros.errors import InputError

SOURCE = """
import math
from typing import Annotated, NamedTuple

from mppi_ros.core.declarations import Actuator


class State(NamedTuple):
    x: float
    y: float
    yaw: float
    v: float
    hitch: float


class Action(NamedTuple):
    throttle: Annotated[float, Actuator(min=-1.0, max=2.0, rate=2.0, sigma=0.5)]
    delta: Annotated[float, Actuator(min=-0.5, max=0.5, rate=1.0, sigma=0.1)]
    brush: Annotated[float, Actuator(min=0.5, max=3.0, rate=1.0, sigma=0.0)]


class Sweeper(NamedTuple):
    length: float = 1.2

    def step(self, state: State, action: Action, dt: float) -> State:
        travel = state.v * dt
        turn = travel * math.tan(action.delta) / self.length
        return State(
            state.x + travel * math.cos(state.yaw),
            state.y + travel * math.sin(state.yaw),
            state.yaw + turn,
            state.v + (action.throttle - state.v) * min(dt / 0.1, 1.0),
            state.hitch + turn - travel * math.sin(state.hitch),
        )

    def observe(self, odometry, joints):
        return {"v": odometry.linear[0]}
"""


@pytest.fixture
def sweeper(make_rig, tmp_path, monkeypatch):
    (tmp_path / "sweeper_model.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    settings = {
        "model.type": "sweeper_model:Sweeper",
        "costs.progress.weight": 1.0,
        "costs.offset.weight": 5.0,
        "command.type": "array",
        "command.roles": ["speed", "steering", "none"],
        "safety.stop_action": [0.0, 0.0, 1.5],
    }
    (tmp_path / "bare.yaml").write_text("/**:\n  ros__parameters:\n    preset: none\n")
    return lambda changes: make_rig(settings | changes, str(tmp_path / "bare.yaml"))


def test_roles_observe_and_joints_drive_and_stop_it(sweeper):
    rig = sweeper({})
    rig.plant.place(y=0.5, hitch=0.4, v=0.5)
    rig.run(0.03)
    assert rig.driver.state == pytest.approx(rig.states[-2], abs=0.01)
    rig.run(4.0)
    assert rig.state.v > 1.8 and abs(rig.state.y) < 0.15
    rig.tamper = lambda odometry: None
    assert rig.run(4.0, until=lambda: rig.driver.standing)
    assert rig.driver.reason is Reason.STALE_STATE and math.isclose(rig.state.v, 0.0, abs_tol=0.02)
    assert rig.commands[-1].action[::2] == (0.0, 1.5) and abs(rig.state.y) < 0.15


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"command.roles": [], "command.type": "twist"}, "command.roles"),
        ({"command.roles": ["speed", "steer", "none"]}, "throttle, delta, brush"),
        ({"safety.stop_action": [0.0]}, "safety.stop_action"),
    ],
)
def test_what_the_driver_cannot_know_is_asked_for(sweeper, changes, message):
    with pytest.raises(InputError, match=message):
        sweeper(changes)
