"""The MuJoCo backend against `mj_step` by hand, and each way that `mujoco.rollout` can mislead."""

import gc
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mujoco
import numpy as np
import pytest

from mppi_ros.core.controller import MppiController
from mppi_ros.core.declarations import Actuator
from mppi_ros.core.settings import MppiSettings
from mppi_ros.costs.target import Target
from mppi_ros.errors import InputError
from mppi_ros.mjcf.batch import Batch
from mppi_ros.mjcf.loading import variant
from mppi_ros.models.mjcf import Mjcf

SETTINGS = MppiSettings(
    samples=21, steps=6, dt=0.04, threads=1, effective_samples=0, temperature=0.5
)
ROVER_COSTS = {
    "reach": Target(("tip",), (0.1, 0.0, 0.2), relative_to=("lure",), terminal_weight=2.0),
    "aim": Target(("hand",), (0.0, 1.0, 0.0, 0.0), weight=0.5),
    "spin": Target(("yaw",), (3.0,), tolerance=0.1, squared=False),
}


def for_rover(rover, **settings):
    return MppiController(rover, ROVER_COSTS, settings=SETTINGS._replace(**settings))


def for_slider(model, actuators=None, value=0.0, **settings):
    costs, settings = [Target(("slide",), (value,))], SETTINGS._replace(**settings)
    return MppiController(model, costs, settings=settings, actuators=actuators)


def by_hand(rover, seed):
    """The rover's file without its delays, in a random state."""
    text = re.sub(r'delay="\S+" nsample="\d+"', "", Path(rover.file).read_text())
    model, random = mujoco.MjModel.from_xml_string(text), np.random.default_rng(seed)
    data = mujoco.MjData(model)
    mujoco.mj_integratePos(model, data.qpos, random.normal(size=model.nv), 0.3)
    data.qpos[[2, 9]] = 1.0  # in the air, where no contact magnifies float32's rounding
    data.qvel, data.act = random.normal(size=model.nv), 0.3
    data.mocap_pos, data.eq_active = [1.2, 0.9, 1.1], 1
    return model, data


@pytest.mark.parametrize(("elapsed", "first"), [(0.0, 8), (0.02, 4), (0.031, 10)])
def test_states_and_sensors_are_those_at_the_end_of_each_step(rover, elapsed, first):
    controller, start = for_rover(rover), rover.state_of(by_hand(rover, first)[1])
    controller.generate_action(start, 0.0)
    controller.generate_action(start, elapsed)
    rollouts = controller.replay(21)
    for row in (0, 1, 21):  # the plan, and samples of the first and the last strip
        model, data = by_hand(rover, first)
        for step, action in enumerate(rollouts.actions[row]):
            data.ctrl = action
            mujoco.mj_step(model, data, 8 if step else first)
            mujoco.mj_forward(model, data)
            state = controller.State(*rollouts.states[row, step + 1])
            got = [state.x, state.z, state.crate_x, state.arm_lift_1, state.yaw_joint]
            assert got == pytest.approx(data.qpos[[7, 9, 0, 14, 15]], abs=1e-4)
            assert state[-9:] == pytest.approx(data.sensordata, abs=1e-4)
            assert state.lift_activation == pytest.approx(data.act[0], abs=1e-5)
            assert state.push == action[-1] and (state.lure_x, state.leash_active) == (
                pytest.approx(1.2),
                1,
            )
    model, data = by_hand(rover, first)
    mujoco.mj_forward(model, data)
    assert rollouts.states[0, 0, -9:-6] == pytest.approx(data.sensordata[:3], abs=1e-5)


def test_targets_cost_what_they_say(rover):
    controller = for_rover(rover)
    controller.generate_action(controller.State(yaw=-3.0), 0.0)
    rollouts = controller.replay()
    for values, costs in zip(rollouts.states[0, 1:], rollouts.costs[0], strict=True):
        state = controller.State(*values)
        miss = np.subtract([state.tip_x, state.tip_y, state.tip_z], [1.1, 1.0, 0.3])
        reach = miss @ miss * (3.0 if np.array_equal(values, rollouts.states[0, -1]) else 1.0)
        spin = abs(state.yaw + 2 * np.pi - 3.0) - 0.1
        assert costs == pytest.approx([reach, 4.0 * (1.0 - abs(state.hand_qx)), spin], abs=1e-4)


def drive(controller, calls=5):
    start = controller.State(leash_active=1.0, lure_x=1.3)
    return [controller.generate_action(start, 0.013 * call) for call in range(calls)]


