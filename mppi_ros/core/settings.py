"""The settings of the algorithm, and what costs know of the vehicle besides its model."""

import math
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.errors import InputError


class MppiSettings(NamedTuple):
    """`mppi.*`"""

    samples: Annotated[int, Setting("", "Rollouts per call", ge=1, le=2**24, live=False)] = 2048
    steps: Annotated[int, Setting("", "Steps of the horizon", ge=1, le=1000, live=False)] = 32
    dt: Annotated[float, Setting("s", "Length of a step", ge=1e-4, le=10, live=False)] = 0.05
    seed: Annotated[int, Setting("", "Key of the noise", ge=0, le=2**63 - 1, live=False)] = 0
    threads: Annotated[
        int, Setting("", "CPU threads; 0 takes every core", ge=0, le=1024, live=False)
    ] = 0
    correlation_time: Annotated[
        float,
        Setting(
            "s",
            "How long noise lasts. 0 is white noise; .inf is Brownian motion, which spreads by "
            "sigma in a second",
            ge=0,
            le=math.inf,
        ),
    ] = 0.25
    correlation: Annotated[
        tuple[float, ...],
        Setting("", "Correlation matrix of the actions' noise, row by row; empty for none"),
    ] = ()
    smallest_scale: Annotated[
        float,
        Setting("", "Samples take four noise scales in turn, from 1 down to this", gt=0, le=1),
    ] = 0.1
    gamma: Annotated[
        float, Setting("", "0 weights a step by its cost-to-go, 1 by the whole cost", ge=0, le=1)
    ] = 1.0
    alpha: Annotated[
        float, Setting("", "How far weights are corrected for the sampling density", ge=0, le=1)
    ] = 0.0
    effective_samples: Annotated[
        float,
        Setting("", "Effective sample size that the temperature steers to; 0 fixes it", ge=0),
    ] = 8.0
    temperature: Annotated[
        float, Setting("cost", "The temperature when effective_samples is 0", ge=1e-12, le=1e12)
    ] = 1.0
    overshoot: Annotated[
        float,
        Setting("sigma", "How far the plan may pass an action's limit, so as to hold it", ge=0),
    ] = 1.0
    momentum: Annotated[
        float, Setting("s", "Time constant of the blend with the last action", ge=0, le=10)
    ] = 0.0

    def mixing(self, actions: int) -> Any:
        """The lower Cholesky factor of `correlation`."""
        import numpy as np  # here, to keep it out of the way of a quick error message

        if not self.correlation:
            return np.eye(actions)
        try:
            matrix = np.reshape(self.correlation, (actions, actions))
            if np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1.0):
                return np.linalg.cholesky(matrix + 1e-12 * np.eye(actions))
        except ValueError:
            pass
        raise InputError(
            f"mppi.correlation: must be a symmetric, positive semi-definite {actions} x {actions} "
            "matrix with ones on its diagonal"
        )


class Limits(NamedTuple):
    """`limits.*`: the speeds allowed along the spline."""

    max_speed: Annotated[float, Setting("m/s", "Top speed", ge=0, le=150)] = 30.0
    speed_scale: Annotated[
        float, Setting("", "Factor on the speeds that a race line carries", ge=0, le=10)
    ] = 1.0
    braking: Annotated[
        float, Setting("m/s^2", "Deceleration counted on beyond the horizon", gt=0, le=100)
    ] = 8.0
    cornering: Annotated[
        float, Setting("m/s^2", "Lateral acceleration counted on beyond the horizon", gt=0, le=100)
    ] = 12.0


class Footprint(NamedTuple):
    """`footprint.*`: the outline of the vehicle around the model's (x, y)."""

    length: Annotated[float, Setting("m", "Length of the rectangle", ge=0, le=50, live=False)] = 2.8
    width: Annotated[float, Setting("m", "Width of the rectangle", ge=0, le=50, live=False)] = 1.4
    radius: Annotated[
        float, Setting("m", "If above 0, a disc in place of the rectangle", ge=0, le=50, live=False)
    ] = 0.0
    polygon: Annotated[
        tuple[float, ...],
        Setting("m", "If not empty, corners x0, y0, x1, ... in place of the rectangle", live=False),
    ] = ()

    def check(self) -> None:
        """Raises unless the polygon is one."""
        if self.polygon and (len(self.polygon) % 2 or not 6 <= len(self.polygon) <= 64):
            raise InputError("polygon must hold x and y of 3 to 32 corners")
