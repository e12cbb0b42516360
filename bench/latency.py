"""What the node adds to the solver: from state to command across processes, and a new spline.

Four peers answer the same simulated vehicle in turn: a bare rclpy node that echoes, the controller,
the controller while another process subscribes to its display, and a `diff_drive` controller
that is sent a new map of a million cells ten times a second.
"""

import argparse
import atexit
import json
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rclpy
from nav_msgs.msg import OccupancyGrid, Odometry
from nav_msgs.msg import Path as PathMessage
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64MultiArray
from tqdm import trange
from visualization_msgs.msg import MarkerArray

from mppi_ros.cli.options import add_config_arguments, overrides_from, settings_from
from mppi_ros.driver import messages
from mppi_ros.ros import commands, decode, encode
from mppi_ros.ros.inbox import Inbox
from mppi_ros.ros.isolation import child, private_domain
from mppi_ros.ros.remote import LATCHED
from mppi_ros.settings.files import dump, given
from mppi_ros.settings.schema import resolve
from mppi_ros.tracks.curves import looped

PEERS = ("echo", "no_display", "display", "map")
RATE = 50.0  # Hz
WARM_UP = 100  # states
MAP_CORNER = -250.0  # m
# Nothing here should stop the car, however busy the machine.
PATIENT = {"state.timeout": 5.0, "control.deadline": 5.0, "limits.max_speed": 1.0}
OVERRIDES = {"command.type": "array", "start_enabled": True, **PATIENT}


def echo():
    rclpy.init()
    node = rclpy.create_node("echo")
    publisher = node.create_publisher(Float64MultiArray, "control_action", 1)

    def answer(_):
        publisher.publish(Float64MultiArray(data=[0.0, 0.0]))

    node.create_subscription(Odometry, "state", answer, qos_profile_sensor_data)
    spin(node)


def viewer():
    rclpy.init()
    node = rclpy.create_node("viewer")
    node.create_subscription(MarkerArray, "markers", lambda _: None, 1, raw=True)
    node.create_subscription(PathMessage, "plan", lambda _: None, 1, raw=True)
    spin(node)


def spin(node):
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        os._exit(0)


def controller(file):
    """The real node, noting when it solves and when it begins to use each map."""
    from mppi_ros.core.controller import MppiController
    from mppi_ros.ros import main

    generate, set_map, solves, maps = MppiController.generate_action, MppiController.set_map, [], []

    def timed_generate(*arguments):
        began = time.monotonic()
        action = generate(*arguments)
        solves.append((began, time.monotonic()))
        return action

    def timed_set_map(self, grid):
        set_map(self, grid)
        maps.append(time.monotonic() - 1e6 * (grid.origin[0] - MAP_CORNER))

    MppiController.generate_action, MppiController.set_map = timed_generate, timed_set_map
    atexit.register(lambda: np.savez(file, solves=solves, maps=maps))
    sys.exit(main.controller())


def mapper():
    """Free ground with a few far obstacles. The origin's last digits tell when a map was sent."""
    rclpy.init()
    node, cells = rclpy.create_node("mapper"), np.zeros((1000, 1000), np.int8)
    publisher, random = node.create_publisher(OccupancyGrid, "map", 1), np.random.default_rng(0)

    def publish():
        cells[:100] = 100 * (random.random((100, 1)) < 0.1)
        origin = (MAP_CORNER + 1e-6 * time.monotonic(), MAP_CORNER, 0.0)
        publisher.publish(encode.occupancy_grid(0.0, "odom", cells, 0.5, origin))

    node.create_timer(0.1, publish)
    spin(node)


def round_trips(node, settings, count, name):
    """When each state was published and its answer received, [count, 2]. No answer is 1 s."""
    from mppi_ros.sim.plant import Plant
    from mppi_ros.sim.world import load_world

    track = load_world(settings).track
    plant, answers, trips = Plant(settings, track.start, time=time.time()), [], []
    state = node.create_publisher(Odometry, f"{name}/state", 1)
    spline = node.create_publisher(PathMessage, f"{name}/spline", LATCHED)
    spline.publish(encode.path(messages.Path(0.0, looped(track.points, track.closed))))
    inbox = Inbox(node, print)
    inbox.stream(Float64MultiArray, f"{name}/control_action", answers.append, depth=10)

    def trip():
        time.sleep(1 / RATE - time.time() % (1 / RATE))
        plant.advance(time.time())
        data = encode.odometry(plant.odometry())
        if inbox.wait(0.0):  # a stop or a repeat, which answers no state
            inbox.handle()
        sent = time.monotonic()
        state.publish(data)
        answered = inbox.wait(1.0)
        received = time.monotonic()
        inbox.handle()
        while answers:
            plant.send(commands.read(deserialize_message(answers.pop(0), Float64MultiArray), 0.0))
        return sent, received, answered

    while not trip()[2] or (name != "echo" and plant.velocity()[0] < 0.1):
        plant.time = time.time()
    for _ in trange(WARM_UP + count, desc=name, leave=False, disable=None):
        trips.append(trip())
    assert name == "echo" or plant.velocity()[0] > 0.1, "the car has stopped"
    return np.array(trips)[WARM_UP:, :2]


