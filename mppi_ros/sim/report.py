"""Pictures of a track and of a run. No window is opened."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from mppi_ros.errors import InputError
from mppi_ros.sim.contacts import Map
from mppi_ros.sim.scoring import Contact
from mppi_ros.tracks import curves
from mppi_ros.tracks.files import naming
from mppi_ros.tracks.track import Track

CONE_COLOURS = {
    "blue": "#1f5fd0",
    "yellow": "#e3b505",
    "orange": "#f07f13",
    "big_orange": "#e8590c",
}
MAX_PANELS = 24
# What is drawn over time below the track: the first two of these groups that the log has.
TRACES = (
    {"speed": "m/s", "lateral_speed": "m/s"},
    {"steering": "rad", "steering_angle": "rad"},
    {"yaw_rate": "rad/s"},
)


def save_report(
    path: str | Path,
    log: Mapping[str, ArrayLike],
    track: Track | None = None,
    contacts: Sequence[Contact] = (),
    grid: Map | None = None,
    title: str = "",
    actions: Sequence[str] = (),
) -> None:
    """`log` has `time`, and states and actions by name. With no track, each gets a panel.

    Below a track are the main traces, and the columns named in `actions`.
    """
    columns = {name: np.asarray(values, dtype=float) for name, values in log.items()}
    time = columns.pop("time")
    if track is None or not {"x", "y"} <= columns.keys():
        names, each = list(columns), math.ceil(len(columns) / MAX_PANELS)
        groups = [dict.fromkeys(names[i : i + each], "") for i in range(0, len(names), each)]
        across = 1 + len(groups) // 9
        down = math.ceil(len(groups) / across)
        figure = Figure((5 + 4 * across, 1 + 1.3 * down), layout="constrained")
        panels = list(figure.subplots(down, across, sharex=True, squeeze=False).T.flat)
    else:
        groups = [group for group in TRACES if group.keys() & columns.keys()][:2]
        rest = [name for name in actions if not any(name in group for group in groups)]
        groups += [dict.fromkeys(rest[i::3], "") for i in range(min(len(rest), 3))]
        figure = Figure((11, 7 + 1.5 * len(groups)), layout="constrained")
        ratios = [5] + [1] * len(groups)
        plan, *panels = figure.subplots(len(ratios), height_ratios=ratios, squeeze=False).ravel()
        _draw_track(plan, track, grid)
        _draw_run(plan, time, columns, contacts)
    for panel, group in zip(panels, groups, strict=False):
        _draw_traces(panel, time, columns, group, contacts)
    for unused in panels[len(groups) :]:
        unused.set_frame_on(False)
        unused.set_yticks([])
    if panels:
        panels[-1].set_xlabel("time (s)")
    _save(figure, path, title)


def save_track_picture(path: str | Path, track: Track, title: str = "") -> None:
    """The track as it was understood."""
    figure = Figure((11, 9), layout="constrained")
    axes = figure.subplots()
    _draw_track(axes, track, None)
    centre = curves.looped(track.points, track.closed)
    if track.speeds is None:
        axes.plot(*centre.T, "--", color="0.35", linewidth=0.8)
    else:
        _draw_line(axes, centre, curves.looped(track.speeds, track.closed))
    _save(figure, path, title)


def _draw_track(axes: Axes, track: Track, grid: Map | None) -> None:
    left, right = (curves.looped(edge, track.closed) for edge in track.edges())
    if track.bounded:
        axes.fill(*np.concatenate([left, right[::-1]]).T, color="0.92", linewidth=0, zorder=0)
        for edge in (left, right):
            axes.plot(*edge.T, color="0.55", linewidth=0.7)
    else:
        axes.plot(*curves.looped(track.points, track.closed).T, ":", color="0.5", linewidth=1)
    sizes = [28 if colour == "big_orange" else 11 for colour in track.colours]
    colours = [CONE_COLOURS[colour] for colour in track.colours]
    axes.scatter(track.cones[:, 0], track.cones[:, 1], s=sizes, c=colours, linewidths=0, zorder=3)
    for station in np.ravel(track.timed):
        index = min(int(track.stations.searchsorted(station)), len(left) - 1)
        axes.plot(*np.stack([left[index], right[index]]).T, color="black", linewidth=1)
    x, y, yaw = track.start
    axes.quiver(x, y, np.cos(yaw), np.sin(yaw), color="#2b8a3e", scale=28, width=0.004, zorder=5)
    limits = axes.dataLim.frozen()  # clutter and the map may reach far beyond the track
    axes.plot(*track.clutter.T, "x", color="0.55", markersize=3)
    if grid is not None:
        _draw_map(axes, grid)
    axes.dataLim.set(limits)
    axes.use_sticky_edges = False
    axes.autoscale()
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="x (m)", ylabel="y (m)")


def _draw_map(axes: Axes, grid: Map) -> None:
    shade = np.where(grid.occupancy < 0, 15, grid.occupancy).astype(np.uint8)
    x, y, yaw = grid.origin
    frame = Affine2D().translate(0.5, 0.5).scale(grid.resolution).rotate(yaw).translate(x, y)
    image = axes.imshow(
        np.ma.masked_equal(shade, 0), "Greys", vmin=0, vmax=130, origin="lower", zorder=1
    )
    image.set_transform(frame + axes.transData)


def _draw_run(
    axes: Axes, time: np.ndarray, columns: Mapping[str, np.ndarray], contacts: Sequence[Contact]
) -> None:
    line = np.stack([columns["x"], columns["y"]], axis=1)
    if len(line) > 1:
        moved = np.hypot(*np.diff(line, axis=0).T) / np.maximum(np.diff(time), 1e-9)
        _draw_line(axes, line, columns.get("speed", np.append(moved, moved[-1])))
    if contacts:
        places = np.array([(contact.x, contact.y) for contact in contacts])
        axes.plot(*places.T, "ro", markersize=11, mfc="none", mew=2, zorder=6, label="contact")
        axes.legend(loc="upper right")


def _draw_line(axes: Axes, line: np.ndarray, speeds: np.ndarray) -> None:
    every = 1 + len(line) // 20_000
    line, speeds = line[::every], speeds[::every]
    pieces = LineCollection(
        list(np.stack([line[:-1], line[1:]], axis=1)), array=speeds[:-1], cmap="viridis",
        linewidths=2, capstyle="round", zorder=4,
    )  # fmt: skip
    axes.add_collection(pieces)
    axes.figure.colorbar(pieces, ax=axes, label="speed (m/s)", fraction=0.03, pad=0.01)


def _draw_traces(
    axes: Axes,
    time: np.ndarray,
    columns: Mapping[str, np.ndarray],
    units: Mapping[str, str],
    contacts: Sequence[Contact],
) -> None:
    names = [name for name in units if name in columns]
    for name in names:
        axes.plot(time, columns[name], linewidth=1, label=name)
    for contact in contacts:
        axes.axvline(contact.time, color="red", linewidth=0.8, alpha=0.6)
    if units[names[0]]:
        axes.set_ylabel(f"{names[0]} ({units[names[0]]})")
    elif len(names) == 1:
        axes.set_ylabel(names[0])
    axes.grid(alpha=0.3)
    axes.margins(x=0)
    if len(names) > 1:
        axes.legend(
            ncols=4, fontsize="small", frameon=False, loc="lower right", bbox_to_anchor=(1, 0.93)
        )


def _save(figure: Figure, path: str | Path, title: str) -> None:
    figure.suptitle(title, parse_math=False)
    with naming("report", path):
        kind = Path(path).suffix[1:].lower() or "png"
        if kind not in figure.canvas.get_supported_filetypes():
            raise InputError("the name must end in .png, .svg or .pdf")
        figure.savefig(path, format=kind, dpi=110)
