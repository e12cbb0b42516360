"""The models, as plain Python, against their differential equations."""

import math

import pytest
from scipy.integrate import solve_ivp

from mppi_ros.core.declarations import signature
from mppi_ros.models.differential_drive import DifferentialDrive
from mppi_ros.models.kinematic_bicycle import KinematicBicycle
from mppi_ros.models.omnidirectional import Omnidirectional


def after(model, action, seconds=2.0, dt=0.05):
    declared = signature(model)
    state = declared.state()
    for _ in range(round(seconds / dt)):
        state = model.step(state, declared.action(*action), dt)
    return state


@pytest.mark.parametrize("lag", [0.03, 0.08, 0.5])
@pytest.mark.parametrize("left", [0.0, -0.4])
def test_velocities_follow_their_commands_with_a_lag(lag, left):
    def rates(_, state):
        _, _, yaw, u, v, r = state
        cos, sin = math.cos(yaw), math.sin(yaw)
        lagging = (0.8 - u) / lag, (left - v) / lag, (1.2 - r) / lag
        return u * cos - v * sin, u * sin + v * cos, r, *lagging

    exact = solve_ivp(rates, (0, 2), [0] * 6, rtol=1e-8).y[:, -1]
    assert after(Omnidirectional(lag), (0.8, left, 1.2)) == pytest.approx(exact, abs=2e-3)
    if not left:
        state = after(DifferentialDrive(lag), (0.8, 1.2))
        assert state == pytest.approx(exact[[0, 1, 2, 3, 5]], abs=2e-3)


def test_no_lag_is_instant():
    assert after(DifferentialDrive(0.0), (0.5, 0.0), 0.05) == pytest.approx((0.025, 0, 0, 0.5, 0))


def test_the_bicycle_backs_round_its_turning_centre_only_if_it_may():
    model = KinematicBicycle(wheelbase=2.0, rear_length=0.5, reverse_speed=1.0)
    state, centre = after(model, (0.4, -2.0)), complex(-0.5, 2.0 / math.tan(0.4))
    assert state.speed == -1.0 and state.yaw == pytest.approx(-1.75 / centre.imag)
    turned = centre - centre * complex(math.cos(state.yaw), math.sin(state.yaw))
    assert complex(state.x, state.y) == pytest.approx(turned, abs=1e-4)
    assert not any(after(model._replace(reverse_speed=0.0), (0.4, -2.0)))
