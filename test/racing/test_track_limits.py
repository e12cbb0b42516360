"""The room that the cost sees, against the simulator's exact distances."""

from typing import NamedTuple

import numpy as np
import pytest

from mppi_ros import MppiController
from mppi_ros.core.settings import Footprint, MppiSettings
from mppi_ros.core.spline import Spline
from mppi_ros.costs.track_limits import clearance
from mppi_ros.models.dynamic_bicycle import DynamicBicycle
from mppi_ros.sim.contacts import Outline
from mppi_ros.tracks.curves import as_points


class Room(NamedTuple):
    def running(self, state, action, context):
        return clearance(state, context, 2)


@pytest.mark.parametrize("footprint", [Footprint(), Footprint(radius=0.7)], ids=["car", "disc"])
def test_clearance_in_a_turn_is_right_however_askew_the_vehicle_stands(footprint):
    settings, random = MppiSettings(samples=32, steps=4), np.random.default_rng(0)
    controller = MppiController(
        DynamicBicycle(), [Room()], backend="cpu", settings=settings, footprint=footprint
    )
    circle = np.exp(2j * np.pi * np.arange(2000) / 2000)
    for radius in (3.0, 5.0, 40.0):
        controller.set_spline(Spline(as_points(radius * circle[::10]), 1.5, 1.5, closed=True))
        edges, misses = np.append((radius - 1.5) * circle, (radius + 1.5) * circle), []
        for offset, askew in random.uniform((-0.6, -0.3), (0.6, 0.3), (60, 2)):
            controller.reset()
            controller.generate_action(controller.State(radius + offset, 0, np.pi / 2 + askew), 0.0)
            plan = controller.replay()
            x, y, yaw = plan.states[0, 1, :3]
            seen = (edges - complex(x, y)) * np.exp(-1j * yaw)
            exact = Outline(footprint).distances(seen, seen).min()
            misses += [plan.costs[0, 0, 0] - exact] if 0.01 < exact < 0.5 else []
        assert min(misses) > -0.02 and max(misses) < 0.01
