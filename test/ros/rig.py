"""A controller process, and a simulated vehicle that talks to it in plain rclpy messages.

Time is simulated and waits for each command, so a busy machine only makes a test slower.
"""

import itertools
import math
import subprocess
import sys
import time
from pathlib import Path

import nav_msgs.msg
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_srvs.srv import SetBool, Trigger

from mppi_ros.ros import commands
from mppi_ros.settings.files import dump, load
from mppi_ros.settings.schema import parameters
from mppi_ros.sim.plant import Plant
from mppi_ros.sim.scoring import Scorer
from mppi_ros.tracks.load import load_track

PERIOD = 0.02  # s between states
PATIENCE = 240.0  # s of wall time; a cold start compiles
NUMBERS = itertools.count()
GLOBAL_TOPICS = ("clock", "tf", "tf_static", "diagnostics")


def stamp(seconds):
    return Time(nanoseconds=round(seconds * 1e9)).to_msg()


def path_message(points, frame="odom", seconds=0.0):
    message = nav_msgs.msg.Path(poses=[PoseStamped() for _ in points])
    message.header.frame_id, message.header.stamp = frame, stamp(seconds)
    for pose, (x, y) in zip(message.poses, points, strict=True):
        pose.pose.position.x, pose.pose.position.y = float(x), float(y)
    return message


def loop(points, most=250):
    points = points[:: math.ceil(len(points) / most)]
    return np.vstack([points, points[:1]])


class Process:
    """A node in a namespace of its own, with its log in a file."""

    def __init__(self, command, folder, namespace, values, stderr=None, remaps=()):
        name = f"{namespace}_{next(NUMBERS)}"
        (folder / f"{name}.yaml").write_text(dump(values))
        remaps = [*remaps, f"__ns:=/{namespace}", *(f"/{t}:={t}" for t in GLOBAL_TOPICS)]
        arguments = ["--ros-args", "--params-file", folder / f"{name}.yaml"]
        arguments += [part for remap in remaps for part in ("-r", remap)]
        self._log = folder / f"{name}.log"
        with self._log.open("w") as log:
            self.popen = subprocess.Popen([*command, *arguments], stderr=stderr or log)

    @property
    def log(self):
        return self._log.read_text()

    def end(self):
        self.popen.kill()
        self.popen.wait()


