"""Nodes as child processes, in a ROS graph whose messages can never reach a real vehicle."""

import os
import random
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from mppi_ros.errors import InputError

DOMAINS = range(1, 102)  # higher ones use ports that Linux hands out to other programs
STOP_TIME = 10.0  # s that a process gets to end after SIGINT


def node_command(role: str) -> list[str]:
    """Runs `mppi_<role>` under this Python, wherever pip or colcon has put the script."""
    return [sys.executable, "-c", f"import sys, mppi_ros.ros.main as m; sys.exit(m.{role}())"]


@contextmanager
def child(command: list[str], **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """A process that ends with the block. Our standard output stays free for results."""
    process = subprocess.Popen(command, **{"stdout": sys.stderr, **options})
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(STOP_TIME)
        except subprocess.TimeoutExpired:
            process.kill()


@contextmanager
def private_domain() -> Iterator[dict[str, str]]:
    """Environment variables for a ROS domain on loopback that nobody on this machine uses."""
    for domain in random.sample(DOMAINS, len(DOMAINS)):
        first_port = 7400 + 250 * domain  # of the 250 that DDS gives each domain
        with ExitStack() as stack:
            try:
                stack.enter_context(_bound(first_port + 249))  # our claim on the domain
                for participant in range(8):
                    _bound(first_port + 10 + 2 * participant).close()
            except OSError:
                continue
            yield {
                "ROS_DOMAIN_ID": str(domain),
                "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
                "ROS_STATIC_PEERS": "",
                "ROS_DISCOVERY_SERVER": "",
            } | ({"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {})
            return
    raise InputError("every ROS domain on this machine is in use")


def _bound(port: int) -> socket.socket:
    claim = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        claim.bind(("127.0.0.1", port))
    except OSError:
        claim.close()
        raise
    return claim
