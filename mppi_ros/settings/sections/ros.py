"""The settings of the node itself: its display and transforms."""

from typing import Annotated, NamedTuple

from mppi_ros.core.declarations import Setting


class Display(NamedTuple):
    """`display.*`: what is drawn for RViz. Nothing is computed while nobody subscribes."""

    rate: Annotated[
        float, Setting("Hz", "How often `plan` and `markers` are published", ge=0.1, le=60)
    ] = 10.0
    samples: Annotated[int, Setting("", "Sample trajectories drawn", ge=0, le=1000)] = 100


class TfSettings(NamedTuple):
    """`tf.*`"""

    timeout: Annotated[
        float, Setting("s", "A transform from `/tf` that is older than this is unknown", gt=0)
    ] = 1.0
    track_frame: Annotated[
        str, Setting("", "The frame of `track.file`; empty is the state's", live=False)
    ] = ""
