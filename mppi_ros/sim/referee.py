"""When a simulated run is over, and whether it was finished."""

import math

from mppi_ros.core.grid import Grid
from mppi_ros.core.settings import Footprint
from mppi_ros.driver.driver import Driver
from mppi_ros.driver.status import Reason
from mppi_ros.sim.bodies import Pose
from mppi_ros.sim.scoring import Contact, Scorer
from mppi_ros.tracks.track import Track

DURATION = 10.0  # s, of a run with no track, unless told
STUCK = 15.0  # s without progress that end a run of no stated duration
HEADWAY = 0.05  # m that count as progress


class Referee:
    """Scores each pose, and calls the end."""

    def __init__(self, track: Track | None, footprint: Footprint, grid: Grid | None) -> None:
        self.scorer = Scorer(track, footprint, grid) if track else None
        self.lap_times: list[float] = self.scorer.lap_times if self.scorer else []
        self.contacts: list[Contact] = self.scorer.contacts if self.scorer else []
        self._furthest = self._last_headway = 0.0
        self.begin(None, None)

    def begin(self, laps: int | None, duration: float | None) -> None:
        """Sets the goal. A duration with no laps means driving on, for one lap at least."""
        self._duration = duration or (math.inf if self.scorer else DURATION)
        self._drives_on = duration is not None and laps is None
        if self.scorer:
            self.scorer.laps = laps or 1

    def is_over(self, time: float, pose: Pose, driver: Driver) -> bool:
        """Call with every true pose."""
        if time >= self._duration or (_has_fault(driver) and driver.standing):
            return True
        if not (scorer := self.scorer):
            return False
        if not all(map(math.isfinite, pose)):
            return True
        scorer.update(time, *pose)
        if scorer.distance > self._furthest + HEADWAY:
            self._furthest, self._last_headway = scorer.distance, time
        idle = time - self._last_headway
        if scorer.finished and scorer.track.closed:
            return not self._drives_on
        if scorer.finished:
            return driver.standing or idle > STUCK
        return idle > STUCK and math.isinf(self._duration)

    def finished(self, driver: Driver) -> bool:
        """Whether the goal was reached with no fault. At a path's end the driver must agree."""
        if _has_fault(driver) or self.scorer is None:
            return not _has_fault(driver)
        timed = self.scorer.track.closed or bool(self.scorer.track.timed)
        return self.scorer.finished and (timed or driver.reason is Reason.ARRIVED)


def _has_fault(driver: Driver) -> bool:
    return driver.reason is not None and driver.reason.is_fault
