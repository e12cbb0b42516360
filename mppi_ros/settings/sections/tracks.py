"""Where the track and the map come from."""

from typing import Annotated, Literal, NamedTuple

from mppi_ros.core.declarations import Setting


class TrackSettings(NamedTuple):
    """`track.*`"""

    file: Annotated[
        str,
        Setting(
            "",
            "A track file, or a built-in track: demo, demo_small, skidpad, acceleration",
            live=False,
        ),
    ] = "demo"
    width: Annotated[
        float, Setting("m", "Width from edge to edge where no boundary is known", gt=0, le=100)
    ] = 3.0
    ends: Annotated[
        Literal["auto", "closed", "open"],
        Setting("", "Whether the file is a circuit; auto reads that from its content", live=False),
    ] = "auto"


class SplineSettings(NamedTuple):
    """`spline.*`"""

    closed: Annotated[
        bool, Setting("", "The path is a circuit, even if its last point does not repeat the first")
    ] = False
    jitter: Annotated[
        float,
        Setting("m", "Shifts of a short path up to this size are averaged; 0 is off", ge=0, le=5),
    ] = 0.0


class MapSettings(NamedTuple):
    """`map.*`"""

    file: Annotated[str, Setting("", "A ROS map file (YAML) to simulate in", live=False)] = ""
    occupied: Annotated[
        int,
        Setting(
            "%",
            "Cells from this value up are obstacles; 100 for an inflated Nav2 costmap",
            ge=1,
            le=100,
            live=False,
        ),
    ] = 65
    unknown_is_free: Annotated[
        bool, Setting("", "Drive through unknown cells and beyond the map's edge", live=False)
    ] = False
