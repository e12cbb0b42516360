"""Predicted against recorded motion, on the windows that took no part in the fit."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mppi_ros.identify.identification import Comparison

SHOWN = 12  # windows
PANELS = 8
UNITS = {"speed": "m/s", "lateral_speed": "m/s", "yaw_rate": "rad/s", "yaw": "rad"}
UNITS |= {"x": "m", "y": "m", "steering_angle": "rad"}
STYLES: dict[str, dict[str, Any]] = {
    "recorded": {"color": "0.15", "marker": ".", "markersize": 2.5, "linestyle": "none"},
    "before": {"color": "#e8590c", "linewidth": 1.0},
    "after": {"color": "#1f5fd0", "linewidth": 1.4},
}


def save_picture(path: Path, comparison: Comparison, file_type: str) -> None:
    """A panel for each state, with the windows side by side, and the paths if there is a pose."""
    names, count = comparison.names, len(comparison.times)
    shown = np.unique(np.linspace(0, count - 1, SHOWN).round().astype(int))
    traced = [name for name in names if name not in ("x", "y")][:PANELS]
    planar = {"x", "y", "yaw"} <= set(names)
    figure = Figure((11 + 4 * planar, 1.2 + 1.8 * max(len(traced), 2)), layout="constrained")
    panels = figure.subplot_mosaic(
        [[name, *["the paths"] * planar] for name in traced or names],
        width_ratios=[11, *[4] * planar],
    )
    for name, panel in panels.items():
        if name in names:
            _draw_state(panel, comparison, shown, name)
        else:
            _draw_paths(panel, comparison, shown)
    figure.supxlabel("windows of one second, by their start in the recording (s)", fontsize=10)
    figure.suptitle("Held-out driving: each line is predicted from the commands alone")
    figure.legend(figure.axes[0].lines[:3], STYLES, loc="outside upper right", ncols=3)
    figure.savefig(path, format=file_type, dpi=100)


def _draw_state(panel: Axes, comparison: Comparison, shown: np.ndarray, name: str) -> None:
    column = comparison.names.index(name)
    for place, window in enumerate(shown):
        times = comparison.times[window]
        across = place + 0.92 * (times - times[0]) / max(times[-1] - times[0], 1e-9)
        zero = comparison.after[window, 0, column] if name == "yaw" else 0.0
        for label, style in STYLES.items():
            panel.plot(across, getattr(comparison, label)[window, :, column] - zero, **style)
    panel.set_xticks(range(len(shown)), [f"{time:.0f}" for time in comparison.times[shown, 0]])
    unit = UNITS.get(name, "")
    panel.set_ylabel(f"{name} ({unit})" if unit else name)
    before, after = comparison.errors()[name]
    panel.set_title(f"error {before:.3g} before, {after:.3g} after", fontsize=9, loc="right")
    panel.grid(alpha=0.3)


def _draw_paths(panel: Axes, comparison: Comparison, shown: np.ndarray) -> None:
    """Each from its own start, heading up, so that they fan out."""
    pose = [comparison.names.index(name) for name in ("x", "y", "yaw")]
    for window in shown:
        start_x, start_y, yaw = comparison.after[window, 0, pose]
        for label, style in STYLES.items():
            x, y, _ = getattr(comparison, label)[window][:, pose].T
            points = (x - start_x + 1j * (y - start_y)) * np.exp(1j * (np.pi / 2 - yaw))
            panel.plot(points.real, points.imag, **style)
    panel.set(xlabel="right (m)", ylabel="ahead (m)")
    panel.set_aspect("equal", adjustable="datalim")
    panel.grid(alpha=0.3)
