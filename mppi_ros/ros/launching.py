"""From launch arguments to the nodes' parameters and topics.

`ros2 launch` runs under the system's Python, so this imports nothing that comes from pip. An
argument that is empty was not given.
"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mppi_ros.errors import InputError
from mppi_ros.settings.document import PRESETS, presets, read

WALKING_PACE = 1.0  # m/s
RVIZ_CONFIG = str(PRESETS / "mppi.rviz")
TOPICS = (
    *("state", "spline", "left_boundary", "right_boundary", "map", "joint_states"),
    *("control_action", "plan", "markers"),
)
STACKS = {  # each has a preset of its name, and these defaults for the other arguments
    "f1tenth_gym_ros": {
        "state": "/ego_racecar/odom",
        "control_action": "/drive",
        "map": "~/map",  # the track's widths already keep the car off the walls
        "frame": "map",
    },
    "eufs_sim": {
        "state": "/ground_truth/odom",
        "control_action": "/cmd",
        "use_sim_time": "true",  # its stamps are Gazebo's time
        "frame": "map",
    },
}

Source = str | dict[str, Any]  # a parameter file, or values; a later one wins


class Vehicle(NamedTuple):
    """How to start the controller on a real vehicle."""

    parameters: list[Source]
    remappings: list[tuple[str, str]]
    notice: str
    clock: list[Source]  # the parameters that RViz needs too
    frame: str  # for RViz


def vehicle(arguments: Mapping[str, str]) -> Vehicle:
    """Disarmed, and at walking pace unless `max_speed` is given, whatever the files say."""
    given = {name: value for name, value in arguments.items() if value}
    given = STACKS.get(given.get("stack", ""), {}) | given
    sources: list[Source] = [str(PRESETS / f"{given['stack']}.yaml")] if "stack" in given else []
    sources += [_config(given["config"])] if "config" in given else []
    if not sources:
        raise InputError("say which vehicle this is, with config:=NAME_OR_FILE or stack:=NAME")
    speed = _speed_cap(given.get("max_speed"), sources)
    notice = (
        f"The speed is capped at {speed:g} m/s{' (walking pace)' * (speed == WALKING_PACE)}."
        " Raise it with max_speed:=, or live with the parameter limits.max_speed."
        " The vehicle needs its own command timeout and emergency stop."
    )
    sim_time = given.get("use_sim_time")
    clock: list[Source] = [{"use_sim_time": sim_time == "true"}] if sim_time else []
    safe = {"limits.max_speed": speed, "start_enabled": False}
    parameters = [*sources, *clock, _track(given.get("track")) | safe]
    remappings = [(name, given[name]) for name in TOPICS if name in given]
    return Vehicle(parameters, remappings, notice, clock, given.get("frame", "odom"))


def simulation(arguments: Mapping[str, str]) -> list[Source]:
    """The parameters of both nodes of the demo."""
    config = arguments["config"]
    plant = arguments["plant"] or ("mujoco" if config == "formula_student" else "")
    values = {"start_enabled": True, "use_sim_time": True, **_track(arguments["track"])}
    return [_config(config), values | ({"plant.type": plant} if plant else {})]


def _config(name: str) -> Source:
    if name.lower() in presets():
        return {"preset": name.lower()}
    if not (file := Path(name).expanduser()).is_file():
        raise InputError(f"config: {name} is neither a file nor a preset ({', '.join(presets())})")
    return str(file.absolute())


def _track(name: str | None) -> dict[str, Any]:
    """Absolute, or the node would look beside the temporary file that carries the value."""
    if not name:
        return {}
    file = Path(name).expanduser()
    return {"track.file": str(file.absolute()) if file.exists() else name}


def _speed_cap(asked: str | None, sources: list[Source]) -> float:
    """A file's limit counts only if it is below walking pace."""
    limit: Any = math.inf
    for file in (source for source in sources if isinstance(source, str)):
        limit = read(Path(file)).get("limits.max_speed", limit)
    try:
        return float(asked) if asked else min(WALKING_PACE, float(limit))
    except (TypeError, ValueError):
        name = "max_speed" if asked else "limits.max_speed"
        raise InputError(f"{name}: must be a number of m/s, not {asked or limit!r}") from None
