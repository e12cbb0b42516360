"""The settings of what the nodes show."""

from typing import Annotated, NamedTuple

from mppi_ros.core.declarations import Setting


class Display(NamedTuple):
    """`display.*`: what is drawn for RViz. Nothing is computed while nobody subscribes."""

    rate: Annotated[
        float, Setting("Hz", "How often `plan` and `markers` are published", ge=0.1, le=60)
    ] = 10.0
    samples: Annotated[int, Setting("", "Sample trajectories drawn", ge=0, le=1000)] = 100


SECTIONS = {"display": Display()}
