"""A ROS graph of its own, for runs whose messages must never reach a real vehicle."""

import os
import random
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from mppi_ros.errors import InputError

DOMAINS = range(1, 102)  # higher ones use ports that Linux hands out to other programs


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
