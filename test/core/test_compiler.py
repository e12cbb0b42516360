"""Compiled Python against the same Python run by the interpreter."""

import math
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
import pytest

from mppi_ros import Actuator, InputError, MppiController, MppiSettings
from mppi_ros.core.predictor import Predictor
from mppi_ros.core.problem import Problem
from mppi_ros.core.program import Program
from mppi_ros.core.settings import Footprint, Limits

GAINS = (0.5, -1.5, 2.0)
ROTATION = np.array([[0.6, -0.8], [0.8, 0.6]])


def dead_band(value, width=0.5):
    if abs(value) < width:
        return 0
    return value - math.copysign(width, value)


def first_above(value):
    for i, gain in enumerate(GAINS):
        if gain < 0:
            continue
        if value * gain > 1:
            break
        value += 0.25 * i + 0.1
    return value


def root(value):
    guess, rounds = 1 + value, 0
    while rounds < 6:
        guess, rounds = (guess + value / guess) / 2, rounds + 1
    return guess


def nested(a, b):
    def scaled(value):
        return value * b

    if a > 1:
        low, high = b, a
    elif -1 < a <= 1 and not b > 0 or b > 2:
        low, high = scaled(a), 2
    else:
        return -7
    return high - low


def with_arrays(a, b):
    rates = np.zeros(3)
    alias = rates
    rates[0] = a
    if a > b:
        rates[1:] = np.cos([a, b])
        alias += 1
    elif b > 1:
        rates = rates * 2
    first, *_, last = np.clip(rates, None, 1.5)
    distances = np.linalg.norm(ROTATION - np.array([a, b], dtype=float), axis=1)
    return (
        *(first, last, alias.sum(), distances.min(), np.max(np.where(rates > 0.5, rates, -b))),
        *(np.interp(a, [-1, 0, 2], GAINS), np.polyval(GAINS, b), np.maximum(0, rates).mean()),
    )


def with_lists(a, b):
    values, seen = [a, b], 0
    for i in range(2):
        if values[i] > 1:
            break
        values[1 - i] -= 1
    values[0] *= 2
    larger = (seen := a) if a > b else b
    return *values, larger + seen, sum(map(partial(dead_band, width=0.2), values))


