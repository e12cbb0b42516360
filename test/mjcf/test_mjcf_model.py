"""What is read from an MJCF file, and what is refused."""

from pathlib import Path

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mppi_ros.costs.target import Target
from mppi_ros.errors import InputError
from mppi_ros.mjcf.conversion import euler_angles, quaternion
from mppi_ros.models.mjcf import Mjcf
from mppi_ros.settings.build import make_controller
from mppi_ros.settings.files import load


def test_a_file_alone_gives_actions_ranges_delays_and_array_commands(rover, tmp_path):
    (tmp_path / "robot.xml").write_text(Path(rover.file).read_text())
    (tmp_path / "robot.yaml").write_text("backend: mujoco\nmodel: {file: robot.xml}\n")
    settings = load(tmp_path / "robot.yaml")
    ranges = {name: (limits.min, limits.max) for name, limits in settings.actions.items()}
    assert ranges == {
        "lift": (-1.0, 1.5),
        "yaw": (-2.0, 3.0),
        **{f"wrist_q{part}": (-1.0, 1.0) for part in "wxyz"},
        "thrust": (-1.0, 2.0),
    }
    assert (settings.delay["yaw"], settings.delay["lift"]) == (0.01, 0.0)
    assert settings.command.type == "array" and not settings.track.file


def test_the_base_is_the_body_that_is_driven(rover):
    assert "crate_x" in rover.joints() and "root_x" not in rover.joints()
    assert "root_x" in rover._replace(base="crate").joints()
    assert "x" not in rover._replace(base="none").signature().state._fields
    assert rover.joint_fields()["yaw"] == ("yaw_joint", "yaw_joint_velocity")
    assert rover._replace(unmeasured=("crate_*", "wrist_*")).joints() == ["arm/lift-1", "yaw"]


def test_euler_angles_match_scipy_and_survive_pointing_straight_up():
    upright = [Rotation.from_euler("xyz", [0.3, sign * np.pi / 2, 1.0]) for sign in (1, -1)]
    for rotation in [*Rotation.random(200, 0), *upright]:
        x, y, z, w = rotation.as_quat()
        angles = euler_angles(w, x, y, z)
        assert (Rotation.from_euler("xyz", angles) * rotation.inv()).magnitude() < 1e-7
        assert abs(np.dot(quaternion(*angles), [w, x, y, z])) == pytest.approx(1.0)


@pytest.mark.parametrize("seed", range(5))
def test_a_state_goes_to_mujoco_and_back(rover, seed):
    model, random = rover.robot().model, np.random.default_rng(seed)
    data, again = mujoco.MjData(model), mujoco.MjData(model)
    mujoco.mj_integratePos(model, data.qpos, random.normal(size=model.nv), 2.0)
    data.qvel, data.act, data.mocap_pos = random.normal(size=model.nv), 0.2, random.normal(size=3)
    mujoco.mj_forward(model, data)
    state, local = rover.state_of(data), np.zeros(6)
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, 3, local, 1)
    assert state[9:12] + state[6:9] == pytest.approx(local)
    rover.robot().write(again, state)
    mujoco.mj_forward(model, again)
    for name in ("xpos", "xmat", "qvel", "act"):
        assert getattr(again, name) == pytest.approx(getattr(data, name))


def test_a_stop_holds_servos_where_they_are_and_zeroes_the_rest(rover, slider):
    state = rover.signature().state(arm_lift_1=-0.7, wrist_qw=0.6, wrist_qx=0.0, wrist_qy=-0.8)
    assert rover.stop(state) == pytest.approx([-0.7, 0.0, 0.6, 0.0, -0.8, 0.0, 0.0])
    assert rover.signature().action() == pytest.approx([0.4, 0.0, 0.8, 0.6, 0.0, 0.0, 0.0])
    assert rover.stop(None) is None and Mjcf(slider()).stop(None) == [0.0]
    kinds = '<position joint="slide" gear="3"/><intvelocity joint="slide" actrange="-1 1"/>'
    kinds += '<velocity joint="slide"/><pid joint="slide" kp="5"/>'
    assert Mjcf(slider(kinds)).stop([0.2, 1.0, 0.2]) == pytest.approx([0.6, 0, 0, 0.2, 0])


