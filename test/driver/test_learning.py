"""Fields of the model that are corrected while driving."""

import math
from typing import Annotated, NamedTuple

import pytest

from mppi_ros import InputError, Setting
from mppi_ros.models.car import CarAction

NOISE = {"plant.noise.position": 0.02, "plant.noise.yaw": 0.0087, "plant.noise.speed": 0.1}


class State(NamedTuple):
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    speed: float = 0.0


class Cart(NamedTuple):
    wheelbase: Annotated[float, Setting("m", "Between the axles", gt=0, le=1.8, learnt=0.4)] = 1.53
    length: float = 2.8

    def check(self) -> None:
        if self.wheelbase > self.length:
            raise InputError("wheelbase exceeds length")

    def step(self, state: State, action: CarAction, dt: float) -> State:
        turn = dt * state.speed * math.tan(action.steering) / self.wheelbase
        x = state.x + dt * state.speed * math.cos(state.yaw + 0.5 * turn)
        y = state.y + dt * state.speed * math.sin(state.yaw + 0.5 * turn)
        return State(x, y, state.yaw + turn, max(state.speed + dt * action.acceleration, 0.0))


CART = {"model.type": f"{__file__}:Cart", "limits.max_speed": 7.0}


@pytest.mark.parametrize(("believed", "grip"), [(10.5, 1.0), (15.0, 0.9)])
def test_the_tyres_stiffness_is_found_beside_the_grip(make_rig, believed, grip):
    rig = make_rig(NOISE | {"plant.grip": grip}, track="demo")
    truth = rig.settings.model.tyre_b
    rig.set({"model.tyre_b": believed})  # the plant keeps its own
    rig.run(15.0)
    status = rig.driver.status()
    assert status.learnt == {"tyre_b": pytest.approx(truth, rel=0.05)}
    assert status.grip == pytest.approx(grip, abs=0.03)
    assert rig.controller.problem.model.tyre_b == status.learnt["tyre_b"]
    assert not rig.scorer.contacts


def test_a_users_field_is_learnt_and_can_be_turned_off_and_reset(make_rig):
    rig = make_rig(CART, track="demo")
    rig.set({"model.wheelbase": 1.25})
    rig.run(12.0)
    assert rig.driver.status().learnt["wheelbase"] == pytest.approx(1.53, rel=0.03)
    rig.set({"costs.progress.weight": 1.1})
    assert rig.controller.problem.model.wheelbase > 1.45
    rig.set({"model.wheelbase": 1.5})  # as a user would, having read the diagnostics
    assert rig.controller.problem.model.wheelbase == 1.5
    rig.set({"model.wheelbase": 1.25, "control.learning_time": 0.0})
    rig.run(3.0)
    assert rig.controller.problem.model.wheelbase == 1.25
    rig.set({"control.learning_time": 10.0})
    rig.run(8.0)
    assert rig.controller.problem.model.wheelbase > 1.35
    rig.driver.reset()
    rig.run(0.1)
    assert rig.controller.problem.model.wheelbase == 1.25


@pytest.mark.parametrize(("believed", "most"), [(1.0, 1.4), (1.7, 1.8)])
def test_a_field_keeps_to_its_share_and_to_its_declared_bounds(make_rig, believed, most):
    rig = make_rig(CART | {"model.wheelbase": 1.8}, track="demo")
    rig.set({"model.wheelbase": believed, "command.steering_gain": 0.9})
    rig.run(20.0)
    assert rig.driver.reason is None
    assert most - 0.04 < rig.driver.status().learnt["wheelbase"] <= most + 1e-9


def test_a_field_keeps_to_the_models_own_check(make_rig):
    rig = make_rig(CART, track="demo")
    rig.set({"model.wheelbase": 1.3, "model.length": 1.45})
    rig.run(12.0)
    assert rig.driver.reason is None and 1.4 < rig.controller.problem.model.wheelbase <= 1.45
    rig.set({"model.length": 1.35})
    assert rig.controller.problem.model.wheelbase == 1.3


def test_a_first_grip_that_is_set_while_running_counts(make_rig):
    rig = make_rig({"start_enabled": False})
    rig.run(0.1)
    rig.set({"grip.start": 0.6})
    assert rig.driver.status().grip == rig.controller.problem.model.grip == 0.6


@pytest.mark.parametrize("share", [-0.1, 1.0, math.nan])
def test_a_share_that_could_change_a_fields_sign_is_refused(share):
    with pytest.raises(InputError, match="learnt is a share"):
        Setting("m", "Between the axles", learnt=share)