def features(a, b):
    """One result for each thing that the compiler claims to understand."""
    size, unit = abs(a) + 0.1, a / 3.1
    return (
        *(math.sin(30 * a), math.cos(30 * a), math.tan(unit), math.atan(a * b), math.atan2(a, b)),
        *(math.asin(unit), math.acos(unit), math.tanh(a * b), math.sinh(a), math.cosh(a)),
        *(math.exp(a * b), math.log(size), math.log10(size), math.log(size, 3), math.log1p(size)),
        *(math.sqrt(size), size**b, a**3, size**-1.5, 2**a, math.hypot(a, b, 1), a / size),
        *(math.floor(a), math.ceil(a), int(a), round(a), a // 0.7, a % 0.7, math.fmod(a, 0.7)),
        *(math.remainder(9 * a, math.tau), math.degrees(a), math.dist((a, b), (1, 2))),
        *(min(a, b, 1), max([a, b]), np.clip(a, -1, 2), np.sign(a), np.where(a > b, a, 0.5)),
        *(*ROTATION @ np.array([a, b]), *with_arrays(a, b), *with_lists(a, b)),
        *(math.asinh(a), math.atanh(unit), *divmod(a, 0.9)),
        *(dead_band(a), dead_band(b, width=1), first_above(a), root(size), nested(a, b)),
        *(a if a > b else 2 * b, (a > 0) + (b > 0), float(any(x > 1 for x in (a, b)))),
        sum(gain * a**i for i, gain in enumerate(GAINS)),
    )


Results = NamedTuple("Results", [(f"r{i}", float) for i in range(len(features(1.0, 1.0)))])


class Pair(NamedTuple):
    a: Annotated[float, Actuator(min=-3.0, max=3.0, sigma=1.0)]
    b: Annotated[float, Actuator(min=-3.0, max=3.0, sigma=1.0)]


class Everything(NamedTuple):
    def step(self, state: Results, action: Pair, dt: float) -> Results:
        return Results(*features(*action))


class Free(NamedTuple):
    def running(self, state, action, context):
        return 0


def test_kernels_compute_what_python_does(backend):
    settings = MppiSettings(samples=600, steps=1, correlation_time=0.0, smallest_scale=1.0)
    controller = MppiController(Everything(), [Free()], backend=backend, settings=settings)
    controller.generate_action([0.0] * len(Results._fields), 0.0)
    rollouts = controller.replay(600)
    expected = [features(*map(float, pair)) for pair in rollouts.actions[:, 0]]
    np.testing.assert_allclose(rollouts.states[:, 1], expected, rtol=2e-5, atol=2e-5)


class Picked(NamedTuple):
    """Scores one result, so that a GPU's value of it shows in the sums."""

    picks: tuple[float, ...] = (0.0,) * len(Results._fields)

    def running(self, state, action, context):
        return sum(pick * value for pick, value in zip(self.picks, state, strict=True))


@pytest.mark.gpu
def test_the_gpu_computes_what_python_does():
    settings = MppiSettings(samples=1, steps=1, effective_samples=0.0, temperature=1.0)
    still = {name: Actuator(min=-3.0, max=3.0, sigma=0.0) for name in Pair._fields}
    controller = MppiController(
        Everything(), [Picked()], backend="cuda", settings=settings, actuators=still
    )
    pairs = np.random.default_rng(1).uniform(-3, 3, (40, 2)).astype(np.float32).tolist()
    for index, picks in enumerate(np.eye(len(Results._fields)).tolist()):
        controller.update(costs=[Picked(tuple(picks))])
        for pair in pairs:
            controller.reset(pair)
            controller.generate_action([0.0] * len(picks), 0.0)
            found = -controller._backend.sums[0, 0]
            assert found == pytest.approx(features(*pair)[index], rel=1e-4, abs=1e-4), index


def test_the_predictor_computes_what_python_does():
    predictor = Predictor(Everything())
    for pair in np.random.default_rng(0).uniform(-3, 3, (300, 2)).tolist():
        after = predictor.step([0.0] * len(Results._fields), pair, 1.0)
        np.testing.assert_allclose(after, features(*pair), rtol=1e-9, atol=1e-9)


class Point(NamedTuple):
    x: float = 0.0
    y: float = 0.0


def unbounded_loop(state):
    while state.x > 0:  # here
        state = Point(state.x - 1)


def prints(state):
    print(state.x)  # here


def misspelt(state):
    return state.z  # here


def undefined(state):
    return state.x * missing  # noqa: F821  # here


def variable_range(state):
    return sum(range(int(state.x)))  # here


def draws(state):
    return np.random.normal() + state.x  # here


def catches(state):
    try:  # here
        return 1 / state.x
    except ZeroDivisionError:
        return 0


def appends_sometimes(state):
    values = [0]
    if state.x > 0:
        values.append(1)  # here
    return sum(values)


def half_set(state):
    if state.x > 0:
        gain = 1
    return gain  # here


def solves(state):
    return np.linalg.solve(ROTATION, state)[0]  # here


def huge(state):
    return sum(math.sin(state.x * i) for i in range(10**9))  # here


def endless(state):
    for _ in range(10**9):
        state = state  # here


@pytest.mark.parametrize(
    ("helper", "reason"),
    [
        (unbounded_loop, "needs a bound"),
        (prints, "call of print"),
        (misspelt, r"no field 'z' in Point\(x, y\)"),
        (undefined, "'missing' is not defined"),
        (variable_range, "fixed when compiling"),
        (draws, "call of normal"),
        (catches, "cannot compile `try"),
        (appends_sometimes, "list cannot be changed"),
        (half_set, "'gain': it is not set on every path"),
        (solves, "this call of solve on the state"),
        (huge, "at most 20000 operations"),
        (endless, "more than 50000 statements"),
    ],
)
def test_unsupported_code_is_refused_at_the_users_line(helper, reason):
    class Model(NamedTuple):
        def step(self, state: Point, action: Pair, dt: float) -> Point:
            return Point(helper(state), 0.0)

    with open(__file__) as file:
        lines = list(enumerate(file, 1))[helper.__code__.co_firstlineno :]
    line = next(number for number, text in lines if text.endswith("# here\n"))
    with pytest.raises(InputError, match=f"test_compiler.py, line {line}: .*{reason}") as caught:
        MppiController(Model(), [Free()], backend="cpu")
    assert "\n" not in str(caught.value)


def test_a_step_that_returns_the_wrong_thing_is_refused():
    class Short(NamedTuple):
        def step(self, state: Point, action: Pair, dt: float) -> Point:
            return (state.x,)

    with pytest.raises(InputError, match=r"test_compiler.py, line \d+: step must return Point"):
        MppiController(Short(), [Free()], backend="cpu")


def test_arithmetic_on_parameters_stays_out_of_the_kernels():
    class Tuned(NamedTuple):
        angle: float = 0.3

        def step(self, state: Point, action: Pair, dt: float) -> Point:
            return Point(state.x + action.a * math.tan(self.angle), state.y)

    program = Program(Problem(Tuned(), (Free(),), (Actuator(),) * 2, Limits(), Footprint(), 0.1))
    assert "sin(" not in program._sources[False]
