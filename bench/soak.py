"""Drives the real nodes over DDS in wall time, with seeded random faults between them.

States pass through this process, which drops, delays and spoils them, sends bad paths and maps,
changes parameters and restarts the simulator. Like an operator, it enables the controller again
after each stop. It fails on a bad command, a crash or growing memory. Needs ackermann_msgs.
"""

import argparse
import collections
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import nav_msgs.msg
import numpy as np
import rclpy
from ackermann_msgs.msg import AckermannDriveStamped
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from std_srvs.srv import SetBool
from tqdm import tqdm
from visualization_msgs.msg import MarkerArray

from mppi_ros.driver import messages
from mppi_ros.ros import decode, encode
from mppi_ros.ros.inbox import Inbox
from mppi_ros.ros.isolation import child, node_command, private_domain
from mppi_ros.settings.files import dump, load

VALUES = {"mppi.samples": 512, "mppi.threads": 1, "limits.max_speed": 12.0, "display.rate": 2.0}
MAX_GROWTH = 2.0  # MB, from the second or third quarter of the run to the last
FAULT_INTERVAL = 3.0  # s, on average
BAD_STATES = (
    {"position": (math.nan, 0.0, 0.0)},
    {"linear": (math.inf, 0.0, 0.0)},
    {"orientation": (0.0, 0.0, 0.0, 0.0)},
    {"stamp": 1.0},
    {"stamp": 2.1e9},
)
BAD_PATHS = ([], [(0, 0)], [(0, 0), (math.nan, 0)], [(0, 0), (1e9, 0)])
# Of 12 MB. DDS and the allocator each keep a few buffers of that size once they have needed them,
# which would hide a leak or pass for one. So it comes only before memory is compared.
HUGE_PATH = [(1, 1)] * 150_000
CHANGES = {
    "limits.max_speed": (8, 10.0, 12.0, 14.0, -1.0, math.nan),
    "costs.progress.weight": (0.5, 1, 2.0, "heavy"),
    "actions.steering.sigma": (0.05, 0.1, -1.0),
    "model.mass": (180.0, 190, 200.0, 0.0),
    "display.samples": (0, 20, 100),
    "mppi.samples": (0, 64),
}


class Soak:
    def __init__(self, node, seed, start_simulator):
        self.random, self.limits = random.Random(seed), load("formula_student").actions
        self.counts, self.stops = collections.Counter(), collections.Counter()
        self.bad_commands, self.last, self.longest_gap = [], None, 0.0
        self.report, self.reported, self.enabled = {}, 0.0, 0.0
        self.trouble, self.trouble_ends, self.delayed = "", 0.0, collections.deque()
        self.start_simulator, self.simulator = start_simulator, start_simulator()
        self.state = node.create_publisher(nav_msgs.msg.Odometry, "state", 10)
        self.spline = node.create_publisher(nav_msgs.msg.Path, "spline", 1)
        self.map = node.create_publisher(nav_msgs.msg.OccupancyGrid, "map", 1)
        self.enable = node.create_client(SetBool, "mppi_controller/enable")
        self.parameters = node.create_client(SetParameters, "mppi_controller/set_parameters")
        self.inbox = Inbox(node, lambda topic, why: sys.exit(f"{topic}: {why}"))
        self.inbox.stream(nav_msgs.msg.Odometry, "true_state", self.relay, depth=10)
        self.inbox.stream(AckermannDriveStamped, "control_action", self.check, depth=200)
        self.inbox.stream(DiagnosticArray, "/diagnostics", self.operate, depth=10)
        self.inbox.stream(MarkerArray, "markers", lambda _: None, depth=2)

    def relay(self, data):
        now = time.monotonic()
        trouble = self.trouble if now < self.trouble_ends else ""
        if trouble == "spoil":
            spoilt = decode.odometry(data)._replace(**self.random.choice(BAD_STATES))
            self.state.publish(encode.odometry(spoilt))
        if trouble != "silence" and (trouble != "drop" or self.random.random() < 0.5):
            self.delayed.append((now + self.random.uniform(0, 0.08) * (trouble == "delay"), data))
        while self.delayed and self.delayed[0][0] <= now:
            self.state.publish(self.delayed.popleft()[1])

    def check(self, data):
        message = deserialize_message(data, AckermannDriveStamped)
        stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        action = message.drive.steering_angle, message.drive.acceleration
        then, before = self.last or (stamp, action)
        self.counts["commands"] += 1
        self.last, self.longest_gap = (stamp, action), max(self.longest_gap, stamp - then)
        for value, last, limit in zip(action, before, self.limits.values(), strict=True):
            in_range = limit.min - 1e-6 <= value <= limit.max + 1e-6
            if not in_range or abs(value - last) > limit.rate * (stamp - then + 1e-6) + 1e-6:
                self.bad_commands.append((then, before, stamp, action))

    def operate(self, data):
        (status,) = deserialize_message(data, DiagnosticArray).status
        report, now = {each.key: each.value for each in status.values}, time.monotonic()
        if report["reason"] and report["reason"] != self.report.get("reason"):
            self.stops[report["reason"]] += 1
        if self.report and not self.report["reason"]:
            self.counts["seconds driving"] += now - self.reported
        self.report, self.reported = report, now
        if report["armed"] == "False" and report["standing"] == "True" and now > self.enabled + 2:
            self.enabled = now
            lost = report["reason"] in ("no collision-free plan", "spline out of reach")
            if lost and status.level == DiagnosticStatus.ERROR:
                self.restart()
            self.enable.call_async(SetBool.Request(data=True))

    def inject(self):
        weights = {"drop": 10, "delay": 10, "spoil": 10, "silence": 3, "path": 8, "map": 3}
        weights |= {"parameter": 15, "disable": 2, "restart": 1.5}
        (fault,) = self.random.choices(list(weights), weights.values())
        self.counts[f"fault: {fault}"] += 1
        self.trouble, self.trouble_ends = fault, time.monotonic() + self.random.uniform(0.1, 1.5)
        if fault == "path":
            self.send_path(self.random.choice(BAD_PATHS))
        elif fault == "map":
            self.map.publish(encode.occupancy_grid(0.0, "odom", np.zeros((0, 0)), 0.0, (0, 0, 0)))
        elif fault == "parameter":
            key = self.random.choice(list(CHANGES))
            change = Parameter(key, value=self.random.choice(CHANGES[key])).to_parameter_msg()
            self.parameters.call_async(SetParameters.Request(parameters=[change]))
        elif fault == "disable":
            self.enable.call_async(SetBool.Request(data=False))
        elif fault == "restart":
            self.restart()

    def send_path(self, points):
        points = np.array(points, float).reshape(-1, 2)
        self.spline.publish(encode.path(messages.Path(0.0, points, "odom")))

    def restart(self):
        self.counts["simulator starts"] += 1
        self.simulator.terminate()
        self.simulator = self.start_simulator()


