"""`mppi_simulator`: the closed loop of `mppi sim`, with the controller in another process."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from mppi_ros.driver.messages import Command
from mppi_ros.errors import InputError
from mppi_ros.ros.parameters import tune_live
from mppi_ros.ros.remote import RemoteDriver
from mppi_ros.ros.runtime import Signals, Workers, log, settle_memory
from mppi_ros.settings.schema import Settings
from mppi_ros.sim.loop import Simulation
from mppi_ros.sim.world import World, load_world


class RosSimulation(Simulation):
    """A simulation whose driver is whoever publishes `control_action`."""

    def __init__(self, node: Node, settings: Settings, world: World, **options: Any) -> None:
        self._node = node
        super().__init__(settings, *world, **options)

    def await_controller(self, gives_up: Callable[[], bool]) -> None:
        """Reports the starting state until a command comes, so that no lap time is lost to that."""
        settle_memory()
        while True:
            self.remote.idle(1.0 / self.settings.sim.state_rate, self._tick)
            if self.remote.commands or gives_up():
                self.remote.repeat_paths()
                return
            if joints := self.plant.joint_states():
                self.remote.on_joint_states(joints)
            if odometry := self.plant.odometry():
                self.remote.on_odometry(odometry)

    def _connect(self) -> Any:
        self.remote = RemoteDriver(self._node, self.settings, self._take, lambda: self.plant.time)
        return self.remote

    def _take(self, command: Command) -> None:
        """Only an array carries the action; for the log, the others show what the plant acts on."""
        whole = len(command.action) == len(self.plant.action)
        if self.settings.command.type != "array":
            self._publish(command._replace(action=tuple(self.plant.action)))
        elif whole:
            self._publish(command)


def run(node: Node, settings: Settings) -> None:
    """Simulates until a signal, and logs laps and contacts."""
    simulation = RosSimulation(node, settings, load_world(settings))
    simulation.keeps_log = False
    referee, laps, contacts = simulation.referee, 0, 0
    tune_live(node, settings, _refuse)
    signals = Signals()
    with Workers(node):
        log.info("ready")
        simulation.await_controller(lambda: signals.received)
        while not signals.received:
            simulation.tick()
            if referee.scorer:
                referee.scorer.update(simulation.time, *simulation.plant.pose)
            for lap in referee.lap_times[laps:]:
                laps += 1
                log.info("lap %d: %.2f s", laps, lap)
            for contact in referee.contacts[contacts:]:
                contacts += 1
                log.warning("contact: %s at x %.1f m, y %.1f m", contact.kind, contact.x, contact.y)
        signals.ignore()


def _refuse(_: Settings) -> None:
    raise InputError("the simulator reads its parameters only when it starts")
