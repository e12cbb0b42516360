"""Any robot that MuJoCo can simulate, read from its MJCF file."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting, Signature
from mppi_ros.errors import InputError

if TYPE_CHECKING:
    from mppi_ros.mjcf.robot import Robot

_PACKAGE = Path(__file__).parents[1]
BUNDLED = {
    "cartpole": _PACKAGE / "mjcf/tasks/cartpole.xml",
    "pusher": _PACKAGE / "mjcf/tasks/pusher.xml",
    "formula_student": _PACKAGE / "sim/formula_student.xml",
}
MAX_VARIANTS = 64


class Mjcf(NamedTuple):
    """Its state and actions are named after the file's joints, sensors and actuators.

    MuJoCo steps it, so only the `mujoco` backend can plan for it.
    """

    file: Annotated[
        str, Setting("", f"An MJCF file, or one of {', '.join(BUNDLED)}", live=False)
    ] = ""
    timestep: Annotated[
        float,
        Setting("s", "Longest physics step of rollouts; 0 is the file's", ge=0, le=1, live=False),
    ] = 0.0
    base: Annotated[
        str, Setting("", "The free joint that `state` measures; or auto, or none", live=False)
    ] = "auto"
    unmeasured: Annotated[
        tuple[str, ...],
        Setting("", "Joints that `joint_states` may lack, such as wheel_*", live=False),
    ] = ()
    keyframe: Annotated[
        str, Setting("", "The keyframe that is the state before any measurement", live=False)
    ] = ""
    start: Annotated[
        tuple[str, ...], Setting("", "Changes to that state, each as name=number", live=False)
    ] = ()
    masses: Annotated[
        tuple[float, ...], Setting("", "Factor on mass, for each variant", live=False)
    ] = ()
    frictions: Annotated[
        tuple[float, ...], Setting("", "Factor on sliding friction, for each variant", live=False)
    ] = ()
    varied: Annotated[
        tuple[str, ...], Setting("", "Bodies whose mass varies; empty for all", live=False)
    ] = ()

    def check(self) -> None:
        """Raises unless the variants are well formed."""
        if self.masses and self.frictions and len(self.masses) != len(self.frictions):
            raise InputError("masses and frictions need one factor each for every variant")
        if not all(1e-3 <= factor <= 1e3 for factor in (*self.masses, *self.frictions)):
            raise InputError("the factors of masses and frictions must be from 0.001 to 1000")
        if len(self.variants()) > MAX_VARIANTS:
            raise InputError(f"masses and frictions may give at most {MAX_VARIANTS} variants")

    def variants(self) -> list[tuple[float, float]]:
        """The factors on mass and friction of each."""
        ones = (1.0,) * max(len(self.masses), len(self.frictions), 1)
        return list(zip(self.masses or ones, self.frictions or ones, strict=True))

    def robot(self) -> "Robot":
        """The compiled file. A process reads it once."""
        values: list[Any] = [tuple(value) if isinstance(value, list) else value for value in self]
        return _robot(Mjcf(*values))

    @staticmethod
    def forget() -> None:
        """Has files read again. Controllers made before must not be used afterwards."""
        _robot.cache_clear()

    def signature(self) -> Signature:
        """`State` and `Action`, whose defaults are the start and the action that holds it."""
        return self.robot().signature

    def state_of(self, data: Any) -> Any:
        """The `State` of an `MjData` of the same file."""
        return self.signature().state._make(self.robot().read(data))

    def recorded(self, row: Any) -> Any:
        """The state, on symbols, that the backend has put in a row of its table."""
        from mppi_ros.compiler.graph import apply
        from mppi_ros.mjcf.batch import table_width

        state, width = self.signature().state, table_width(self.robot())
        columns = range(len(state._fields))
        return state._make(apply("read", "recorded", row, width, column) for column in columns)

    # What the driver asks of a model

    def delays(self) -> dict[str, float]:
        """The file's actuator delays (s), by action."""
        return self.robot().delays

    def joints(self) -> list[str]:
        """The names that `joint_states` must carry."""
        return self.robot().joints

    def joint_fields(self) -> dict[str, tuple[str, str]]:
        """By name in `joint_states`: the fields that its position and its velocity measure."""
        return self.robot().fields.readings

    def observe(self, odometry: Any, joints: Any) -> dict[str, float]:
        """Servos' setpoints, and the base's motion out of the plane."""
        robot = self.robot()
        spatial = odometry is not None and robot.base is not None
        return robot.setpoints(joints) | (_out_of_plane(odometry) if spatial else {})

    def stop(self, state: Sequence[float] | None) -> list[float] | None:
        """Position servos hold where they are, which needs a state. All other controls are 0."""
        return self.robot().stop(state)

    def blind_stop(self) -> list[float]:
        """The stop if MuJoCo fails, as a `safety.stop_action`: servos keep their last command."""
        return [math.inf if control.servo else 0.0 for control in self.robot().controls]

    def predictor(self) -> Any:
        """A new predictor."""
        from mppi_ros.mjcf.predictor import MjcfPredictor

        return MjcfPredictor(self, self.robot())


def _out_of_plane(odometry: Any) -> dict[str, float]:
    """Nothing if the odometry is planar: exactly level at z = 0."""
    from mppi_ros.mjcf.conversion import euler_angles

    z, (*axis, w) = odometry.position[2], odometry.orientation
    if not (z or axis[0] or axis[1] or odometry.linear[2] or any(odometry.angular[:2])):
        return {}
    angles = zip(("roll", "pitch", "yaw"), euler_angles(float(w), *map(float, axis)), strict=True)
    rates = zip(("roll_rate", "pitch_rate"), odometry.angular, strict=False)
    return {"z": z, "vertical_speed": odometry.linear[2], **dict(angles), **dict(rates)}


@cache
def _robot(settings: Mjcf) -> "Robot":
    path = BUNDLED.get(str(settings.file)) or Path(settings.file).expanduser()
    if not path.is_file():
        what = f"there is no file {settings.file}" if settings.file else "missing"
        raise InputError(f"model.file: {what}; give an MJCF file or one of {', '.join(BUNDLED)}")
    from mppi_ros.mjcf.robot import Robot

    return Robot(path, settings)
