"""`track.file` in the controller node."""

from mppi_ros.driver.driver import Driver
from mppi_ros.driver.messages import Path
from mppi_ros.settings.schema import Settings
from mppi_ros.tracks.curves import looped
from mppi_ros.tracks.load import load_track
from mppi_ros.tracks.track import Track

SIMULATED = ("", "demo", "demo_small")  # the presets' tracks, which no real vehicle may follow


def own_track(settings: Settings) -> Track | None:
    """The track that the user has given to the controller, if any."""
    return None if settings.track.file in SIMULATED else load_track(*settings.track)


def follow(driver: Driver, track: Track, frame: str) -> None:
    """Drives the track's line until a `spline` arrives. Its edges bound that spline too."""
    driver.set_spline(track.spline(), frame)
    if track.bounded:
        left, right = (Path(0.0, looped(edge, track.closed), frame) for edge in track.edges())
        driver.on_boundary("left", left)
        driver.on_boundary("right", right)
