"""The whole schema, and how dotted keys are laid over a preset to fill it."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple

from mppi_ros.compiler.fields import split
from mppi_ros.core.declarations import Actuator, Setting, signature
from mppi_ros.core.settings import Footprint, Limits, MppiSettings
from mppi_ros.errors import InputError
from mppi_ros.settings.document import PRESETS, presets, read
from mppi_ros.settings.plugins import instantiate
from mppi_ros.settings.sections.driver import (
    CommandSettings,
    ControlSettings,
    GripSettings,
    SafetySettings,
    StateSettings,
)
from mppi_ros.settings.sections.ros import Display, TfSettings
from mppi_ros.settings.sections.sim import PlantSettings, SimSettings
from mppi_ros.settings.sections.tracks import MapSettings, SplineSettings, TrackSettings
from mppi_ros.settings.tree import Parameter, assign, leaves

DEFAULT_PRESET = "formula_student"
DEFAULT_MODEL = "kinematic_bicycle"
SHAPES = (("footprint.length", "footprint.width"), ("footprint.radius",), ("footprint.polygon",))
ROS_OWN = ("use_sim_time", "qos_overrides", "start_type_description_service")
Delay = Annotated[float, Setting("s", "From sending this action to its effect", ge=0, le=2)]
Type = Annotated[str, Setting("", "A built-in name, module:Class or file.py:Class", live=False)]


class Settings(NamedTuple):
    """Everything that a parameter file can say."""

    model: Any
    costs: dict[str, Any]  # by label
    actions: dict[str, Actuator]
    delay: dict[str, Delay]
    types: dict[str, Type]  # `model.type` and each `costs.<label>.type`
    preset: Annotated[
        str, Setting("", "The preset that gives every value not set here, or none", live=False)
    ] = DEFAULT_PRESET
    backend: Annotated[
        Literal["auto", "cuda", "cpu", "mujoco"],
        Setting("", "Where rollouts run; auto takes the GPU if there is one", live=False),
    ] = "auto"
    start_enabled: Annotated[
        bool, Setting("", "Drive without waiting for ~/enable. For simulation only", live=False)
    ] = False
    mppi: MppiSettings = MppiSettings()
    limits: Limits = Limits()
    footprint: Footprint = Footprint()
    control: ControlSettings = ControlSettings()
    command: CommandSettings = CommandSettings()
    state: StateSettings = StateSettings()
    safety: SafetySettings = SafetySettings()
    grip: GripSettings = GripSettings()
    track: TrackSettings = TrackSettings()
    spline: SplineSettings = SplineSettings()
    map: MapSettings = MapSettings()
    tf: TfSettings = TfSettings()
    display: Display = Display()
    plant: PlantSettings = PlantSettings()
    sim: SimSettings = SimSettings()

    def check(self) -> None:
        """Raises if sections contradict each other."""
        self.mppi.mixing(len(self.actions))
        for label, cost in self.costs.items():
            try:
                if hasattr(cost, "check_state"):
                    cost.check_state(signature(self.model).state)
            except InputError as error:
                raise InputError(f"costs.{label}.{error}") from None


def parameters(settings: Settings) -> dict[str, Parameter]:
    """Every parameter by its dotted key."""
    return {key.removeprefix("types."): leaf for key, leaf in leaves(settings)}


def resolve(given: Mapping[str, Any]) -> Settings:
    """The settings that `given` describes on top of its preset.

    The preset's keys that the chosen model and costs do not have are left out; any of `given`
    is an error.
    """
    preset = str(given.get("preset") or _default_preset(given)).lower()
    values = {**_without_other_shapes(_preset(preset), given), **given, "preset": preset}
    types = {"model.type": str(values.get("model.type", DEFAULT_MODEL))}
    model = assign(instantiate("model.type", types["model.type"], "models"), values, "model")
    costs, removed = {}, []
    for label in dict.fromkeys(key.split(".")[1] for key in values if key.startswith("costs.")):
        key = f"costs.{label}.type"
        if (name := str(values.get(key, label))).lower() == "none":
            removed.append(f"costs.{label}.")
        else:
            types[key], costs[label] = name, instantiate(key, name, "costs")
    actions = dict(signature(model).actuators)
    delays = dict.fromkeys(actions, 0.0) | (model.delays() if hasattr(model, "delays") else {})
    settings = Settings(model, costs, actions, delays, types)
    _refuse_unknown((k for k in given if not k.startswith(tuple(removed))), parameters(settings))
    return assign(settings, values)  # type: ignore[no-any-return]


def change(settings: Settings, given: Mapping[str, Any], live: bool = True) -> Settings:
    """`settings` with some values changed. With `live`, only those that need no restart."""
    before = parameters(settings)
    _refuse_unknown(given, before)
    changed: Settings = assign(settings, given)
    after = parameters(changed)
    for key in before.keys() & given.keys():
        old, new = before[key].value, given[key] if key in settings.types else after[key].value
        compiled = key.startswith(("model.", "costs.")) and split(old)[1] != split(new)[1]
        fixed = key in settings.types or (live and (compiled or not before[key].setting.live))
        if fixed and new != old:
            raise InputError(f"{key}: changing it needs a restart")
    return changed


def _default_preset(given: Mapping[str, Any]) -> str:
    """A car's costs and track are no start for an MJCF model."""
    model = given.get("model.type", "mjcf" if "model.file" in given else "")
    is_mjcf = model == "mjcf" or str(given.get("backend")).lower() == "mujoco"
    return "mujoco" if is_mjcf else DEFAULT_PRESET


def _without_other_shapes(preset: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A footprint that is given replaces the preset's, which might otherwise take precedence."""
    chosen = [shape for shape in SHAPES if any(given.get(key) for key in shape)]
    dropped = {key for shape in SHAPES if chosen and shape not in chosen for key in shape}
    return {key: value for key, value in preset.items() if key not in dropped}


def _preset(name: str) -> dict[str, Any]:
    if name == "none":
        return {}
    if name not in presets():
        raise InputError(f"preset: no {name!r}; give none or one of {', '.join(presets())}")
    values = read(PRESETS / f"{name}.yaml")
    return _preset(values.get("preset", "none")) | values


def _refuse_unknown(keys: Iterable[str], known: Mapping[str, Parameter]) -> None:
    for key in keys:
        if key in known or key.split(".")[0] in ROS_OWN:
            continue
        section = key.rpartition(".")[0] + "."
        inside = [name for name in known if name.startswith(key + ".")]
        close = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8)
        close = close or [name for name in known if name.endswith("." + key.split(".")[-1])]
        choices = inside or close or [name for name in known if name.startswith(section)]
        hint = f"; did you mean {' or '.join(choices)}?" if choices else ""
        raise InputError(f"{key}: no such parameter{hint}")