PID = '<extension><plugin plugin="mujoco.pid"/></extension>'


@pytest.mark.parametrize(
    "servo",
    [
        '<position joint="slide" gear="-2"/>',
        '<position jointinparent="slide"/>',
        '<general joint="slide" gainprm="3" biastype="affine" biasprm="1 -5 0"/>',
        '<pid joint="slide" kp="5" input="pos vel ff"/>',
        '<dcmotor joint="slide" motorconst="1" resistance="1" input="pos" controller="5 0 1"/>',
        '<plugin joint="slide" plugin="mujoco.pid"><config key="kp" value="4"/></plugin>',
    ],
)
def test_any_kind_of_servo_stays_put_at_a_stop_and_has_the_joints_range(slider, servo):
    robot = Mjcf(slider(servo, extra=PID, joint='range="-1 2"'))
    model = mujoco.MjModel.from_xml_path(robot.file)
    stops = []
    for position in (-1.0, 0.3, 2.0):
        data = mujoco.MjData(model)
        data.qpos = position
        data.ctrl = robot.stop(robot.state_of(data))
        mujoco.mj_step(model, data, 100)
        assert data.qpos[0] == pytest.approx(position, abs=1e-9)
        stops.append(data.ctrl[0])
    limits = robot.robot().controls[0].limits
    assert (limits.min, limits.max) == pytest.approx((min(stops), max(stops)))


def test_names_in_any_script_stay_apart(slider):
    arm = '<body><joint name="肩"/><joint name="肘" axis="1 0 0"/><geom size=".1"/></body>'
    state = Mjcf(slider(world=arm)).signature().state._make([0.0, 0.0, 1.0, 0.0, 2.0, 0.0])
    assert [Target((name,)).penalty(state) for name in ("肩", "肘")] == [1.0, 4.0]


def test_a_file_of_any_suffix_finds_what_it_includes(slider, tmp_path):
    path = tmp_path / "my robot.mjcf"
    text = f'<mujoco>\r\n<size memory="9K"/><include file="{Path(slider()).name}"/></mujoco>'
    path.write_text(text, encoding="utf-8-sig")
    assert Mjcf(str(path)).joints() == ["slide"]


def test_names_in_another_encoding_are_refused(slider):
    path = Path(slider())
    path.write_text(path.read_text().replace("push", "poussé"), "latin-1")
    with pytest.raises(InputError, match="not valid UTF-8"):
        Mjcf(str(path)).robot()


def test_the_predictor_takes_steps_of_any_length_and_owns_up_to_divergence(slider):
    predictor = Mjcf(slider()).predictor()
    states = predictor.rollout([0.0, 0.0], [[1.0], [1.0], [-1.0]], [0.003, 0.0, 0.025])
    assert states[:, 1] == pytest.approx([0.0, 0.003, 0.003, -0.022])
    assert np.isnan(predictor.rollout([0.0, 1e11], [[0.0]], [0.01])[1]).all()
    assert predictor.rollout([1.0, 0.0], [[0.0]], [0.01])[1, 0] == 1.0


def test_a_target_refuses_a_zero_quaternion(rover):
    with pytest.raises(InputError, match="hand_qw must not be zero"):
        Target(("yaw", "hand"), (1.0, 0.0, 0.0, 0.0, 0.0)).check_state(rover.signature().state)


def test_nothing_sleeps(slider):
    """What sleeps in a worker would stay asleep in its next rollout."""
    model = Mjcf(slider(flag='<flag sleep="enable"/>')).robot().model
    assert not model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_SLEEP)


