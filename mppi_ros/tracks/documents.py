"""YAML files: the cone maps of PacSim and fssim."""

import cmath
import re
from typing import Any

import numpy as np
import yaml

from mppi_ros.errors import InputError
from mppi_ros.tracks.cones import CAR_LENGTH, ConeMap
from mppi_ros.tracks.lanes import refuse_skidpad
from mppi_ros.tracks.rows import plain
from mppi_ros.tracks.table import TAGS

KEYS = re.compile(r"""["']?\b(cones_left|cones_right|left|right|image)["']?[ \t]*:""")
FSSIM = {
    "cones_left": "blue",
    "cones_right": "yellow",
    "cones_orange": "orange",
    "cones_orange_big": "big_orange",
}


def parse_yaml(text: str) -> Any:
    """The document, or an error with its line."""
    try:
        return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1}: " if mark else ""
        raise InputError(f"{where}not valid YAML: {getattr(error, 'problem', error)}") from None


def numbers(value: Any, key: str, count: int) -> list[float]:
    """The first `count` items of a YAML list."""
    try:
        values = [float(value[index]) for index in range(count)]
    except (TypeError, ValueError, LookupError):
        values = [np.nan]
    if isinstance(value, str) or not all(abs(item) < 1e9 for item in values):
        raise InputError(f"{key}: expected a list of {count} numbers")
    return values


def is_document(text: str) -> bool:
    """Whether the text has a key of a YAML track or map, outside comments."""
    return KEYS.search(re.sub("#.*", "", text)) is not None


def read_document(text: str) -> tuple[ConeMap, str]:
    """The cones, and the name of their format."""
    document = parse_yaml(text)
    if isinstance(document, dict):
        if isinstance(document.get("track"), dict):
            return _pacsim(document["track"]), "PacSim cones"
        if FSSIM.keys() & document.keys():
            return _fssim(document), "fssim cones"
        if "image" in document:
            raise InputError("this is a ROS map, not a track: give it as --map or map.file")
    raise InputError("this is no track: it has neither PacSim's 'track' nor fssim's 'cones_left'")


def _entries(section: dict, key: str) -> list[tuple[str, Any]]:
    items = section.get(key) or []
    if not isinstance(items, list):
        raise InputError(f"{key}: expected a list")
    return [(f"{key}[{index}]", item) for index, item in enumerate(items)]


def _point(item: Any, key: str) -> complex:
    return complex(*numbers(item.get("position") if isinstance(item, dict) else item, key, 2))


def _pacsim(track: dict) -> ConeMap:
    """The list that a cone is in gives its side. Of `unknown`, only orange cones can bound."""
    cones, colours, classed = [], [], []
    for side, colour in (("left", "blue"), ("right", "yellow"), ("unknown", "unknown")):
        for key, item in _entries(track, side):
            point = _point(item, f"track.{key}")
            name = item.get("class") if isinstance(item, dict) else None
            name = plain(name) if isinstance(name, str) else ""
            if name in ("blue", "yellow"):
                classed.append(point)
            if name != "invisible":
                cones.append(point)
                colours.append(TAGS[name] if "orange" in TAGS.get(name, "") else colour)
    refuse_skidpad(np.array(classed))
    start = None
    if isinstance(pose := track.get("start"), dict):
        yaw = numbers(pose.get("orientation", [0, 0, 0]), "track.start.orientation", 3)[2]
        start = _point(pose, "track.start.position"), yaw
    closed = track.get("lanesFirstWithLastConnected")
    timing = tuple(_point(item, f"track.{key}") for key, item in _entries(track, "time_keeping"))
    return ConeMap(
        np.array(cones, complex),
        colours,
        start,
        closed if isinstance(closed, bool) else None,
        timing,
    )


def _fssim(document: dict) -> ConeMap:
    cones, colours = [], []
    for name, colour in FSSIM.items():
        points = [_point(item, key) for key, item in _entries(document, name)]
        cones += points
        colours += [colour] * len(points)
    refuse_skidpad(np.array(cones[: colours.count("blue") + colours.count("yellow")]))
    start = None
    if pose := document.get("starting_pose_front_wing"):
        x, y, yaw = numbers(pose, "starting_pose_front_wing", 3)
        start = complex(x, y) - cmath.rect(CAR_LENGTH / 2, yaw), yaw
    timing = tuple(_point(item, key) for key, item in _entries(document, "tk_device"))
    return ConeMap(np.array(cones, complex), colours, start, None, timing)
