"""The physics behind a plant: anything that turns actions into a true state."""

from typing import Any, Protocol

from mppi_ros.core.declarations import signature
from mppi_ros.core.predictor import Predictor
from mppi_ros.settings.schema import Settings

Pose = tuple[float, float, float]  # x, y, yaw


class Body(Protocol):
    """Physics that advances by a fixed step."""

    timestep: float  # s

    @property
    def state(self) -> Any:
        """The true state, a NamedTuple of floats."""

    def place(self, **values: float) -> None:
        """Sets the named parts of the state, and the rest to their values at rest."""

    def step(self, action: Any) -> None:
        """Holds `action` for one timestep."""


class ModelBody:
    """The controller's own model, in float64 and fine steps, changed as `plant.*` says."""

    timestep = 0.002

    def __init__(self, settings: Settings) -> None:
        model: Any = settings.model
        factors = {name: settings.plant.lag for name in model._fields if name.endswith("lag")}
        if "grip" in model._fields:
            factors["grip"] = settings.plant.grip
        changed = {name: getattr(model, name) * factor for name, factor in factors.items()}
        self._predictor = Predictor(model._replace(**changed))
        self._type = signature(model).state
        self.place()

    def place(self, **values: float) -> None:
        given = self._type._field_defaults | values
        self.state = self._type(*(float(given.get(name, 0.0)) for name in self._type._fields))

    def step(self, action: Any) -> None:
        self.state = self._predictor.step(self.state, action, self.timestep)


def make_body(settings: Settings) -> Body:
    """The physics that `plant.type` names. An MJCF model is its own plant, of either type."""
    if hasattr(settings.model, "robot"):
        from mppi_ros.sim.mjcf_body import MjcfBody

        return MjcfBody(settings)
    if settings.plant.type == "mujoco":
        from mppi_ros.sim.mujoco_car import MujocoCar

        return MujocoCar(settings)
    return ModelBody(settings)
