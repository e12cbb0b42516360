"""The settings of the simulated vehicle and of what it tells the controller."""

from typing import Annotated, Literal, NamedTuple

from mppi_ros.core.declarations import Setting


class NoiseSettings(NamedTuple):
    """`plant.noise.*`: standard deviations of white noise on the reported state."""

    position: Annotated[float, Setting("m", "Noise on x and y", ge=0, le=10)] = 0.0
    yaw: Annotated[float, Setting("rad", "Noise on the heading", ge=0, le=1)] = 0.0
    speed: Annotated[float, Setting("m/s", "Noise on both velocities", ge=0, le=10)] = 0.0
    yaw_rate: Annotated[float, Setting("rad/s", "Noise on the yaw rate", ge=0, le=10)] = 0.0


class PlantSettings(NamedTuple):
    """`plant.*`: the simulated vehicle, and how it differs from what the controller believes."""

    type: Annotated[
        Literal["model", "mujoco"],
        Setting("", "The controller's own model, or MuJoCo physics", live=False),
    ] = "model"
    extra_delay: Annotated[
        float, Setting("s", "Delay of every action beyond the declared one", ge=0, le=5, live=False)
    ] = 0.0
    grip: Annotated[
        float, Setting("", "Factor on the tyres' peak force", gt=0, le=10, live=False)
    ] = 1.0
    lag: Annotated[
        float, Setting("", "Factor on the model's actuator lags", ge=0, le=100, live=False)
    ] = 1.0
    speed_gain: Annotated[
        float, Setting("1/s", "Speed loop: acceleration per speed lacking", gt=0, le=100)
    ] = 4.755
    brake_gain: Annotated[
        float, Setting("1/s", "Speed loop: deceleration per speed in excess", gt=0, le=100)
    ] = 19.02
    noise: NoiseSettings = NoiseSettings()


class SimSettings(NamedTuple):
    """`sim.*`: how state and path reach the controller."""

    state_rate: Annotated[
        float, Setting("Hz", "How often the state is reported", ge=1, le=1000, live=False)
    ] = 50.0
    state_age: Annotated[
        float, Setting("s", "How old a state is when it arrives", ge=0, le=5, live=False)
    ] = 0.0
    dropped_states: Annotated[float, Setting("", "Share of states that are lost", ge=0, le=1)] = 0.0
    sight: Annotated[
        float, Setting("m", "Length of track seen ahead; 0 knows all of it", ge=0, live=False)
    ] = 0.0
    path_rate: Annotated[
        float, Setting("Hz", "How often the piece in sight is renewed", gt=0, le=100, live=False)
    ] = 10.0
    path_noise: Annotated[
        float, Setting("m", "Standard deviation of each piece's shift in x and y", ge=0, le=10)
    ] = 0.0
