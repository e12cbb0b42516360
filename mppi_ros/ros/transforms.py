"""The newest transform between two frames, from `/tf` and `/tf_static`."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mppi_ros.driver.frames import Pose
from mppi_ros.ros.decode import Transform


class Link(NamedTuple):
    """A frame's place in its parent."""

    transform: Transform
    fresh_at: float  # s; inf for a static link

    def holds(self, now: float, timeout: float) -> bool:
        """A link from the future was left by a clock that has since jumped back."""
        return self.fresh_at == math.inf or abs(now - self.fresh_at) <= timeout


class TransformTree:
    """Keeps the newest link of every frame. Chains are composed in 3-D, then flattened."""

    def __init__(self) -> None:
        self._links: dict[str, Link] = {}

    def add(self, transforms: Iterable[Transform], now: float, timeout: float) -> None:
        """Takes in a message that arrived at `now`, which is inf for `/tf_static`.

        Raises ValueError for a transform that is no rigid motion, after taking in the others.
        """
        bad = None
        for transform in transforms:
            norm = math.hypot(*transform.rotation)
            if not (math.isfinite(sum(transform.translation)) and 0.5 < norm < 2.0):
                bad = transform
                continue
            known = self._links.get(transform.child)
            static = now == math.inf
            if known and not static and 0.0 < known.transform.stamp - transform.stamp < timeout:
                continue  # out of order; one much older than that comes from a restarted clock
            # Localisers date their transforms ahead, which must not hide their falling silent.
            fresh_at = now if static else min(transform.stamp or now, now)
            self._links[transform.child] = Link(transform, fresh_at)
        if bad:
            raise ValueError(
                f"{bad.parent} -> {bad.child} is not finite, or has no unit quaternion"
            )

    def lookup(self, target: str, source: str, now: float, timeout: float) -> Pose | None:
        """(x, y, yaw) of `source` in `target`, through links that are static or recent."""
        up_from_source = self._chain(source, now, timeout)
        up_from_target = self._chain(target, now, timeout)
        common = next((frame for frame in up_from_source if frame in up_from_target), None)
        if common is None:
            return None
        rotation, translation = _composed(up_from_source[common])
        if common != target:
            target_rotation, target_translation = _composed(up_from_target[common])
            rotation = target_rotation.T @ rotation
            translation = target_rotation.T @ (translation - target_translation)
        yaw = math.atan2(rotation[1, 0], rotation[0, 0])
        return float(translation[0]), float(translation[1]), yaw

    def mounting(self, vehicle: str, frame: str, now: float, timeout: float) -> Pose | None:
        """The same, but only if `frame` travels with `vehicle`: below it, or statically linked."""
        below = vehicle in self._chain(frame, now, timeout)
        return self.lookup(vehicle, frame, now, timeout if below else -math.inf)

    def _chain(self, frame: str, now: float, timeout: float) -> dict[str, list[Transform]]:
        """The links from `frame` up to each of its ancestors, nearest first."""
        chains: dict[str, list[Transform]] = {frame: []}
        while (link := self._links.get(frame)) and link.holds(now, timeout):
            if link.transform.parent in chains:  # a loop
                break
            chains[link.transform.parent] = [*chains[frame], link.transform]
            frame = link.transform.parent
        return chains


def _composed(chain: list[Transform]) -> tuple[np.ndarray, np.ndarray]:
    rotation, translation = np.eye(3), np.zeros(3)
    for transform in chain:
        turn = _matrix(*transform.rotation)
        rotation, translation = turn @ rotation, turn @ translation + transform.translation
    return rotation, translation


def _matrix(x: float, y: float, z: float, w: float) -> np.ndarray:
    s = 2.0 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
        ]
    )