def resident_megabytes(process):
    """Without the libraries' pages, which the kernel drops and loads as it likes."""
    _, resident, shared, *_ = Path(f"/proc/{process.pid}/statm").read_text().split()
    return (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def drive(soak, node, controller, seconds):
    """The controller's memory, once a second."""
    while not soak.report and controller.poll() is None:
        soak.inbox.wait(0.1) and soak.inbox.handle()
    memory, began = [], time.monotonic()
    next_fault = began + 5.0
    with tqdm(total=round(seconds), unit="s", disable=None) as bar:
        while len(memory) < seconds and controller.poll() is None:
            soak.inbox.wait(0.02) and soak.inbox.handle()
            if time.monotonic() > next_fault:
                soak.inject()
                next_fault = time.monotonic() + soak.random.expovariate(1 / FAULT_INTERVAL)
            if time.monotonic() > began + len(memory):
                if len(memory) % 20 == 10 and len(memory) < seconds / 5:
                    soak.send_path(HUGE_PATH)
                memory.append(resident_megabytes(controller))
                rclpy.spin_once(node, timeout_sec=0)  # the services' replies
                bar.update()
    return memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log", type=Path, help="keep the nodes' logs in this file")
    args = parser.parse_args()
    with ExitStack() as stack:
        os.environ.update(stack.enter_context(private_domain()))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "soak.yaml").write_text(dump(VALUES))
        log_file = args.log or folder / "log"
        output = {"stdout": stack.enter_context(log_file.open("w")), "stderr": subprocess.STDOUT}

        def start(role, *more):
            arguments = ["--ros-args", "--params-file", str(folder / "soak.yaml"), *more]
            return stack.enter_context(child([*node_command(role), *arguments], **output))

        rclpy.init()
        node, controller = rclpy.create_node("soak"), start("controller")
        soak = Soak(node, args.seed, lambda: start("simulator", "-r", "state:=true_state"))
        memory = drive(soak, node, controller, 60 * args.minutes)
        log = log_file.read_text()
        ended = controller.poll() is not None
        crashed, busy = ended or "Traceback" in log, 0.0 if ended else cpu_seconds(controller)
    quarters = [round(float(np.median(part)), 2) for part in np.array_split(memory, 4)]
    result = {
        "seconds": len(memory),
        "bad_commands": soak.bad_commands[:10],
        "crashed": crashed,
        "megabytes_by_quarter": quarters,
        "cores_used": round(busy / len(memory), 2),
        "longest_gap_s": round(soak.longest_gap, 3),
        "laps": log.count("]: lap "),
        "contacts": log.count("]: contact: "),
        "stops": soak.stops,
        **{key: round(count) for key, count in sorted(soak.counts.items())},
    }
    print(json.dumps(result, indent=2))
    drove = soak.counts["seconds driving"] > len(memory) / 4
    grew = quarters[3] - min(quarters[1:3]) > MAX_GROWTH
    return int(bool(crashed or soak.bad_commands or grew or not drove))


if __name__ == "__main__":
    sys.exit(main())