def test_any_number_of_threads_gives_identical_actions_also_side_by_side(rover):
    alone = drive(for_rover(rover))
    controllers = [for_rover(rover, threads=threads) for threads in (2, 3, 64)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(drive, controllers)) == [alone] * 3


def test_replays_and_updates_from_other_threads_change_no_action(rover):
    expected, controller = drive(for_rover(rover), 12)[1:], for_rover(rover, threads=2)
    start = controller.State(leash_active=1.0, lure_x=1.3)
    controller.generate_action(start, 0.0)

    def meddle(_):
        controller.update(model=rover, costs=ROVER_COSTS)
        return np.isfinite(controller.replay(5).states).all()

    with ThreadPoolExecutor(2) as pool:
        replays = pool.map(meddle, range(24))
        assert [controller.generate_action(start, 0.013 * i) for i in range(1, 12)] == expected
        assert all(replays)


def test_a_rollout_repeats_exactly_whatever_its_worker_did_before(rover):
    robot, random = rover.robot(), np.random.default_rng(0)
    start = np.float32(rover.signature().state(leash_active=1.0, lure_x=1.3))
    actions = random.uniform(-1, 1, (4, 5, 7)).astype(np.float32)
    batch, origin = Batch(robot, [robot.model], 4, 5, 4, 1), np.zeros(len(start))
    forward, _ = batch.run(start, origin, 0.02, actions)
    batch._workers[0].userdata = 7.0
    backward, _ = batch.run(start, origin, 0.02, actions[::-1].copy())
    forward, backward = (
        table.reshape(4, 5, -1)[..., : len(start)] for table in (forward, backward)
    )
    assert np.array_equal(forward, backward[::-1])
    assert not batch._workers[0].userdata.any()


def test_closing_or_dropping_a_controller_ends_its_workers(slider):
    def threads(expected=None):
        deadline = time.monotonic() + 5.0  # a joined thread stays listed for a moment
        while expected not in (None, count := len(os.listdir("/proc/self/task"))):
            if time.monotonic() > deadline:
                break
        return count

    gc.collect()
    model = Mjcf(slider())
    kept, dropped = for_slider(model, threads=3), for_slider(model, threads=4)
    running = threads()
    kept.close()
    assert threads(running - 3) <= running - 3
    del dropped
    gc.collect()
    assert threads(running - 7) <= running - 7


def test_the_robot_may_be_at_utm_coordinates(rover):
    near, far = for_rover(rover), for_rover(rover)
    near.generate_action(near.State(x=0.25, y=0.125), 0.0)
    far.generate_action(far.State(x=500_000.25, y=5_400_000.125), 0.0)
    shift = far.replay(8).states[1:, :, :2] - near.replay(8).states[1:, :, :2]
    assert shift == pytest.approx(np.broadcast_to([5e5, 5.4e6], shift.shape), abs=1e-4, rel=0)


EXPLOSIVE = '<motor name="push" joint="slide" ctrlrange="-1 1"/><motor name="bomb" joint="slide" '
EXPLOSIVE += 'gear="1e20" ctrlrange="0 1"/>'


