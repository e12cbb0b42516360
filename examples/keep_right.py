"""A cost of one's own: keep to the right of the path, as traffic does.

mppi sim --config examples/keep_right.yaml --duration 15 --report keep_right.png
python examples/keep_right.py
"""

from typing import NamedTuple


class KeepRight(NamedTuple):
    weight: float = 8.0
    lane: float = 0.3  # m to the right of the path

    def running(self, state, action, context):
        if context.remaining < 1.5:  # the goal itself is on the path
            return 0
        return self.weight * (context.offset + self.lane) ** 2


def main():
    """The same cost from Python, with no ROS and no parameter file."""
    from mppi_ros.core.controller import MppiController
    from mppi_ros.core.settings import Limits
    from mppi_ros.costs.goal import Goal
    from mppi_ros.costs.heading import Heading
    from mppi_ros.models.differential_drive import DifferentialDrive, State

    model, state, dt = DifferentialDrive(), State(), 0.05
    costs = [Goal(), Heading(), KeepRight()]
    controller = MppiController(model, costs, limits=Limits(max_speed=1.0, braking=0.8))
    controller.set_spline([(0.0, 0.0), (10.0, 0.0)])
    for step in range(100):
        action = controller.generate_action(state, step * dt)
        state = model.step(state, action, dt)  # the model is plain Python too
    print(f"after 5 s: x = {state.x:.2f} m, y = {state.y:.2f} m")


if __name__ == "__main__":
    main()
