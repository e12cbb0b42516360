"""Reads a track, whatever its format."""

from dataclasses import replace
from pathlib import Path

from mppi_ros.errors import InputError
from mppi_ros.tracks.builtin import BUILT_IN
from mppi_ros.tracks.cones import ConeMap, track_from_cones
from mppi_ros.tracks.documents import is_document, read_document
from mppi_ros.tracks.files import naming, read_text
from mppi_ros.tracks.lines import track_from_line
from mppi_ros.tracks.table import read_table
from mppi_ros.tracks.track import Track

ENDS = {"auto": None, "closed": True, "open": False}


def load_track(source: str | Path, width: float = 3.0, ends: str = "auto") -> Track:
    """A built-in track or a file, recognised by its content. `load_track(*settings.track)` fits.

    `width` (m, edge to edge) serves for a line that has none. `ends` is a key of `ENDS`.
    """
    if isinstance(source, str) and source in BUILT_IN:
        return replace(BUILT_IN[source](), name=source, format="built-in")
    path = Path(source).expanduser()
    with naming("track", source):
        if not path.suffix and not path.is_file():
            raise InputError(f"no such file, nor a built-in track ({', '.join(BUILT_IN)})")
        text = read_text(path)
        content, kind = (
            read_document(text) if is_document(text) else (read_table(text), "CSV cones")
        )
        if isinstance(content, ConeMap):
            track = track_from_cones(
                content if ends == "auto" else content._replace(closed=ENDS[ends])
            )
        else:
            track = track_from_line(content, width, ENDS[ends])
            kind = "centre line" if content.speeds is None else "race line"
    return replace(track, name=path.stem, format=kind)
