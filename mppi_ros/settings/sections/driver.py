"""The settings of everything between messages and the controller."""

import math
from typing import Annotated, Literal, NamedTuple

from mppi_ros.core.declarations import Setting

CommandType = Literal["ackermann", "ackermann_acceleration", "twist", "twist_stamped", "array"]


class ControlSettings(NamedTuple):
    """`control.*`"""

    max_rate: Annotated[float, Setting("Hz", "Most plans a second", ge=1, le=10000)] = 100.0
    deadline: Annotated[
        float, Setting("s", "A plan that takes longer than this stops the vehicle", gt=0, le=60)
    ] = 0.2
    max_extra_delay: Annotated[
        float,
        Setting("s", "Most delay beyond delay.* that a car estimates and allows for", ge=0, le=1),
    ] = 0.06
    learning_time: Annotated[
        float,
        Setting("s", "How much driving the model's learnt fields average; 0 is off", ge=0, le=600),
    ] = 10.0


class CommandSettings(NamedTuple):
    """`command.*`"""

    type: Annotated[CommandType, Setting("", "What `control_action` carries", live=False)] = (
        "ackermann_acceleration"
    )
    roles: Annotated[
        tuple[str, ...],
        Setting(
            "",
            "What each of the model's actions is, where its name does not say: steering, "
            "acceleration, speed, lateral_speed, yaw_rate or none",
            live=False,
        ),
    ] = ()
    steering_gain: Annotated[
        float, Setting("", "Sent angle = gain x angle at the wheels + offset", ge=-100, le=100)
    ] = 1.0
    steering_offset: Annotated[
        float, Setting("rad", "The sent angle that drives straight", ge=-10, le=10)
    ] = 0.0
    speed_gain: Annotated[
        float,
        Setting("1/s", "Acceleration per speed error of the vehicle's speed loop", ge=0.1, le=1000),
    ] = 4.755
    braking_gain: Annotated[
        float, Setting("1/s", "The same when the loop slows the vehicle", ge=0.1, le=1000)
    ] = 19.02


class StateSettings(NamedTuple):
    """`state.*`"""

    timeout: Annotated[
        float, Setting("s", "A state older than this stops the vehicle", gt=0, le=60)
    ] = 0.25
    offset_x: Annotated[
        float,
        Setting("m", "How far ahead of the model's (x, y) odometry is measured", ge=-50, le=50),
    ] = 0.0
    offset_y: Annotated[float, Setting("m", "And how far to its left", ge=-50, le=50)] = 0.0
    lateral_velocity: Annotated[
        bool,
        Setting("", "Use odometry's lateral velocity. Exactly 0 always counts as not measured"),
    ] = True
    steering_joints: Annotated[
        tuple[str, ...],
        Setting("", "Joints in `joint_states` whose mean is the steering angle", live=False),
    ] = ()
    smoothing: Annotated[
        float,
        Setting("s", "Time constant of the blend of prediction and odometry; 0 is off", ge=0, le=1),
    ] = 0.03


class SafetySettings(NamedTuple):
    """`safety.*`"""

    spline_timeout: Annotated[
        float, Setting("s", "A path older than this stops the vehicle", gt=0, le=math.inf)
    ] = math.inf
    require_map: Annotated[bool, Setting("", "Do not drive without a current map")] = False
    map_timeout: Annotated[
        float,
        Setting("s", "How long a required map is current; .inf for a fixed map", gt=0, le=math.inf),
    ] = 2.5
    max_jump: Annotated[
        float, Setting("m", "A pose this far from where it was expected is a jump", gt=0)
    ] = 1.0
    max_turn: Annotated[
        float, Setting("rad", "A heading this far from what was expected is a jump", gt=0)
    ] = 0.7
    reach: Annotated[
        float, Setting("m", "How far outside the track the spline is out of reach", gt=0)
    ] = 3.0
    patience: Annotated[
        float, Setting("s", "How long the solver may look for a collision-free plan", ge=0, le=10)
    ] = 0.3
    max_lead: Annotated[
        float,
        Setting("s", "A velocity action leads odometry by at most its rate x this time", gt=0),
    ] = 0.25
    hold_braking: Annotated[
        float,
        Setting("m/s^2", "Brake held at standstill, if the model's brakes cannot reverse", ge=0),
    ] = 2.0
    stop_action: Annotated[
        tuple[float, ...],
        Setting(
            "action",
            "Where a stop takes the actions that neither drive nor steer, in the model's order. "
            "Empty is all zeros; .inf keeps an action's last value",
            le=math.inf,
        ),
    ] = ()


class GripSettings(NamedTuple):
    """`grip.*`: the estimate of `model.grip` while driving."""

    estimate: Annotated[bool, Setting("", "Estimate grip, if the model has that field")] = True
    min: Annotated[float, Setting("", "Lowest estimate, as a factor on model.grip", gt=0, le=1)] = (
        0.5
    )
    max: Annotated[
        float, Setting("", "Highest estimate, as a factor on model.grip", ge=1, le=3)
    ] = 1.0
    start: Annotated[
        float, Setting("", "The estimate before the first turn, as such a factor", gt=0, le=3)
    ] = 1.0
    memory: Annotated[
        float, Setting("s", "How much driving the estimate averages", gt=0, le=600)
    ] = 3.0
