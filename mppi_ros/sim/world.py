"""What a simulated vehicle drives in."""

from typing import TYPE_CHECKING, NamedTuple

from mppi_ros.core.declarations import signature
from mppi_ros.settings.schema import Settings
from mppi_ros.tracks.load import load_track

if TYPE_CHECKING:
    from mppi_ros.core.grid import Grid
    from mppi_ros.tracks.track import Track


class World(NamedTuple):
    """Either part may be missing."""

    track: "Track | None"
    grid: "Grid | None"


def load_world(settings: Settings) -> World:
    """The files that `track.file` and `map.file` name. A model with no position has no track."""
    moves = {"x", "y"} <= set(signature(settings.model).state._fields)
    track = load_track(*settings.track) if moves and settings.track.file else None
    if not settings.map.file:
        return World(track, None)
    from mppi_ros.tracks.maps import load_map  # with Numba, which a bad track need not wait for

    return World(track, load_map(*settings.map))
