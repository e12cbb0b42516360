"""CSV files: cones, centre lines and race lines."""

import csv
import math
import re

import numpy as np

from mppi_ros.errors import InputError
from mppi_ros.tracks.cones import ConeMap
from mppi_ros.tracks.lanes import refuse_skidpad
from mppi_ros.tracks.lines import Line

# Column names, in lower case and without punctuation.
COLUMNS = {
    "x": r"(pos|position|poseposition|ref)?x(ref)?(m|meters|metres)?",
    "y": r"(pos|position|poseposition|ref)?y(ref)?(m|meters|metres)?",
    "left": r"((w|wtr|width|trackwidth)left|left(width)?|wl)m?",
    "right": r"((w|wtr|width|trackwidth)right|right(width)?|wr)m?",
    "width": r"(track)?widthm?",
    "speed": r"(v|vx|vel|velocity|speed)(ref|racetraj)?(mps|ms)?",
    "tag": r"tag|colou?r|class|(cone)?type",
    "yaw": r"(direction|yaw|heading)(rad)?",
}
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
    "carstart": "car_start",
    "midpoint": "midpoint",
}
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")

Row = tuple[int, list[str]]  # line number, cells


def plain(name: str) -> str:
    """A column name or tag without case and punctuation."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def read_table(text: str) -> ConeMap | Line:
    """Cones if the rows have a colour, else a line."""
    rows, names = _rows(text)
    columns = _named_columns(names) if names else _unnamed_columns(rows)
    if "tag" in columns and any(plain(_cell(row, columns["tag"])) in TAGS for row in rows):
        return _cones(rows, columns)
    values = {
        name: _numbers(rows, at, name) for name, at in columns.items() if name not in ("tag", "yaw")
    }
    if "width" in values and "left" not in values:
        values["left"] = values["right"] = values["width"] / 2
    if ("left" in values) != ("right" in values):
        raise InputError("there is a width column for one side only")
    for name in ("left", "right", "speed"):
        if name in values and (values[name].min() < 0 or not np.median(values[name]) > 0):
            line = rows[values[name].argmin()][0]
            what = name if name == "speed" else f"{name} width"
            raise InputError(f"line {line}: the {what} is {values[name].min():g}, not positive")
    widths = np.stack([values["left"], values["right"]], axis=1) if "left" in values else None
    return Line(values["x"] + 1j * values["y"], widths, values.get("speed"))


def _rows(text: str) -> tuple[list[Row], list[str] | None]:
    """The rows of data, and the header. Titles and comments above the data are passed over."""
    lines = [(n, line) for n, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;"')]
    data = [line for _, line in lines if not line.lstrip(' "').startswith("#")] or [""]
    separator = next((mark for mark in ";\t,|" if mark in data[len(data) // 2].strip()), " ")
    rows: list[Row] = []
    header = None
    for number, line in lines:
        comment, bare = line.lstrip(' "').startswith("#"), line.lstrip("# ")
        cells = _split(bare, separator)
        if not rows and not _is_data(cells) or comment:
            for cells in (_split(bare, mark) for mark in (separator, ",", ";")):
                if not rows and _is_header(cells):
                    header = cells
                    break
        elif not (header and cells == header):
            rows.append((number, cells))
    if len(rows) < 2:
        raise InputError(
            "this is no track: expected CSV rows of cones (tag, x, y) or of points (x, y), or "
            "the YAML of PacSim or fssim"
        )
    above = [line for number, line in lines if number < rows[0][0]]
    if (
        not header
        and above
        and len(_split(above[-1], separator)) == len(rows[0][1])
        and all(_split(above[-1], separator))
    ):
        raise InputError(f"no columns x and y (in metres) among: {above[-1].strip()[:200]}")
    return rows, header


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if '"' in line
        else line.split(separator)
    )
    return [cell.strip() for cell in cells]


def _is_data(cells: list[str]) -> bool:
    return sum(NUMBER.fullmatch(cell) is not None for cell in cells) >= 2 or bool(
        cells
        and (plain(cells[0]) in TAGS or len(cells) > 1 and cells[1] and NUMBER.fullmatch(cells[0]))
    )


def _is_header(cells: list[str]) -> bool:
    return all(any(re.fullmatch(COLUMNS[name], plain(c)) for c in cells) for name in "xy")


def _named_columns(names: list[str]) -> dict[str, int]:
    columns = {}
    for column, pattern in COLUMNS.items():
        found = [at for at, name in enumerate(names) if re.fullmatch(pattern, plain(name))]
        if len(found) > 1:
            raise InputError(f"columns {names[found[0]]} and {names[found[1]]} both give {column}")
        if found:
            columns[column] = found[0]
    if "tag" not in columns:
        for at, name in enumerate(names):
            if at not in columns.values() and re.search("width|^wtr|^(speed|vel|vx)", plain(name)):
                raise InputError(
                    f"column {name} is not understood; widths are w_tr_left_m and w_tr_right_m, "
                    "and the speed is vx_mps"
                )
    return columns


def _unnamed_columns(rows: list[Row]) -> dict[str, int]:
    """The layouts that are published without a header."""
    cells = rows[0][1]
    count = max((at + 1 for at, cell in enumerate(cells) if cell), default=0)
    if any(plain(row[0]) in TAGS for _, row in rows[:100]):
        return {"tag": 0, "x": 1, "y": 2, "yaw": 3}
    for number, row in rows:
        if any(row[count:]):
            raise InputError(f"line {number}: more than the {count} columns of the first row")
    table = [_numbers(rows, at, f"column {at + 1}") for at in range(count)]
    if count == 2 or (count == 3 and not table[2].any()):
        return {"x": 0, "y": 1}
    if count == 4 and min(table[2].min(), table[3].min()) >= 0:
        return {"x": 0, "y": 1, "right": 2, "left": 3}
    if count == 7:
        steps = np.hypot(np.diff(table[1]), np.diff(table[2]))
        if np.allclose(np.diff(table[0]), steps, rtol=0.1, atol=0.01):
            return {"x": 1, "y": 2, "speed": 5}
    raise InputError(
        f"{count} columns with no header are ambiguous: add a first line that names them, "
        "with x, y and optionally w_tr_right_m, w_tr_left_m and vx_mps"
    )


def _cell(row: Row, at: int) -> str:
    return row[1][at] if at < len(row[1]) else ""


def _numbers(rows: list[Row], at: int, name: str) -> np.ndarray:
    values = []
    for row in rows:
        cell = _cell(row, at)
        value = float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else math.nan
        if not abs(value) < 1e9:
            raise InputError(f"line {row[0]}: expected a number for {name}, got {cell[:40]!r}")
        values.append(value)
    return np.array(values)


def _cones(rows: list[Row], columns: dict[str, int]) -> ConeMap:
    tags = []
    for row in rows:
        tag = _cell(row, columns["tag"])
        if plain(tag) not in TAGS:
            known = ", ".join(dict.fromkeys(TAGS.values()))
            raise InputError(f"line {row[0]}: unknown tag {tag[:40]!r}; known are {known}")
        tags.append(TAGS[plain(tag)])
    kinds = np.array(tags)
    points = _numbers(rows, columns["x"], "x") + 1j * _numbers(rows, columns["y"], "y")
    refuse_skidpad(points[np.isin(kinds, ["blue", "yellow"])])
    start = None
    for at in np.flatnonzero(kinds == "car_start"):
        known_yaw = "yaw" in columns and _cell(rows[at], columns["yaw"])
        pose = (
            points[at],
            float(_numbers([rows[at]], columns["yaw"], "yaw")[0]) if known_yaw else None,
        )
        if start not in (None, pose):
            raise InputError(f"line {rows[at][0]}: a second car_start")
        start = pose
    cones = ~np.isin(kinds, ["car_start", "midpoint"])
    return ConeMap(points[cones], kinds[cones].tolist(), start)
