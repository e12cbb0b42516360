"""Writes what the kernels are told in each call. `layout.py` has the order."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mppi_ros.core import layout
from mppi_ros.core.declarations import Actuator
from mppi_ros.core.layout import Shape
from mppi_ros.core.settings import MppiSettings


class Inputs:
    """Named views of the flat buffer."""

    def __init__(self, shape: Shape, buffer: NDArray[np.float32]) -> None:
        self.buffer = buffer
        self.mixing = buffer[shape.mixing : shape.previous].reshape(-1, shape.actions)
        self.previous = buffer[shape.previous : shape.state]
        self.state = buffer[shape.state : shape.constants]
        self.constants = buffer[shape.constants : shape.nominal]
        self.nominal = buffer[shape.nominal :].reshape(-1, shape.actions)
        self.words = buffer[: layout.CALL_HIGH + 1].view(np.uint64)  # the seed and the call
        self.header: Any = buffer.data  # a memoryview sets one item several times faster

    def set_sampling(self, settings: MppiSettings, actuators: Sequence[Actuator]) -> None:
        """The noise's rho, L and scales, and the weights' gamma and alpha.

        With a correlation time the noise settles at a spread of sigma.
        """
        dt, lasts = settings.dt, settings.correlation_time
        rho = math.exp(-dt / lasts) if lasts else 0.0
        growth = math.sqrt(dt if lasts == math.inf else 1.0 - rho * rho)
        sigmas = np.array([[actuator.sigma] for actuator in actuators])
        self.mixing[:] = growth * sigmas * settings.mixing(len(actuators))
        scales = settings.smallest_scale ** (np.arange(layout.SCALE_COUNT) % 4 / 3)
        self.buffer[layout.SCALES : layout.HEADER] = scales
        self.buffer[layout.CORRELATED] = bool(settings.correlation)
        self.buffer[layout.ALIKE] = settings.gamma == 1.0 and settings.alpha == 0.0
        places = [layout.RHO, layout.GAMMA, layout.ALPHA, layout.DT]
        self.buffer[places] = rho, settings.gamma, settings.alpha, dt
