"""ROS map files: a YAML file and its image, with the meanings of Nav2's map server."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mppi_ros.core.grid import MAX_CELLS, Grid
from mppi_ros.errors import InputError
from mppi_ros.tracks.documents import numbers, parse_yaml
from mppi_ros.tracks.files import naming, read_text

MODES = ("trinary", "scale", "raw")


def load_map(source: str | Path, occupied: int = 65, unknown_is_free: bool = False) -> Grid:
    """The map, with its distance field. `load_map(*settings.map)` fits."""
    content = read_map(source)
    with naming("map", source):
        return Grid(*content, occupied, unknown_is_free)


def read_map(source: str | Path) -> tuple[np.ndarray, float, tuple[float, float, float]]:
    """Occupancy [h, w] as in OccupancyGrid (row 0 at the origin, -1 unknown), m a cell, origin."""
    path = Path(source).expanduser()
    with naming("map", source):
        document = parse_yaml(read_text(path))
        if not isinstance(document, dict) or not isinstance(document.get("image"), str):
            raise InputError("this is no ROS map: it has no key 'image'")
        resolution = _number(document, "resolution", None, 1e-4, 1e3)
        x, y, yaw = numbers(document.get("origin"), "origin", 3)
        shade, opaque = _pixels(path.parent / document["image"])
        occupancy = _occupancy(document)[shade]
        if _mode(document) != "raw":
            occupancy[~opaque] = -1
    return np.ascontiguousarray(occupancy[::-1]), resolution, (x, y, yaw)


def _number(document: dict, key: str, default: float | None, low: float, high: float) -> float:
    value: Any = document.get(key, default)
    try:
        if low <= float(value) <= high:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{key}: expected a number from {low:g} to {high:g}")


def _mode(document: dict) -> str:
    mode = document.get("mode", "trinary")
    if not isinstance(mode, str) or mode.lower() not in MODES:
        raise InputError(f"mode: expected one of {', '.join(MODES)}")
    return mode.lower()


def _occupancy(document: dict) -> np.ndarray:
    """The occupancy for each sum of red, green and blue: [766] int8."""
    shade = np.arange(766) / 765
    occupied = _number(document, "occupied_thresh", 0.65, 0, 1)
    free = _number(document, "free_thresh", 0.196, 0, 1)
    if free >= occupied:
        raise InputError(f"free_thresh ({free}) must be below occupied_thresh ({occupied})")
    if _mode(document) == "raw":
        value = np.rint(255 * shade)
        return np.where(value <= 100, value, -1).astype(np.int8)
    dark = shade if _number(document, "negate", 0, 0, 1) else 1 - shade
    between = np.rint(100 * (dark - free) / (occupied - free)) if _mode(document) == "scale" else -1
    return np.where(dark > occupied, 100, np.where(dark < free, 0, between)).astype(np.int8)


def _pixels(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's sum of red, green and blue, and whether it is opaque."""
    too_large = InputError(f"larger than the limit of {MAX_CELLS:,} cells")
    with naming("image", path), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            with Image.open(path) as image:
                if image.width * image.height > MAX_CELLS:
                    raise too_large
                if image.mode.startswith("I"):  # 16 bits, which convert() would clip
                    grey = (np.asarray(image).clip(0, 65535) // 257).astype(np.uint16)
                    return 3 * grey, np.ones(grey.shape, bool)
                pixels = np.asarray(image.convert("RGBA"))
        except Image.DecompressionBombError:
            raise too_large from None
        except (ValueError, SyntaxError) as error:
            raise InputError(str(error)) from None
    return pixels[..., :3].sum(axis=-1, dtype=np.uint16), pixels[..., 3] == 255
