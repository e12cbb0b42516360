"""What the controller needs from a backend."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from mppi_ros.core import grid
from mppi_ros.core.layout import EXTRA_STEPS, MEAN
from mppi_ros.core.program import TABLES, Program
from mppi_ros.core.settings import MppiSettings

Floats = NDArray[np.float32]


class Backend(ABC):
    """Runs stages 1 to 5 on `inputs`. Every buffer is allocated once."""

    name: str
    description: str  # for the log
    diverged = 0  # rollouts so far that a physics engine gave up on

    def __init__(self, program: Program, settings: MppiSettings) -> None:
        shape = program.shape
        self.samples, self.steps = settings.samples, settings.steps
        self.inputs: Floats = np.zeros(shape.nominal + self.steps * shape.actions, np.float32)
        self.sums: Floats = np.zeros((self.steps + EXTRA_STEPS, MEAN + shape.actions), np.float32)
        empty = np.zeros(16, np.float32)
        self.tables: tuple[Floats, ...] = (empty, grid.EMPTY, empty)  # on the host, as in TABLES

    def set_table(self, name: str, table: Floats) -> None:
        """Replaces a flat table. Nobody changes it afterwards, so a replay may go on reading it."""
        self.tables = tuple(
            table if name == n else t for n, t in zip(TABLES, self.tables, strict=True)
        )

    @abstractmethod
    def solve(self) -> Floats:
        """Fills and returns `sums`."""

    @abstractmethod
    def replay(self, inputs: Floats, tables: tuple[Floats, ...], samples: int) -> Floats:
        """The detailed results [samples, steps + 1, n] of the first samples.

        Any thread may call this, also during `solve`.
        """

    @abstractmethod
    def close(self) -> None:
        """Frees threads and device memory."""
