"""Subscriptions that one thread reads as bytes, whatever their publishers' QoS.

rclpy's executor serves a whole node on one thread, one message at a time, and rebuilds its wait set
for each. An inbox has a wait set of its own, so the control loop, the map and the services never
wait for each other, and it empties its queues on every wake-up, so that no backlog can build.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

DISCOVERY_PERIOD = 0.2  # s between looks for publishers that need another subscription
COPY_WINDOW = 1_000_000_000  # ns; anything sent longer before the last message is no copy of it

Handler = Callable[[bytes], object]


class Unserved(CallbackGroup):
    """Hides its subscriptions from the node's executor."""

    def can_execute(self, entity: Any) -> bool:
        """Never."""
        return False


@dataclass
class Topic:
    """A topic and its subscriptions, by reliability and durability."""

    type: Any
    name: str
    handler: Handler
    depth: int
    subscriptions: dict[tuple[Any, Any], Any] = field(default_factory=dict)
    last_sent: int = 0  # ns, the publisher's time of the last message handled


class Inbox:
    """Calls handlers from `wait`, in the order in which their topics were added."""

    def __init__(self, node: Node, on_error: Callable[[str, str], object]) -> None:
        self._node, self._on_error = node, on_error
        self._group = Unserved()
        self._topics: list[Topic] = []
        self._followed: list[Topic] = []
        self._entries: list[tuple[Topic, Any]] = []
        self._next_discovery = 0.0

    def stream(self, message_type: Any, name: str, handler: Handler, depth: int) -> None:
        """Subscribes to frequent, small messages. Best effort matches every publisher."""
        self._topics.append(Topic(message_type, name, handler, depth))
        self._subscribe(self._topics[-1], ReliabilityPolicy.BEST_EFFORT, DurabilityPolicy.VOLATILE)

    def lossless(self, message_type: Any, name: str, handler: Handler, depth: int = 1) -> None:
        """Subscribes to messages that may come only once.

        No single QoS hears both a latched message and a volatile publisher, so a subscription is
        added for each kind of publisher that appears.
        """
        self.stream(message_type, name, handler, depth)
        self._followed.append(self._topics[-1])
        self._subscribe(self._topics[-1], ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)

    def wait(self, timeout: float) -> bool:
        """Blocks until there is a message, for `timeout` seconds at most."""
        if time.monotonic() > self._next_discovery:
            self._follow_publishers()
        self._wait_set.clear_entities()
        for _, subscription in self._entries:
            self._wait_set.add_subscription(subscription.handle)
        self._wait_set.wait(int(timeout * 1e9))
        ready = self._wait_set.is_ready
        self._ready = [entry for i, entry in enumerate(self._entries) if ready("subscription", i)]
        return bool(self._ready)

    def handle(self) -> None:
        """Passes on the messages that the last `wait` found."""
        for topic, subscription in self._ready:
            for _ in range(topic.depth):
                taken = subscription.handle.take_message(topic.type, True)
                if taken is None:
                    break
                if not _is_copy(topic, taken[1]["source_timestamp"]):
                    self._deliver(topic, taken[0])

    def _deliver(self, topic: Topic, data: bytes) -> None:
        try:
            topic.handler(data)
        except Exception as error:  # no message may end the thread that drives
            self._on_error(topic.name, str(error))

    def _follow_publishers(self) -> None:
        self._next_discovery = time.monotonic() + DISCOVERY_PERIOD
        for topic in self._followed:
            name = next(iter(topic.subscriptions.values())).topic_name
            for publisher in self._node.get_publishers_info_by_topic(name):
                qos = publisher.qos_profile
                latched = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
                if latched and (qos.reliability, qos.durability) not in topic.subscriptions:
                    self._subscribe(topic, qos.reliability, qos.durability)

    def _subscribe(self, topic: Topic, reliability: Any, durability: Any) -> None:
        qos = QoSProfile(depth=topic.depth, reliability=reliability, durability=durability)
        topic.subscriptions[reliability, durability] = self._node.create_subscription(
            topic.type,
            topic.name,
            lambda _: None,
            qos,
            callback_group=self._group,
            # In Fast DDS, an event that nobody takes, such as an unmatched QoS, ends every wait.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=True,
        )
        self._entries = [(t, s) for t in self._topics for s in t.subscriptions.values()]
        context = self._node.context.handle
        self._wait_set = rclpy_implementation.WaitSet(len(self._entries), 0, 0, 0, 0, 0, context)


def _is_copy(topic: Topic, sent: int) -> bool:
    """Whether another subscription has already brought this message, or one that replaces it."""
    replaces_the_last = topic.depth == 1 and len(topic.subscriptions) > 1
    if replaces_the_last and sent and 0 <= topic.last_sent - sent < COPY_WINDOW:
        return True
    topic.last_sent = sent
    return False
