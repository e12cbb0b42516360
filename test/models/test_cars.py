"""The cars with tyres, run as plain Python, against textbook results."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mppi_ros.models.car import CarAction
from mppi_ros.models.chassis import ChassisState
from mppi_ros.models.dynamic_bicycle import DynamicBicycle
from mppi_ros.models.single_track import SingleTrack

CARS = pytest.mark.parametrize("car", [DynamicBicycle(), SingleTrack()], ids=["fs", "f1tenth"])


def hold(car, state, action, seconds, dt):
    for _ in range(round(seconds / dt)):
        state = car.step(state, action, dt)
    return state


def pacejka_car(_, state, command, acceleration):
    """The Formula Student car as differential equations."""
    _, _, yaw, u, v, r, delta = state
    peak, fx = 1.6 * (190 * 9.81 + 1.9 * u * u) / 2, 95 * acceleration

    def side(angle):
        b = 12.56 * angle
        shape = math.sin(1.38 * math.atan(b + 0.58 * (b - math.atan(b))))
        return -math.sqrt(peak**2 - fx**2) * shape

    steered, rear = side(math.atan2(v + 0.765 * r, u) - delta), side(math.atan2(v - 0.765 * r, u))
    front = steered * math.cos(delta) + fx * math.sin(delta)
    forward = fx * (1 + math.cos(delta)) - steered * math.sin(delta) - 0.7 * u * u - 180
    world = complex(u, v) * np.exp(1j * yaw)
    dynamics = forward / 190 + v * r, (front + rear) / 190 - u * r, 0.765 * (front - rear) / 110
    return [world.real, world.imag, r, *dynamics, (command - delta) / 0.08]


@pytest.mark.parametrize(("speed", "action"), [(3, (0.4, 2)), (12, (0.14, 1)), (22, (-0.04, -9))])
@pytest.mark.parametrize(("dt", "tolerance"), [(0.002, 0.01), (0.0625, 0.2)])
def test_dynamic_bicycle_solves_its_equations(speed, action, dt, tolerance):
    start = ChassisState(speed=speed)
    exact = solve_ivp(pacejka_car, (0, 1), start, "Radau", args=action, rtol=1e-7).y[:, -1]
    stepped = hold(DynamicBicycle(), start, CarAction(*action), 1, dt)
    assert stepped == pytest.approx(exact, abs=tolerance)


@pytest.mark.parametrize("dt", [0.002, 0.0625])
def test_single_track_understeers_as_the_textbook_says(dt):
    car, speed, steering = SingleTrack(), 5.0, 0.08
    gradient = (1 / 4.718 - 1 / 5.4562) / (1.0489 * 9.81)
    end = hold(car, ChassisState(speed=speed), CarAction(steering, 0), 3, dt)
    assert end.yaw_rate == pytest.approx(speed * steering / (0.3302 + gradient * speed**2), 1e-3)


@pytest.mark.parametrize(("limit", "least", "most"), [(10.29, 10.0, 10.3), (100, 30, 60)])
def test_single_track_saturates_at_its_lateral_limit(limit, least, most):
    states = [ChassisState(speed=8)]
    for _ in range(200):
        states.append(SingleTrack(lateral_limit=limit).step(states[-1], CarAction(0.3, 0), 0.002))
    course = [state.yaw + math.atan2(state.lateral_speed, state.speed) for state in states]
    assert least < 8 * np.diff(course).max() / 0.002 < most


@CARS
@pytest.mark.parametrize("dt", [0.001, 0.0625])
def test_brakes_hold_the_car_still_and_never_reverse_it(car, dt):
    stopped = hold(car, ChassisState(speed=2), CarAction(0.4, -8), 1, dt)
    later = hold(car, stopped, CarAction(-0.4, -8), 1, dt)
    assert later.speed == 0
    assert later[:3] == pytest.approx(stopped[:3], abs=1e-4)


@CARS
def test_a_car_pulls_away_on_the_kinematic_circle(car):
    end = hold(car, ChassisState(), CarAction(0.2, 1.5), 1, 0.0625)
    curvature = math.tan(0.2) / (car.front_axle + car.rear_axle)
    assert end.speed > 0.4
    assert end.yaw_rate / end.speed == pytest.approx(curvature, rel=0.12)


@CARS
def test_coarse_steps_stay_stable_whatever_the_driver_does(car):
    random = np.random.default_rng(0)
    for _ in range(100):
        state = ChassisState(speed=random.choice([0, 0.3, 2, 8]))
        for action in random.uniform((-0.4, -9), (0.4, 9), (30, 2)):
            state = car.step(state, CarAction(*action), 0.0625)
            assert state.speed >= 0
            assert abs(state.yaw_rate) < 20
            assert abs(state.lateral_speed) < 15


def test_grip_lowers_the_peak_and_leaves_the_stiffness():
    def side_acceleration(grip, slip):
        start = ChassisState(speed=10, lateral_speed=-10 * slip)
        end = DynamicBicycle(grip=grip).step(start, CarAction(0, 0), 1e-5)
        return (end.lateral_speed - start.lateral_speed) / 1e-5

    peaks = [max(side_acceleration(g, s) for s in np.linspace(0, 0.3, 100)) for g in (0.7, 1)]
    assert peaks == pytest.approx(np.array([0.7, 1]) * 1.6 * (9.81 + 1.0), rel=2e-3)
    assert side_acceleration(0.7, 1e-3) == pytest.approx(side_acceleration(1, 1e-3), rel=2e-3)


@pytest.mark.parametrize("speed", [15, 25, 35])
def test_a_change_of_direction_at_the_limit_comes_no_sooner_in_coarse_steps(speed):
    """A plan that counts on more than the car can do ends in a weave."""
    lock = 1.53 * 0.85 * 1.6 * (9.81 + 0.01 * speed**2) / speed**2  # for 85% of the grip
    start = ChassisState(speed=speed)
    exact = stepped = hold(DynamicBicycle(), start, CarAction(-lock, 3), 0.6, 0.002)
    for command in np.minimum(-lock + 0.075 * np.arange(1, 11), lock):
        action = CarAction(command, 3)
        exact = solve_ivp(pacejka_car, (0, 0.05), exact, "Radau", args=action, rtol=1e-7).y[:, -1]
        stepped = DynamicBicycle().step(stepped, action, 0.05)
    assert math.dist(stepped[:2], exact[:2]) < 0.05


@pytest.mark.parametrize(("rear", "dt"), [(5.4562, 0.1), (5.4562, 0.2), (10, 0.05), (10, 0.1)])
def test_single_track_settles_in_long_steps(rear, dt):
    car, start = SingleTrack(rear_stiffness=rear), ChassisState(speed=8)
    fine, coarse = (hold(car, start, CarAction(0.03, 3), 1.2, step) for step in (0.002, dt))
    assert coarse.yaw_rate == pytest.approx(fine.yaw_rate, abs=0.03)