class Rig:
    def __init__(self, folder, values=None, preset="formula_student", sim_time=True, **options):
        values = {"mppi.threads": 1, "mppi.samples": 512, **(values or {})}
        (folder / "rig.yaml").write_text(dump({"preset": preset, **values}))
        self.settings = load(folder / "rig.yaml")
        self.namespace, self._switch = f"rig{next(NUMBERS)}", folder / f"fault{next(NUMBERS)}"
        self.inject("")
        script = [sys.executable, Path(__file__).with_name("faulty_controller.py"), self._switch]
        values |= {"preset": preset, "use_sim_time": sim_time}
        self.controller = Process(script, folder, self.namespace, values, **options)

        self.node = node = rclpy.create_node("rig", namespace=self.namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.messages, self.commands, self.reports = [], [], []
        self._changed, self._temporary, self._log_start = set(), [], 0
        self.clock = node.create_publisher(Clock, "clock", 1)
        self.state = node.create_publisher(nav_msgs.msg.Odometry, "state", 10)
        self.spline = node.create_publisher(nav_msgs.msg.Path, "spline", 1)
        kind = commands.message_type(self.settings.command.type)
        node.create_subscription(kind, "control_action", self._on_command, 1000)
        node.create_subscription(DiagnosticArray, "diagnostics", self._on_diagnostics, 100)
        self.track = load_track(self.settings.track.file or "demo", self.settings.track.width)
        self.time = 1.0
        self.clock_divider = 1  # states to each message on /clock
        self.place(self.track.start)
        self.wait(lambda: self.reports and self.state.get_subscription_count())
        self.wait(lambda: self.spline.get_subscription_count() >= 2)
        if sim_time:
            self.wait(self.clock.get_subscription_count)
            self.until(lambda: self.commands, state=None, patient=False)

    def close(self):
        self.controller.end()
        self._executor.shutdown()
        self.node.destroy_node()
        assert "numba compiles" not in self.controller.log

    def restore(self):
        """Undoes what the last test did."""
        self.inject("")
        for entity in self._temporary:
            self.node.destroy_publisher(entity) or self.node.destroy_subscription(entity)
        self._temporary.clear()
        for key in list(self._changed):
            result = self.set(key, parameters(self.settings)[key].value)
            assert result.successful, result.reason
        self._changed.clear()
        self.call(Trigger, "reset")
        self.place(self.track.start)
        self.spline.publish(path_message(loop(self.track.points)))
        self.until(lambda: self.report.get("standing") == "True" and self.reason == "disarmed")
        self.run(0.3)
        self.call(Trigger, "reset")
        self.messages.clear(), self.commands.clear()
        self._log_start = len(self.controller.log)

    def place(self, pose):
        self.plant = Plant(self.settings, pose, time=self.time)
        self.scorer = Scorer(self.track, self.settings.footprint)

    def inject(self, fault):
        self._switch.with_suffix(".new").write_text(fault)
        self._switch.with_suffix(".new").replace(self._switch)  # never seen half written

    @property
    def log(self):
        """What the controller has logged in this test."""
        return self.controller.log[self._log_start :]

    @property
    def report(self):
        """The newest diagnostics."""
        status = self.reports[-1]
        values = {each.key: each.value for each in status.values}
        return values | {"message": status.message, "level": status.level}

    @property
    def reason(self):
        return self.report["reason"]

    def fresh_report(self):
        count = len(self.reports)
        self.wait(lambda: len(self.reports) > count + 1)
        return self.report

    def wait(self, condition, patience=PATIENCE, must=True):
        """Takes messages until `condition` holds."""
        deadline = time.monotonic() + patience
        while not condition():
            if time.monotonic() > deadline or self.controller.popen.poll() is not None:
                assert not must, f"waited in vain; the controller said:\n{self.log[-3000:]}"
                return
            self._executor.spin_once(0.005)

    def publisher(self, kind, topic, qos=10, matched=True):
        self._temporary.append(publisher := self.node.create_publisher(kind, topic, qos))
        self.wait(lambda: not matched or publisher.get_subscription_count())
        return publisher

    def listen(self, kind, topic):
        heard = []
        self._temporary.append(self.node.create_subscription(kind, topic, heard.append, 10))
        return heard

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, f"mppi_controller/{service}")
        self.wait(client.service_is_ready)
        while True:  # a reply is lost if the server has not yet discovered the client
            future = client.call_async(kind.Request(**fields))
            self.wait(future.done, 3.0, must=False)
            assert self.controller.popen.poll() is None, self.log
            if future.done():
                self.node.destroy_client(client)
                return future.result()

    def set(self, key, value):
        request = [Parameter(key, value=value).to_parameter_msg()]
        (result,) = self.call(SetParameters, "set_parameters", parameters=request).results
        self._changed |= {key} if result.successful else set()
        return result

    def enable(self, enabled=True):
        assert self.call(SetBool, "enable", data=enabled).success

    def drive(self, speed=8.0):
        """Arms, and drives until the vehicle is that fast."""
        self.enable()
        self.until(lambda: self.speed > speed and self.reason == "")

    @property
    def speed(self):
        return self.plant.velocity()[0]

    def odometry(self):
        (x, y, yaw), (speed, lateral, yaw_rate) = self.plant.pose, self.plant.velocity()
        message = nav_msgs.msg.Odometry(child_frame_id="base_link")
        message.header.stamp, message.header.frame_id = stamp(self.time), "odom"
        pose, twist = message.pose.pose, message.twist.twist
        pose.position.x, pose.position.y = float(x), float(y)
        pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
        twist.linear.x, twist.linear.y, twist.angular.z = map(float, (speed, lateral, yaw_rate))
        return message

    def tick(self, state=lambda message: [message], patient=True):
        """One period. `state` turns the true odometry into the messages to send; None sends none.

        Unless `patient`, time moves on even if no command comes.
        """
        self.time += PERIOD
        self.plant.advance(self.plant.time + PERIOD)
        self.scorer.update(self.plant.time, *self.plant.pose)
        count = len(self.commands)
        if round(self.time / PERIOD) % self.clock_divider == 0:
            self.clock.publish(Clock(clock=stamp(self.time)))
        for message in state(self.odometry()) if state else ():
            self.state.publish(message)
        patience = 5.0 if patient and state else 0.3
        self.wait(lambda: self._answered(count), patience, must=False)

    def run(self, seconds, **options):
        for _ in range(round(seconds / PERIOD)):
            self.tick(**options)

    def until(self, condition, seconds=30.0, **options):
        for _ in range(round(seconds / PERIOD)):
            if condition():
                return
            self.tick(**options)
        raise AssertionError(f"not within {seconds} s: {self.report}\n{self.log[-3000:]}")

    def _answered(self, count):
        return len(self.commands) > count and self.commands[-1].stamp > self.time - PERIOD / 2

    def _on_command(self, message):
        header = getattr(message, "header", None)
        sent = Time.from_msg(header.stamp).nanoseconds / 1e9 if header else self.time
        self.messages.append(message)
        self.commands.append(commands.read(message, sent))
        self.plant.send(self.commands[-1])

    def _on_diagnostics(self, message):
        self.reports.extend(message.status)
