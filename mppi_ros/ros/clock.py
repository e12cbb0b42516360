"""ROS time in seconds, for any thread."""

import threading
import time

from rclpy.node import Node

from mppi_ros.ros.cdr import Reader
from mppi_ros.ros.inbox import Unserved


class Clock:
    """Simulated time is read from `/clock` when it is asked for.

    Left to the executor, it would lag behind the states that carry it, and a fast clock would keep
    the GIL busy.
    """

    def __init__(self, node: Node) -> None:
        self._lock = threading.Lock()
        self._now = 0.0
        # With use_sim_time, the node's time source has subscribed.
        self._subscription = next((s for s in node.subscriptions if s.topic == "/clock"), None)
        if self._subscription:
            self._subscription.callback_group = Unserved()

    def __call__(self) -> float:
        """The time now."""
        if self._subscription is None:
            return time.time()
        with self._lock:
            if taken := self._subscription.handle.take_message(self._subscription.msg_type, True):
                self._now = Reader(taken[0]).time()
            return self._now
