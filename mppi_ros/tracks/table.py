"""CSV files: cones, centre lines and race lines."""

import re

import numpy as np

from mppi_ros.errors import InputError
from mppi_ros.tracks.cones import ConeMap
from mppi_ros.tracks.lanes import refuse_skidpad
from mppi_ros.tracks.lines import Line
from mppi_ros.tracks.rows import Row, column, plain, read_rows

# Column names, in lower case and without punctuation.
COLUMNS = {
    "x": r"(pos|position|poseposition|ref)?x(ref)?(m|meters|metres)?",
    "y": r"(pos|position|poseposition|ref)?y(ref)?(m|meters|metres)?",
    "left": r"((w|wtr|width|trackwidth)left|left(width)?|wl)m?",
    "right": r"((w|wtr|width|trackwidth)right|right(width)?|wr)m?",
    "width": r"(track)?widthm?",
    "speed": r"(target|ref)?(v|vx|vel|velocity|speed)(ref|racetraj|target)?(mps|ms)?",
    "tag": r"tag|(cone)?(colou?r|class|type)",
    "yaw": r"(direction|yaw|heading|theta)(rad)?",
}
NEAR_MISS = "width|^wtr|^(speed|vel(?!.*y)|vx)"  # to pass over such a column would change the track
TAGS = {
    "blue": "blue",
    "yellow": "yellow",
    "orange": "orange",
    "smallorange": "orange",
    "orangesmall": "orange",
    "bigorange": "big_orange",
    "largeorange": "big_orange",
    "orangebig": "big_orange",
    "unknown": "unknown",
    "unknowncolor": "unknown",
    "activenoise": "unknown",
    "inactivenoise": "unknown",
    "lapcounter": "midpoint",
    "carstart": "car_start",
    "midpoint": "midpoint",
}


def read_table(text: str) -> ConeMap | Line:
    """Cones if the rows have a colour, else a line."""
    header, rows = read_rows(text, _is_header)
    if len(rows) < 2:
        raise InputError(
            "this is no track: expected CSV rows of cones (tag, x, y) or of points (x, y), or "
            "the YAML of PacSim or fssim"
        )
    for row in rows if header else ():
        if any(row.cells[len(header) :]):
            raise InputError(f"line {row.line}: more columns than the header names")
    columns = _named_columns(header) if header else _unnamed_columns(rows)
    points = column(rows, columns["x"], "x") + 1j * column(rows, columns["y"], "y")
    return _cones(rows, columns, points) if "tag" in columns else _line(rows, columns, points)


def _is_header(cells: list[str]) -> bool:
    return all(any(re.fullmatch(COLUMNS[name], plain(c)) for c in cells) for name in "xy")


def _named_columns(header: list[str]) -> dict[str, int]:
    columns = {}
    for meaning, pattern in COLUMNS.items():
        found = [at for at, name in enumerate(header) if re.fullmatch(pattern, plain(name))]
        if len(found) > 1:
            raise InputError(f"{header[found[0]]} and {header[found[1]]} both give {meaning}")
        if found:
            columns[meaning] = found[0]
    for at, name in enumerate(header):
        if at not in columns.values() and re.search(NEAR_MISS, plain(name)):
            raise InputError(
                f"column {name} is not understood: widths are w_tr_left_m and w_tr_right_m, "
                "and the speed is vx_mps"
            )
    return columns


def _unnamed_columns(rows: list[Row]) -> dict[str, int]:
    """The layouts that are published without a header."""
    if any(plain(row.cells[0]) in TAGS for row in rows[:100]):
        return {"tag": 0, "x": 1, "y": 2, "yaw": 3}
    count = max(at + 1 for row in rows for at, cell in enumerate(row.cells) if cell)
    table = [column(rows, at, f"column {at + 1}") for at in range(count)]
    if count == 2 or (count == 3 and not table[2].any()):
        return {"x": 0, "y": 1}
    if count == 4:  # waypoint loggers write x, y, yaw, speed
        heading = np.arctan2(np.diff(table[1]), np.diff(table[0]))
        logged = np.ptp(table[2]) > 0.5 and np.median(np.cos(heading - table[2][1:])) > 0.95
        if not logged and min(np.percentile(table[2:], 5, axis=1)) >= 0:
            return {"x": 0, "y": 1, "right": 2, "left": 3}
    if count == 7:  # a race line begins with the distance along it
        steps = np.hypot(np.diff(table[1]), np.diff(table[2]))
        if np.allclose(np.diff(table[0]), steps, rtol=0.1, atol=0.01):
            return {"x": 1, "y": 2, "speed": 5}
    raise InputError(
        f"{count} columns with no header are ambiguous: add a first line that names them, "
        "with x, y and optionally w_tr_right_m, w_tr_left_m and vx_mps"
    )


def _line(rows: list[Row], columns: dict[str, int], points: np.ndarray) -> Line:
    values = {}
    for name in columns.keys() & {"left", "right", "width", "speed"}:
        label = f"the {name} width" if name in ("left", "right") else f"the {name}"
        values[name] = found = column(rows, columns[name], label)
        if found.min() < 0 or not np.median(found) > 0:
            line = rows[found.argmin()].line
            raise InputError(f"line {line}: {label} is {found.min():g}; it must be positive")
    if "width" in values:
        values = dict.fromkeys(("left", "right"), values["width"] / 2) | values
    if ("left" in values) != ("right" in values):
        raise InputError("there is a width column for one side only")
    widths = np.stack([values["left"], values["right"]], axis=1) if "left" in values else None
    yaws = column(rows, columns["yaw"], "yaw") if "yaw" in columns else None
    return Line(points, widths, values.get("speed"), yaws)


def _cones(rows: list[Row], columns: dict[str, int], points: np.ndarray) -> ConeMap:
    tags, start = [], None
    for row, point in zip(rows, points, strict=True):
        tag = row.cell(columns["tag"])
        if plain(tag) not in TAGS:
            known = ", ".join(dict.fromkeys(TAGS.values()))
            raise InputError(f"line {row.line}: unknown tag {tag[:40]!r}; known are {known}")
        tags.append(TAGS[plain(tag)])
        if tags[-1] == "car_start":
            has_yaw = "yaw" in columns and row.cell(columns["yaw"])
            pose = point, float(column([row], columns["yaw"], "yaw")[0]) if has_yaw else None
            if start not in (None, pose):
                raise InputError(f"line {row.line}: a second car_start")
            start = pose
    kinds = np.array(tags)
    refuse_skidpad(points[np.isin(kinds, ["blue", "yellow"])])
    cones = ~np.isin(kinds, ["car_start", "midpoint"])
    return ConeMap(points[cones], kinds[cones].tolist(), start)