@pytest.mark.parametrize("flag", ["", '<flag autoreset="disable"/>'])
def test_a_diverged_rollout_never_wins_though_it_is_reset_onto_the_goal(
    slider, flag, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    model = Mjcf(slider(EXPLOSIVE, flag=flag))
    controller = for_slider(model, samples=64, steps=2, smallest_scale=1.0)
    action = controller.generate_action(controller.State(slide=5.0), 0.0)
    rollouts = controller.replay(64)
    exploded = (rollouts.actions[1:, :, 1] > 0).any(axis=1)
    assert 16 < exploded.sum() < 60 and controller.status.diverged == exploded.sum()
    assert np.array_equal(rollouts.weights[1:] == 0, exploded)
    assert controller.status.valid and action.bomb == 0.0
    assert not list(tmp_path.glob("*.TXT")) and capfd.readouterr() == ("", "")


def test_the_plan_stays_if_every_rollout_diverges(slider):
    controller = for_slider(Mjcf(slider()))
    assert controller.generate_action(controller.State(slide_velocity=1e11), 0.0) == (0.0,)
    assert not controller.status.valid and controller.status.diverged == 21


@pytest.mark.parametrize("step", [0, 1, 2])
@pytest.mark.parametrize("bad", [(0.0, 1.0), (np.nan, 0.0)])
def test_failure_is_seen_in_any_step_the_last_included(slider, step, bad):
    robot, actions = Mjcf(slider(EXPLOSIVE)).robot(), np.zeros((3, 3, 2), np.float32)
    actions[1, step] = bad
    batch = Batch(robot, [robot.model], 3, 3, 1, 1)
    table, failed = batch.run(np.float32([1, 0]), np.zeros(2), 0.01, actions)
    table = table.reshape(3, 3, -1)
    assert failed == 1 and np.isnan(table[1]).all() and (table[[0, 2], :, 0] == 1).all()


def test_a_rollout_that_freezes_at_a_warning_is_not_a_robot_at_rest(slider):
    balls = "".join(f'<geom size=".1" pos=".25 0 {i / 1000}"/>' for i in range(60))
    file = slider(extra='<size memory="24K"/>', world=balls)  # too little for the contacts
    robot, cramped = Mjcf(file).robot(), mujoco.MjModel.from_xml_path(file)
    actions = np.float32([[[1.0]] * 5, [[-1.0]] * 5])
    batch = Batch(robot, [cramped], 2, 5, 10, 1)
    table, failed = batch.run(np.float32([0, 0]), np.zeros(2), 0.1, actions)
    table = table.reshape(2, 5, -1)
    assert failed == 1 and np.isnan(table[0]).all() and table[1, -1, 0] < -0.1


def test_memory_that_is_too_tight_for_the_contacts_is_raised(slider):
    balls = "".join(f'<geom size=".1" pos=".25 0 {i / 1000}"/>' for i in range(60))
    controller = for_slider(Mjcf(slider(extra='<size memory="24K"/>', world=balls)), threads=2)
    controller.generate_action((0.06, 0.0), 0.0)
    assert controller.status.valid and controller.status.diverged == 0


def test_python_callbacks_are_refused_before_and_while_running(slider):
    controller = for_slider(model := Mjcf(slider()))
    mujoco.set_mjcb_control(lambda model, data: None)
    try:
        for call in (lambda: for_slider(model), lambda: controller.generate_action((0, 0), 0.0)):
            with pytest.raises(InputError, match=r"set_mjcb_control\(None\)"):
                call()
    finally:
        mujoco.set_mjcb_control(None)


def test_each_sample_is_weighed_by_its_mean_cost_over_the_variants(slider):
    masses, wide = (0.5, 1.0, 4.0), {"push": Actuator(-50.0, 50.0, sigma=3.0)}
    model = Mjcf(slider('<motor name="push" joint="slide"/>'), masses=masses)
    controller = for_slider(model, wide, value=0.1, temperature=0.01, threads=2)
    action = controller.generate_action((0.0, 0.0), 0.0)
    forces = controller.replay(21).actions[1:, :, 0].astype(float)
    travel = (forces.repeat(4, axis=1).cumsum(axis=1).cumsum(axis=1) * 0.01**2)[:, 3::4]
    costs = np.mean([((travel / mass - 0.1) ** 2).sum(axis=1) for mass in masses], axis=0)
    assert action.push == pytest.approx(
        np.average(forces[:, 0], weights=np.exp(-costs / 0.01)), 1e-3
    )
    assert controller.replay().states[0, 1, 1] == pytest.approx(action.push * 0.04, 1e-4)


def test_variants_change_friction_and_only_the_named_masses(rover):
    robot = rover._replace(varied=("cr*",)).robot()
    changed = variant(robot.model, 0.005, mass=2.0, friction=0.5, bodies=robot.varied)
    ratio = changed.body_mass[[1, 3]] / robot.model.body_mass[[1, 3]]
    assert ratio.tolist() == [2.0, 1.0] and changed.body_subtreemass[1] == pytest.approx(16.0)
    assert (changed.geom_friction[:, 0] == 0.5).all() and robot.model.geom_friction[0, 0] == 1.0
    sizes = [
        name for name in dir(changed) if name[0] == "n" and type(getattr(changed, name)) is int
    ]
    assert "nbuffer" in sizes  # a batch of unequal models would corrupt the heap
    assert all(getattr(changed, name) == getattr(robot.model, name) for name in sizes)


def test_a_step_that_is_no_multiple_of_the_timestep_still_lasts_as_long(slider):
    controller = for_slider(Mjcf(slider()), {"push": Actuator(0.0, 0.0, sigma=0.0)}, dt=0.033)
    controller.generate_action((0.0, 1.0), 0.0)
    assert controller.replay().states[0, :, 0] == pytest.approx(0.033 * np.arange(7), abs=1e-6)
