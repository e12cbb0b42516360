"""What both nodes need of their process: the ROS context, logging, signals and threads."""

import gc
import logging
import os
import queue
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from mppi_ros.errors import InputError

log = logging.getLogger("mppi_ros")

POLL = 0.1  # s: the longest that a thread blocks before it looks whether it should end
STDERR = 2
ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGTSTP)  # Ctrl-Z would freeze it


@contextmanager
def ros_node(name: str, arguments: Sequence[str]) -> Iterator[Node]:
    """A node whose logger takes the package's logs."""
    try:
        # rclpy's own handlers would end the context before a last command could go out.
        rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
    except (rclpy_implementation.RCLError, rclpy_implementation.UnknownROSArgsError) as error:
        reason = str(error).removeprefix("failed to initialize rcl: ").partition(", at /")[0]
        raise InputError(f"bad ROS arguments: {reason}") from None
    node = Node(name)
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()  # no thread waits to log
    handler, listener = QueueHandler(records), QueueListener(records, _RosHandler(node))
    listener.start()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield node
    finally:
        log.removeHandler(handler)
        log.propagate = True
        listener.stop()
        node.destroy_node()
        rclpy.shutdown()


class _RosHandler(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        message = self.format(record)
        # rclpy keeps the GIL while it writes: a stalled terminal would freeze every thread.
        select.select([], [STDERR], [])
        # rclpy ties a severity to each line that logs.
        if record.levelno >= logging.ERROR:
            self._logger.error(message)
        elif record.levelno >= logging.WARNING:
            self._logger.warning(message)
        else:
            self._logger.info(message)


class Signals:
    """From its creation on, signals that would end the process only set `received`."""

    def __init__(self) -> None:
        self.received = False
        numbers = list(ENDING)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # a lost terminal, unless by nohup
            numbers.append(signal.SIGHUP)
        for number in numbers:
            signal.signal(number, self._receive)

    def _receive(self, *_: object) -> None:
        self.received = True

    def ignore(self) -> None:
        """Python restores the default handlers as it exits, and a late signal would kill it."""
        for number in ENDING:
            signal.signal(number, signal.SIG_IGN)


class Workers:
    """Threads that each repeat one job until the `with` block ends. One serves the node."""

    def __init__(self, node: Node) -> None:
        self.ending = threading.Event()
        self._threads: list[threading.Thread] = []
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        self.repeat("services", lambda: executor.spin_once(POLL))

    def repeat(self, name: str, job: Callable[[], object]) -> None:
        """Starts a thread. `job` must block for a while, but for no more than `POLL`."""
        thread = threading.Thread(target=self._loop, args=(name, job), name=name, daemon=True)
        self._threads.append(thread)
        thread.start()

    def _loop(self, name: str, job: Callable[[], object]) -> None:
        reported = False
        while not self.ending.is_set():
            try:
                job()
            except Exception:
                if not reported:
                    log.exception("the %s thread failed, and carries on", name)
                reported = True
                self.ending.wait(POLL)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self.ending.set()
        for thread in self._threads:
            thread.join(3 * POLL)
        if stuck := [thread.name for thread in self._threads if thread.is_alive()]:
            log.error("the %s thread does not end", stuck[0])
            time.sleep(POLL)  # for the log to go out
            os._exit(1)  # it may wake inside a context that has been shut down


def settle_memory() -> None:
    """Ends the start: a later collection of the compiler's objects would hold up for 100 ms."""
    gc.collect()
    gc.freeze()
    gc.enable()


def optional_tf_message() -> Any:
    """The class TFMessage, or None: the `ros` extra has no tf2_msgs."""
    try:
        from tf2_msgs.msg import TFMessage
    except ImportError:
        return None
    return TFMessage
