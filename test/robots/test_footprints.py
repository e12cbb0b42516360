"""The distance field and the footprint check, against brute force and exact geometry."""

import math
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from matplotlib.path import Path as Polygon

from mppi_ros import Footprint, Grid, InputError, MppiController, MppiSettings
from mppi_ros.core.outline import corners, covering_discs
from mppi_ros.costs.obstacles import Obstacles
from mppi_ros.models.differential_drive import DifferentialDrive, State
from mppi_ros.settings.build import make_controller
from mppi_ros.settings.files import load
from mppi_ros.sim.contacts import Outline, map_walls

ORIGIN = (3.0, -2.0, 0.7)
FORK = np.array([(-0.3, -0.3), (0.6, -0.3), (0.6, -0.2), (0.1, -0.2)])
SHAPES = {
    "disc": Footprint(radius=0.25),
    "rectangle": Footprint(0.8, 0.5),
    "forklift": Footprint(polygon=tuple(np.ravel([*FORK, *FORK[::-1] * (1, -1)]).tolist())),
    "wedge": Footprint(polygon=(0.7, 0.0, -0.1, 0.3, -0.1, -0.3)),
}


def in_world(points, origin=ORIGIN):
    return complex(*origin[:2]) + points * np.exp(1j * origin[2])


def scattered(seed, share):
    """A map of 4 x 3 m, in which single cells are occupied or unknown."""
    chances = [1 - 2 * share, share, share]
    return np.random.default_rng(seed).choice([0, 100, -1], (60, 80), p=chances)


@pytest.mark.parametrize("unknown_is_free", [False, True])
def test_distances_are_those_to_the_nearest_square(unknown_is_free):
    cells = scattered(0, 0.003)
    points = np.random.default_rng(1).uniform(0, (4, 3), (3000, 2)) @ (1, 1j)
    rows, columns = np.nonzero(cells > 0 if unknown_is_free else cells != 0)
    apart = points[:, None] - 0.05 * (columns + 0.5 + 1j * (rows + 0.5))
    exact = np.hypot(*((abs(v) - 0.025).clip(0) for v in (apart.real, apart.imag))).min(axis=1)
    if not unknown_is_free:
        exact = np.min([exact, points.real, 4 - points.real, points.imag, 3 - points.imag], axis=0)
    grid = Grid(cells, 0.05, ORIGIN, unknown_is_free=unknown_is_free)
    error = (grid.distances(in_world(points)) - exact)[exact > 0.1]
    assert error.min() > -0.03 and error.max() < 0.006 and np.median(abs(error)) < 0.001


def test_beyond_the_map_is_as_unknown_cells_are():
    outside = in_world(np.array([-1 + 1j, 2 + 9j, 1e6]))
    assert (Grid(scattered(0, 0), 0.05, ORIGIN).distances(outside) < 0.01).all()
    assert (Grid(scattered(0, 0.1), 0.05, ORIGIN, 65, True).distances(outside) > 0.99).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((0, 5)), 0.05), "empty"),
        (([[0, 0], [0]], 0.05), "differ in length"),
        ((np.zeros(9), 0.05), "2-D"),
        (([[0, 255]], 0.05), "the value 255"),
        (([[0, math.nan]], 0.05), "the value nan"),
        (([[0, 0.7]], 0.05), "fractions"),
        (([[0]], 0.0), "resolution"),
        (([[0]], math.nan), "resolution"),
        (([[0]], 0.05, (0.0, math.inf, 0.0)), "origin"),
        ((np.broadcast_to(np.int8(0), (50_000, 50_000)), 0.05), "the limit is 16,777,216"),
    ],
)
def test_a_bad_map_is_refused_with_the_reason(arguments, message):
    with pytest.raises(InputError, match=message):
        Grid(*arguments)


@pytest.mark.parametrize("shape", ["rectangle", "forklift", "wedge"])
@pytest.mark.parametrize("most", [1, 12])
def test_the_discs_cover_every_point_of_the_footprint(shape, most):
    outline = np.array(corners(SHAPES[shape]))
    samples = np.random.default_rng(0).uniform(-0.8, 0.8, (20_000, 2))
    inside = samples[Polygon(np.c_[outline.real, outline.imag]).contains_points(samples)] @ (1, 1j)
    ahead, left, radii = np.transpose(covering_discs(SHAPES[shape], most))
    gaps = abs(np.append(inside, outline)[:, None] - (ahead + 1j * left)) - radii
    assert len(radii) <= most and gaps.min(axis=1).max() < 1e-3


