"""What all cars share."""

from typing import Annotated, NamedTuple

from mppi_ros.core.declarations import Actuator


class CarAction(NamedTuple):
    """Steering angle (rad, positive to the left) and tyre force over mass (m/s^2)."""

    steering: Annotated[float, Actuator(min=-0.52, max=0.52, rate=1.5, sigma=0.1)]
    acceleration: Annotated[float, Actuator(min=-16.0, max=10.0, sigma=4.0)]
