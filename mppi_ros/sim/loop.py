"""The closed loop without ROS: the node's own driver against a plant, on a simulated clock."""

import math
from array import array
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mppi_ros.core.grid import Grid
from mppi_ros.driver.driver import Driver
from mppi_ros.driver.messages import Command, JointStates, Odometry
from mppi_ros.settings.build import make_controller
from mppi_ros.settings.schema import Settings
from mppi_ros.sim.bodies import Body
from mppi_ros.sim.plant import Plant
from mppi_ros.sim.referee import Referee
from mppi_ros.sim.scoring import Contact
from mppi_ros.sim.sight import Sight
from mppi_ros.tracks.track import Track

TICK = 0.01  # s, at most, between rows of the log and between rounds of the watchdog
MAP_PERIOD = 0.1  # s
EPOCH = 1.0  # s on the driver's clock at the start: a stamp of 0 would mean "now"


class Result(NamedTuple):
    """How a run went."""

    lap_times: list[float]
    contacts: list[Contact]
    finished: bool
    message: str  # the driver's last word: "driving", or why not
    log: dict[str, np.ndarray]  # time, the true state, and the commanded actions, by name

    @property
    def clean(self) -> bool:
        """Finished with no contact."""
        return self.finished and not self.contacts


class Simulation:
    """One run, repeatable from `mppi.seed`. With no track, it only lasts for a time.

    `listener` hears every Odometry, JointStates and Command, as a recorder on the topics would.
    """

    keeps_log = True

    def __init__(
        self,
        settings: Settings,
        track: Track | None,
        grid: Grid | None = None,
        listener: Callable[[Any], None] = lambda message: None,
        body: Body | None = None,
    ) -> None:
        self.settings, self.track, self.grid = settings, track, grid
        self._listener = listener
        seed = settings.mppi.seed
        self.plant = Plant(settings, track.start if track else None, seed, EPOCH, body)
        self.referee = Referee(track, settings.footprint, grid)
        self.driver = self._connect()
        self._sight = None
        if track and settings.sim.sight:
            self._sight = Sight(track.spline(), settings.sim, seed)
        elif track:
            self.driver.set_spline(track.spline())
        self.driver.enable(True)

        self._ticks_per_state = math.ceil(1.0 / settings.sim.state_rate / TICK - 1e-9)
        self._tick = 1.0 / settings.sim.state_rate / self._ticks_per_state
        self._ticks = 0
        self._map_due = 0.0
        self._in_transit: deque[tuple[Odometry, JointStates | None]] = deque()
        self._commanded = tuple(self.plant.action)
        self._rows = array("d")

    @property
    def time(self) -> float:
        """Seconds since the start."""
        return round(self.plant.time - EPOCH, 9)

    def run(
        self,
        laps: int | None = None,
        duration: float | None = None,
        watcher: Callable[["Simulation"], None] = lambda simulation: None,
    ) -> Result:
        """Drives until the laps are done, `duration` s have passed, or the vehicle stays stopped.

        The default is one lap, or as many as fit into a given `duration`. `watcher` is called
        before each tick, to show progress or to disturb the run.
        """
        self.referee.begin(laps, duration)
        while not self.referee.is_over(self.time, self.plant.pose, self.driver):
            watcher(self)
            self.tick()
        finished = self.referee.finished(self.driver)
        message = self.driver.status().message
        return Result(self.referee.lap_times, self.referee.contacts, finished, message, self.log())

    def tick(self) -> None:
        """Delivers what is due, lets the driver answer, and moves the plant on."""
        if self._sight and (view := self._sight.look(self.plant.time, self.plant.pose)):
            self.driver.on_boundary("left", view.left)
            self.driver.on_boundary("right", view.right)
            self.driver.on_path(view.centre)
        if self.grid and self.time >= self._map_due:
            self._map_due += MAP_PERIOD
            self.driver.on_map(self.grid, self.plant.time)
        self._report_state()
        self.driver.watch()
        if self.keeps_log:
            self._rows.extend((self.time, *self.plant.state, *self._commanded))
        self._ticks += 1
        self.plant.advance(EPOCH + self._ticks * self._tick)

    def log(self) -> dict[str, np.ndarray]:
        """A row a tick. An action that shares its name with a state is `<name>_command`."""
        states = self.plant.state._fields
        actions = [f"{a}_command" if a in states else a for a in self.plant.action._fields]
        names = ["time", *states, *actions]
        return dict(zip(names, np.array(self._rows).reshape(-1, len(names)).T, strict=True))

    def _connect(self) -> Driver:
        """The driver. The simulator node puts one here that is reached over topics."""
        self.controller = make_controller(self.settings)
        return Driver(self.settings, self.controller, self._publish, lambda: self.plant.time)

    def _report_state(self) -> None:
        if self._ticks % self._ticks_per_state == 0 and (odometry := self.plant.odometry()):
            self._in_transit.append((odometry, self.plant.joint_states()))
        arrived = self.plant.time - self.settings.sim.state_age + 1e-6
        while self._in_transit and self._in_transit[0][0].stamp <= arrived:
            odometry, joints = self._in_transit.popleft()
            if joints:
                self._listener(joints)
                self.driver.on_joint_states(joints)
            self._listener(odometry)
            self.driver.on_odometry(odometry)
            self.driver.step()
            self.driver.review()

    def _publish(self, command: Command) -> None:
        self._listener(command)
        self._commanded = command.action
        self.plant.send(command)