def exact_clearance(walls, outline, states):
    """The least along a chain of steps, each taken in pieces of a centimetre or so."""
    poses = np.array(states)[:, :3]
    fine = np.linspace(0, len(poses) - 1, 30 * len(poses))
    x, y, yaw = (np.interp(fine, range(len(poses)), column) for column in poses.T)
    places = zip(x + 1j * y, yaw, strict=True)
    return min(walls.near(outline, *place, 0.2)[1].min(initial=0.2) for place in places)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_step_is_refused_if_the_footprint_touches_anything_on_the_way(shape):
    """Steps of up to 0.4 m past single cells, with the cost run as plain Python."""
    grid = Grid(scattered(2, 0.002), 0.05, ORIGIN, unknown_is_free=True)
    walls, outline, random = map_walls(grid), Outline(SHAPES[shape]), np.random.default_rng(3)
    context = SimpleNamespace(footprint=SHAPES[shape], time=0.0)
    context.obstacle_distance = lambda x, y: grid.distances(np.array([complex(x, y)])).item()
    clearances = {True: [], False: []}
    for _ in range(120):
        start, yaw = in_world(complex(*random.uniform(1, (3, 2)))), random.uniform(-3, 3)
        end = start + random.uniform(-0.4, 0.4) * np.exp(1j * yaw)
        steps = State(start.real, start.imag, yaw), State(end.real, end.imag, yaw + 0.1)
        refused = False
        for context.previous_state, state in (steps[:1] * 2, steps, steps[1:] * 2):  # from rest
            refused |= Obstacles().violated(state, None, context)
        clearances[refused].append(exact_clearance(walls, outline, steps))
    assert min(map(len, clearances.values())) > 15
    assert min(clearances[False]) > 0.0 and max(clearances[True]) < 0.12


@pytest.mark.parametrize("preset", ["diff_drive", "car_like"])
def test_no_compiled_rollout_jumps_a_thin_wall(kit, preset):
    """Each step is longer than the robot, and the wall is one cell thick."""
    fast = {"backend": "cpu", "mppi.threads": 1, "mppi.dt": 1.5, "costs.obstacles.weight": 0.0}
    controller = make_controller(load(preset, fast))
    controller.set_spline([(-1.0, 0.0), (7.0, 0.0)])
    controller.set_map(kit.room((2 - 4j, 2.05 + 4j), unknown_is_free=True))
    controller.generate_action(controller.State(speed=1.0), 0.0)
    rollouts = controller.replay(500)
    x, y = rollouts.states[..., 0], abs(rollouts.states[..., 1])
    crossing = ((x[:, 1:] > 2.025) != (x[:, :-1] > 2.025)) & (np.maximum(y[:, 1:], y[:, :-1]) < 3)
    term = rollouts.labels.index("obstacles")
    assert crossing.sum() > 20 and rollouts.violations[..., term][crossing].all()
    assert rollouts.costs[..., term][crossing].min() > Obstacles().collision_weight


class Reading(NamedTuple):
    def running(self, state, action, context):
        return context.obstacle_distance(state.x, state.y) + context.occupancy(state.x, state.y)


@pytest.mark.parametrize("unknown_is_free", [False, True])
def test_the_kernels_read_the_map_as_the_host_does(kit, unknown_is_free):
    """Along rollouts that leave a rotated map on every side."""
    cells = scattered(4, 0.02)[:20, :24]
    grid = Grid(cells, 0.05, ORIGIN, unknown_is_free=unknown_is_free)
    settings = MppiSettings(dt=0.2, threads=1, smallest_scale=1.0)
    controller = MppiController(DifferentialDrive(), [Reading()], backend="cpu", settings=settings)
    controller.set_map(grid)
    middle = in_world(0.6 + 0.5j)
    controller.generate_action(State(middle.real, middle.imag), 0.0)
    rollouts = controller.replay(300)
    points = rollouts.states[:, 1:, :2] @ (1, 1j)
    local = (points - in_world(0)) * np.exp(-1j * ORIGIN[2]) / 0.05
    rows, columns = local.imag.clip(0, 19).astype(int), local.real.clip(0, 23).astype(int)
    solid = (cells > 0 if unknown_is_free else cells != 0)[rows, columns]
    error = abs(rollouts.costs[..., 0] - grid.distances(points) - solid)
    assert max(local.real.min(), local.imag.min()) < 0 and local.real.max() > 24
    assert (error > 0.002).mean() < 0.002  # a point on a cell's edge may round to either side


@pytest.mark.gpu
@pytest.mark.parametrize("preset", ["diff_drive", "car_like"])
def test_the_gpu_plans_round_a_map_as_the_cpu_does(kit, preset):
    """A fixed, high temperature, so that rounding cannot pick another best sample."""
    box = kit.room((1.5 - 0.1j, 2 + 0.6j), (2 - 1.5j, 3 - 0.9j, -1))
    corner = in_world(complex(*box.origin[:2]))
    ends = in_world(np.array([0, 7]))
    plans = {}
    for backend in ("cpu", "cuda"):
        given = {"backend": backend, "mppi.effective_samples": 0.0, "mppi.temperature": 30.0}
        controller = make_controller(load(preset, given))
        controller.set_spline(np.c_[ends.real, ends.imag])
        for mapped in (False, True):
            if mapped:
                controller.set_map(box.at((corner.real, corner.imag, ORIGIN[2])))
            controller.reset()
            for call in range(3):
                controller.generate_action(controller.State(*ORIGIN, 1.0), 0.02 * call)
            plans[backend, mapped] = controller.replay().actions[0]
        controller.close()
    assert plans["cuda", True] == pytest.approx(plans["cpu", True], abs=5e-3)
    assert abs(plans["cuda", True] - plans["cuda", False]).max() > 0.05