MANY = '<body><freejoint/><geom size=".1" contype="0" conaffinity="0"/></body>' * 50
CLOTH = '<flexcomp name="cloth" type="grid" count="2 2 1" spacing=".1 .1 .1" dim="2" pos="0 0 1"/>'
IPC = '<option integrator="discrete" solver="CG"><flag ipc="enable"/></option>'
PLASTIC = pytest.param(
    {"joint": 'stiffness="1" springyield="1"'},
    {},
    "plastic deformation",
    marks=pytest.mark.skipif(mujoco.__version__ < "4", reason="MuJoCo 4 added it"),
)
TARGET = {"costs.goal.type": "target"}


@pytest.mark.filterwarnings("ignore:flag 'ipc'", "ignore:flex 'cloth'")
@pytest.mark.parametrize(
    ("parts", "values", "message"),
    [
        ({}, {"model.file": "nowhere.xml"}, "model.file: there is no file nowhere.xml"),
        ({}, {"model.file": ""}, "model.file: missing"),
        ({}, {"model.file": __file__}, "not a valid MJCF"),
        ({"world": "<geom sise='1'/>"}, {}, "not a valid MJCF.*sise.*line 8"),
        ({"actuator": ""}, {}, "no actuator"),
        ({"actuator": '<motor joint="slide"/>'}, {}, "actions.slide: .* no range"),
        ({"actuator": '<general joint="slide" gaintype="user"/>'}, {}, "needs a callback"),
        ({"flag": '<flag actuation="disable"/>'}, {}, "nothing can be controlled"),
        ({"extra": '<option timestep="0"/>'}, {}, "timestep> must be above 0"),
        ({"joint": 'ref="nan"'}, {}, "not finite"),
        ({"extra": IPC, "world": CLOTH}, {}, "IPC contact is not supported"),
        PLASTIC,
        ({"world": MANY}, {}, "653 numbers"),
        ({}, TARGET | {"costs.goal.of": "slid"}, "no joint, sensor or state 'slid'.* slide,"),
        ({}, TARGET, "of: name a joint"),
        ({}, TARGET | {"costs.goal.of": "slide", "costs.goal.value": [1, 2]}, "value: give one"),
        ({}, {"costs.progress.weight": 1}, "needs the spline, but the state has no x and y"),
        ({}, {"model.base": "slide"}, "model.base: no free joint 'slide'"),
        ({}, {"model.keyframe": "home"}, "model.keyframe: no keyframe 'home'"),
        ({}, {"model.start": "slide=far"}, "model.start: expected name=number"),
        ({}, {"model.start": "rail=1"}, "model.start: no state 'rail'"),
        ({}, {"model.unmeasured": "wheel*"}, "model.unmeasured: no joint"),
        ({}, {"model.varied": "kart"}, "model.varied: no body 'kart'.* cart"),
        ({}, {"model.masses": [1, 2], "model.frictions": [1]}, "one factor each"),
        ({}, {"model.masses": [1, 0]}, "from 0.001"),
        ({}, {"mppi.samples": 2**24}, "mppi.samples: .* GiB"),
        ({}, {"model.timestep": 1e-9}, "GiB"),
        ({}, {"backend": "cpu"}, "backend: mujoco and model.type: mjcf"),
    ],
)
def test_bad_input_is_refused_with_its_cause(slider, parts, values, message):
    with pytest.raises(InputError, match=message):
        make_controller(load("mujoco", {"model.file": slider(**parts)} | values))


def test_an_edited_file_is_never_planned_with_as_it_was(slider):
    path = Path(slider())
    settings = load("mujoco", {"model.file": str(path)})
    path.write_text(path.read_text().replace("push", "shove"))
    with pytest.raises(InputError, match="has changed"):
        make_controller(settings)
    Mjcf.forget()
    assert list(load("mujoco", {"model.file": str(path)}).actions) == ["shove"]
