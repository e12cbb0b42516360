"""Every stage against the formulas in float64 NumPy, with the model run as ordinary Python."""

import math
from types import SimpleNamespace
from typing import Annotated, NamedTuple

import numpy as np
import pytest

from mppi_ros import Actuator, MppiController, MppiSettings
from mppi_ros.core.layout import MEAN, PEAK, SQUARE, WEIGHT
from mppi_ros.core.philox import philox

# From Random123's kat_vectors: counter, key, result.
KNOWN_ANSWERS = [
    ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
    ((0xFFFFFFFF,) * 4, (0xFFFFFFFF,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
    (
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        (0xA4093822, 0x299F31D0),
        (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
    ),
]


class State(NamedTuple):
    position: float
    velocity: float


class Action(NamedTuple):
    push: Annotated[float, Actuator(min=-1.0, max=2.0, rate=8.0, sigma=0.8)]
    pull: Annotated[float, Actuator(min=-3.0, max=3.0, sigma=0.5)]
    drag: Annotated[float, Actuator(min=0.0, max=1.0, rate=2.0, sigma=0.3)]


class Cart(NamedTuple):
    gain: float = 3.0

    def step(self, state: State, action: Action, dt: float) -> State:
        force = self.gain * action.push - math.sin(action.pull) - action.drag * state.velocity
        return State(state.position + state.velocity * dt, state.velocity + force * dt)


class Reach(NamedTuple):
    weight: float = 2.0
    cliff: float = math.inf  # beyond this velocity the cost is not a number

    def running(self, state, action, context):
        if state.velocity > self.cliff:
            return math.nan
        jerk = action.pull - context.previous_action.pull
        return self.weight * (state.position - 1.0) ** 2 + 0.1 * jerk**2

    def terminal(self, state, context):
        return self.weight * abs(state.velocity)


def oracle_philox(counter, key):
    c0, c1, c2, c3 = (np.asarray(word, np.uint64) for word in counter)
    mask, shift = np.uint64(0xFFFFFFFF), np.uint64(32)
    for i in range(10):
        k0, k1 = (
            np.uint64((k + i * w) % 2**32)
            for k, w in zip(key, (0x9E3779B9, 0xBB67AE85), strict=True)
        )
        p0, p1 = np.uint64(0xD2511F53) * c0, np.uint64(0xCD9E8D57) * c2
        c0, c1, c2, c3 = (p1 >> shift) ^ c1 ^ k0, p1 & mask, (p0 >> shift) ^ c3 ^ k1, p0 & mask
    return c0, c1, c2, c3


def oracle_normals(settings, call, actions):
    count = settings.steps * actions
    sample, draw = np.indices((settings.samples, -(-count // 4)))
    key = settings.seed % 2**32, settings.seed >> 32
    words = oracle_philox((sample, draw, call % 2**32, call >> 32), key)
    u = [(word.astype(float) + 0.5) / 2**32 for word in words]
    z = [
        np.sqrt(-2 * np.log(u[i])) * turn(2 * np.pi * u[i + 1])
        for i in (0, 2)
        for turn in (np.sin, np.cos)
    ]
    return np.stack(z, -1).reshape(settings.samples, -1)[:, :count].reshape(len(u[0]), -1, actions)


def oracle_call(s, cost, state, nominal, sent, first_dt, elapsed, call):
    """One generate_action. Returns every intermediate."""
    low, high, rate, sigma = np.transpose(
        [Action.__annotations__[n].__metadata__[0] for n in Action._fields]
    )
    z = oracle_normals(s, call, 3)
    rho = math.exp(-s.dt / s.correlation_time) if s.correlation_time else 0.0
    size = math.sqrt(s.dt) if rho == 1 else math.sqrt(1 - rho**2)
    correlation = np.reshape(s.correlation or np.eye(3), (3, 3))
    steps = z @ (size * sigma[:, None] * np.linalg.cholesky(correlation)).T
    steps *= (s.smallest_scale ** (np.arange(s.samples) % 4 / 3))[:, None, None]
    b = np.zeros_like(z)
    for t in range(s.steps):
        b[:, t] = rho * b[:, t - 1] + steps[:, t]

    durations = [first_dt] + [s.dt] * (s.steps - 1)
    costs, actions = np.zeros(z.shape[:2]), np.zeros_like(z)
    for k in range(s.samples):
        x, last = state, sent
        for t, dt in enumerate(durations):
            wanted = np.clip(nominal[t] + b[k, t], last - rate * dt, last + rate * dt)
            context = SimpleNamespace(previous_action=Action(*last))
            last = actions[k, t] = np.clip(wanted, low, high)
            x = Cart().step(x, Action(*last), dt)
            costs[k, t] = cost.running(x, Action(*last), context) * dt / s.dt
        costs[k, -1] += cost.terminal(x, None)

    def from_here_on(values):
        return values[:, ::-1].cumsum(1)[:, ::-1]

    to_go, before = from_here_on(costs), costs.cumsum(1) - costs
    density = from_here_on(-0.5 * (z**2).sum(2))
    log_w = -(to_go + s.gamma * before) / s.temperature - s.alpha * density
    log_w[~np.isfinite(to_go[:, 0])] = -np.inf
    w = np.exp(log_w - log_w.max(0))
    mean = nominal + (w[..., None] * b).sum(0) / w.sum(0)[:, None]
    plan, last = np.zeros_like(mean), sent
    for t, dt in enumerate(durations):
        last = np.clip(mean[t], last - rate * dt, last + rate * dt)
        slack = s.overshoot * sigma * (t < s.steps - 1)
        last = plan[t] = np.clip(last, low - slack, high + slack)
    blend = 1 - math.exp(-elapsed / s.momentum) if s.momentum else 1.0
    moments = (np.arange(3000) + 0.5) / 3000 * (elapsed if elapsed > s.dt else 0.0)
    held = np.minimum(np.searchsorted(np.cumsum(durations), moments), s.steps - 1)
    change = blend * (np.clip(plan[held], low, high).mean(0) - sent)
    action = sent + np.clip(change, -rate * elapsed, rate * elapsed)
    return SimpleNamespace(
        actions=actions, whole=to_go[:, 0], log_w=log_w, w=w, mean=mean, plan=plan, action=action
    )


@pytest.mark.parametrize(("counter", "key", "expected"), KNOWN_ANSWERS)
def test_philox_gives_the_published_answers(counter, key, expected):
    assert tuple(word % 2**32 for word in philox(counter, *key)) == expected
    assert tuple(map(int, oracle_philox(counter, key))) == expected


BASE = MppiSettings(samples=333, steps=7, dt=0.1, effective_samples=0.0, temperature=2.0, seed=5)
CASES = {
    "default": (BASE, Reach()),
    "classic": (
        BASE._replace(correlation_time=math.inf, smallest_scale=1.0, gamma=0.0, alpha=0.1),
        Reach(),
    ),
    "white, correlated, momentum": (
        BASE._replace(
            correlation_time=0.0,
            correlation=(1, 0.5, -0.2, 0.5, 1, 0.1, -0.2, 0.1, 1),
            gamma=0.4,
            overshoot=0.1,
            momentum=0.05,
            seed=2**40 + 17,
        ),
        Reach(),
    ),
    "some samples not finite": (BASE, Reach(cliff=0.6)),
    "one sample, one step": (BASE._replace(samples=1, steps=1), Reach()),
    "long horizon": (BASE._replace(samples=40, steps=420, dt=0.002), Reach(0.02)),
    "many samples": (BASE._replace(samples=17_001, steps=2), Reach()),
}


@pytest.mark.parametrize("case", CASES)
def test_every_stage_matches_the_formulas(backend, case):
    settings, cost = CASES[case]
    controller = MppiController(Cart(), [cost], backend=backend, settings=settings)
    nominal, sent, dt = np.zeros((settings.steps, 3)), np.zeros(3), settings.dt
    state = State(0.2, -0.1)
    # Time, seconds since the last call, steps dropped, and what is left of the first step.
    calls = [(0.0, dt, 0, dt), (0.4 * dt, 0.4 * dt, 0, 0.6 * dt), (1.9 * dt, 1.5 * dt, 2, 1.1 * dt)]
    for call, (time, elapsed, dropped, first_dt) in enumerate(calls):
        nominal = nominal[np.minimum(np.arange(len(nominal)) + dropped, len(nominal) - 1)]
        expected = oracle_call(settings, cost, state, nominal, sent, first_dt, elapsed, call)
        action = controller.generate_action(state, time)

        rollouts = controller.replay(settings.samples)
        np.testing.assert_allclose(rollouts.actions[1:], expected.actions, atol=2e-4)
        np.testing.assert_allclose(rollouts.weights[1:].max(), 1.0, atol=1e-3)
        sums = controller._backend.sums[: settings.steps].astype(float)
        np.testing.assert_allclose(sums[:, PEAK], expected.log_w.max(0), rtol=1e-3, atol=1e-3)
        np.testing.assert_allclose(sums[:, WEIGHT], expected.w.sum(0), rtol=2e-3)
        np.testing.assert_allclose(sums[:, SQUARE], (expected.w**2).sum(0), rtol=2e-3)
        mean = nominal + sums[:, MEAN:] / sums[:, [WEIGHT]]
        np.testing.assert_allclose(mean, expected.mean, atol=2e-4)
        np.testing.assert_allclose(controller._plan, expected.plan, atol=2e-4)
        np.testing.assert_allclose(action, expected.action, atol=2e-4)
        nominal, sent = expected.plan, expected.action


class Five(NamedTuple):
    a: float
    b: float
    c: float
    d: float
    e: float


class Follower(NamedTuple):
    def step(self, state: Five, action: Five, dt: float) -> Five:
        return action

    def running(self, state, action, context):
        return sum(state)


@pytest.mark.parametrize("correlation", [(), tuple((0.7 * np.eye(5) + 0.3).flat)])
def test_many_actions_get_their_own_noise(backend, correlation):
    settings = BASE._replace(correlation_time=0.1, smallest_scale=1.0, correlation=correlation)
    sigmas = np.linspace(0.1, 0.5, 5)
    wide = {name: Actuator(-9, 9, sigma=s) for name, s in zip(Five._fields, sigmas, strict=True)}
    controller = MppiController(
        Follower(), [Follower()], backend=backend, settings=settings, actuators=wide
    )
    action = controller.generate_action([0.0] * 5, 0.0)
    mixing = sigmas[:, None] * np.linalg.cholesky(np.reshape(correlation or np.eye(5), (5, 5)))
    b = oracle_normals(settings, 0, 5) @ mixing.T * math.sqrt(1 - math.exp(-2))
    for t in range(1, settings.steps):
        b[:, t] += b[:, t - 1] / math.e
    weights = np.exp(-b.sum((1, 2)) / settings.temperature)
    np.testing.assert_allclose(action, weights @ b[:, 0] / weights.sum(), atol=2e-4)


def test_the_noise_is_standard_normal():
    z = oracle_normals(BASE._replace(samples=20_000), 0, 3).ravel()
    assert abs(z.mean()) < 0.005
    assert abs(z.std() - 1) < 0.005
    assert abs((z**4).mean() - 3) < 0.05


def test_any_number_of_threads_gives_the_same_actions():
    def actions(threads):
        settings = MppiSettings(samples=3000, threads=threads)
        controller = MppiController(Cart(), [Reach()], backend="cpu", settings=settings)
        return [controller.generate_action(State(0.0, 0.0), 0.02 * i) for i in range(50)]

    assert actions(1) == actions(2) == actions(7)


@pytest.mark.gpu
@pytest.mark.parametrize(("samples", "steps"), [(100, 200), (65_537, 16), (300_001, 70)])
def test_the_gpu_and_the_cpu_agree_from_one_seed(samples, steps):
    settings = BASE._replace(samples=samples, steps=steps, dt=1 / steps, gamma=0.5, alpha=0.02)
    gpu, cpu = (
        MppiController(Cart(), [Reach()], backend=b, settings=settings) for b in ("cuda", "cpu")
    )
    for i in range(5):
        actions = [c.generate_action(State(0.1 * i, 0.0), 0.02 * i) for c in (gpu, cpu)]
        np.testing.assert_allclose(*actions, atol=1e-3)
        assert gpu.status.effective_samples == pytest.approx(cpu.status.effective_samples, rel=0.01)


@pytest.mark.parametrize("cost", [Reach(cliff=-math.inf), Reach(weight=3e38)])
def test_with_no_valid_sample_the_plan_stays_and_the_caller_is_told(backend, cost):
    log = []
    controller = MppiController(
        Cart(), [Reach()], backend=backend, logger=lambda level, text: log.append(text)
    )
    before = controller.generate_action(State(0.0, 0.0), 0.0)
    plan = controller._plan.copy()
    controller.update(costs=[cost])
    assert controller.generate_action(State(-9.0, 0.0), 0.0) == before
    assert not controller.status.valid
    assert (controller._plan == plan).all()
    assert "no sample" in log[-1]
    controller.update(costs=[Reach()])
    controller.generate_action(State(0.0, 0.0), 0.02)
    assert controller.status.valid


@pytest.mark.parametrize("weight", [1e-20, 1e-3, 1e4, 1e25])
def test_the_temperature_finds_the_effective_sample_size_at_any_scale(backend, weight):
    controller = MppiController(Cart(), [Reach(weight)], backend=backend)
    state, sizes = State(0.0, 0.0), []
    for i in range(150):
        state = Cart().step(state, controller.generate_action(state, 0.02 * i), 0.02)
        sizes.append(controller.status.effective_samples)
    assert 5 < np.exp(np.log(sizes).mean()) < 12
    assert weight < 1 or abs(state.position - 1.0) < 0.05


def test_no_noise_gives_finite_actions(backend):
    still = {name: Actuator(sigma=0.0) for name in Action._fields}
    controller = MppiController(Cart(), [Reach()], backend=backend, actuators=still)
    for i in range(20):
        assert controller.generate_action(State(0.0, 0.0), 0.02 * i) == (0.0, 0.0, 0.0)