def measure_peer(node, name, values, count, folder):
    script, file, times = [sys.executable, __file__], folder / "values.yaml", folder / "times.npz"
    file.write_text(dump(values))
    ros = ["--ros-args", "-r", f"__ns:=/{name}", "--log-level", "warn"]
    peer = ["controller", str(times), *ros, "--params-file", str(file)]
    with ExitStack() as stack:
        if company := {"display": "viewer", "map": "mapper"}.get(name):
            stack.enter_context(child([*script, company, *ros]))
        stack.enter_context(child([*script, *(["echo", *ros] if name == "echo" else peer)]))
        sent, received = round_trips(node, resolve(values), count, name).T
    results = {name: received - sent}
    if name != "echo":
        solves = np.load(times)["solves"]
        began, ended = solves[np.searchsorted(solves[:-1, 0], sent)].T
        results[f"{name}_before_solve"] = began - sent
        results[f"{name}_solve"] = ended - began
        results[f"{name}_after_solve"] = received - ended
    if name == "map":
        results["map_sent_to_in_use"] = np.load(times)["maps"][WARM_UP // 5 :]
        results["map_between_commands"] = np.diff(received)
    return {key: percentiles(seconds) for key, seconds in results.items()}


def measure_node(args):
    results = {}
    with private_domain() as environment, tempfile.TemporaryDirectory() as folder:
        os.environ.update(environment)
        rclpy.init()
        node = rclpy.create_node("probe")
        for name in args.peers:
            values = given("diff_drive" if name == "map" else args.config) | overrides_from(args)
            results |= measure_peer(node, name, values | OVERRIDES, args.count, Path(folder))
        rclpy.shutdown()
    if {"echo", "no_display", "display"} <= results.keys():
        results["display_less_echo_and_solve"] = less(results, "display", "echo", "display_solve")
        results["display_less_no_display"] = less(results, "display", "no_display")
    return results


def measure_spline(settings, count):
    """From the bytes of a Path to the controller holding its spline."""
    from mppi_ros.driver.driver import Driver
    from mppi_ros.settings.build import make_controller

    solver = make_controller(settings)
    driver = Driver(settings, solver, lambda _: None, lambda: 1.0)
    driver.on_odometry(messages.planar_odometry(1.0, 0.0, 0.0, 0.0))
    along, times = 0.5 * np.arange(count), []
    for shift in range(300):
        points = np.column_stack([along, 3 * np.sin(0.1 * along + 0.01 * shift)])
        data, before = encode.path(messages.Path(1.0, points, "odom")), solver.spline
        began = time.perf_counter()
        driver.on_path(decode.path(data))
        times.append(time.perf_counter() - began)
        assert solver.spline is not before
    return percentiles(times[20:])


def percentiles(seconds):
    p50, p99 = 1e3 * np.percentile(seconds, [50, 99])
    return {"p50_ms": p50, "p99_ms": p99, "max_ms": 1e3 * np.max(seconds)}


def less(results, total, *parts):
    keys = ("p50_ms", "p99_ms")
    return {p: results[total][p] - sum(results[part][p] for part in parts) for p in keys}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_config_arguments(parser)
    parser.add_argument("--count", type=int, default=1500, help="states for each peer")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    settings = settings_from(args, OVERRIDES)
    results = {f"spline_{count}": measure_spline(settings, count) for count in (200, 5000)}
    results |= measure_node(args) if args.peers else {}
    rows = [f"{name:30}" + "".join(f"{v:9.3f}" for v in r.values()) for name, r in results.items()]
    table = "\n".join([f"{'ms':30}{'p50':>9}{'p99':>9}{'max':>9}", *rows])
    print(json.dumps(results) if args.json else table)


if __name__ == "__main__":
    role = sys.argv[1] if sys.argv[1:] else ""
    if role == "controller":
        del sys.argv[1]
        controller(sys.argv.pop(1))
    {"echo": echo, "viewer": viewer, "mapper": mapper}.get(role, main)()
