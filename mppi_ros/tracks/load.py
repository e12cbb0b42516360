"""Reads a track, whatever its format.

This package names SciPy's parts in full, which imports them on first use: after any quick refusal.
"""

from dataclasses import replace
from pathlib import Path

from mppi_ros.errors import InputError
from mppi_ros.tracks.builtin import BUILT_IN
from mppi_ros.tracks.cones import track_from_cones
from mppi_ros.tracks.documents import is_document, read_document
from mppi_ros.tracks.files import naming, read_text
from mppi_ros.tracks.lines import Line, track_from_line
from mppi_ros.tracks.table import read_table
from mppi_ros.tracks.track import Track

ENDS = {"auto": None, "closed": True, "open": False}


def load_track(source: str | Path, width: float = 3.0, ends: str = "auto") -> Track:
    """A built-in track or a file, recognised by its content. `load_track(*settings.track)` fits.

    `width` (m, edge to edge) serves for a line that has none. `ends` is a key of `ENDS`.
    """
    path = Path(source).expanduser()
    with naming("track", source):
        if not path.suffix:
            if isinstance(source, str) and source in BUILT_IN:
                return replace(BUILT_IN[source](), name=source, format="built-in")
            if not path.exists():
                raise InputError(f"no such file, nor a built-in track ({', '.join(BUILT_IN)})")
        return replace(_parse(read_text(path), width, ENDS[ends]), name=path.stem)


def _parse(text: str, width: float, closed: bool | None) -> Track:
    content, kind = read_document(text) if is_document(text) else (read_table(text), "CSV cones")
    if isinstance(content, Line):
        kind = "centre line" if content.speeds is None else "race line"
        return replace(track_from_line(content, width, closed), format=kind)
    content = content if closed is None else content._replace(closed=closed)
    return replace(track_from_cones(content), format=kind)
