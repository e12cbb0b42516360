"""A cost of one's own: keep to the right of the path, as traffic does.

mppi sim --config examples/keep_right.yaml --duration 15 --report keep_right.png
"""

from typing import NamedTuple


class KeepRight(NamedTuple):
    weight: float = 8.0
    lane: float = 0.3  # m to the right of the path

    def running(self, state, action, context):
        if context.remaining < 1.5:  # the goal itself is on the path
            return 0
        return self.weight * (context.offset + self.lane) ** 2
