"""Which settings are searched, and between which values."""

import math
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from mppi_ros.errors import InputError
from mppi_ros.settings.document import PRESETS, presets, read
from mppi_ros.settings.files import load
from mppi_ros.settings.schema import Settings, change, parameters
from mppi_ros.settings.tree import Parameter

NOISE = ("actions.*.sigma", "mppi.correlation_time", "mppi.smallest_scale")
SEARCHED = ("costs.*weight", "costs.*.margin*", *NOISE)
NEAR, FAR = 2.5, 10.0  # factors beyond the values known: with a preset's among them, and without


class Range(NamedTuple):
    """Searched on a logarithmic scale if all of it is above 0."""

    low: float
    high: float
    start: float  # as configured; it may lie outside
    preset: float  # the preset's value, or else `start`

    def clipped(self, value: float) -> float:
        """The nearest value inside."""
        return min(max(value, self.low), self.high)


def search_space(
    settings: Settings, search: Sequence[str], keep: Sequence[str]
) -> dict[str, Range]:
    """Weights, margins and noise, and each KEY or KEY=LOW:HIGH of `search`, less `keep`."""
    known, preset = parameters(settings), _preset_values(settings)
    sharpness = "mppi.effective_samples" if settings.mppi.effective_samples else "mppi.temperature"
    space = {}
    for key, parameter in known.items():
        if _matches(key, (*SEARCHED, sharpness)) and _is_number(parameter):
            space[key] = _around(parameter, preset.get(key), _is_guard(settings, key))
    for item in search:
        key, _, bounds = (part.strip() for part in item.partition("="))
        if key not in known or not _is_number(known[key]) or key.startswith(("plant.", "sim.")):
            raise InputError(f"--search {item}: {key} is no decimal setting of the controller")
        space[key] = _around(known[key], preset.get(key), guard=False)
        if bounds or not space[key].low < space[key].high:
            space[key] = _given(settings, key, bounds, space[key])
    for pattern in keep:
        if not any(fnmatchcase(key, pattern) for key in known):
            raise InputError(
                f"--keep {pattern}: no such parameter; searched are {', '.join(space)}"
            )
    space = {key: r for key, r in space.items() if r.low < r.high and not _matches(key, keep)}
    if not space:
        raise InputError("nothing is left to search")
    return space


def _matches(key: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in patterns)


def _is_number(parameter: Parameter) -> bool:
    """Any other kind of value would compile anew in every trial."""
    return parameter.hint is float and parameter.setting.live and math.isfinite(parameter.value)


def _is_guard(settings: Settings, key: str) -> bool:
    """A margin, or the weight of a limit. A few laps cannot show that less of it is safe."""
    section, *_, field = key.split(".")
    if section != "costs":
        return False
    cost = settings.costs[key.split(".")[1]]
    return field.startswith("margin") or hasattr(cost, "violated") or "Limit" in type(cost).__name__


def _preset_values(settings: Settings) -> dict[str, float]:
    """Of the preset below the settings or, for a file that stands alone, one with its model."""
    alike = (
        name
        for name in presets()
        if read(PRESETS / f"{name}.yaml").get("model.type") == settings.types["model.type"]
    )
    name = next(alike, None) if settings.preset == "none" else settings.preset
    known = parameters(load(name)) if name else {}
    return {key: each.value for key, each in known.items() if _is_number(each)}


def _around(parameter: Parameter, preset: float | None, guard: bool) -> Range:
    """Empty if the only value known is 0, which is taken to mean off."""
    start, setting = parameter.value, parameter.setting
    usual = start if preset is None else preset
    values = [value for value in (start, usual) if value > 0.0] or [0.0]
    reach = FAR if preset is None else NEAR
    low = usual if guard and usual > 0.0 else min(values) / reach
    high = min(max(values) * reach, math.inf if setting.le is None else setting.le)
    return Range(max(low, setting.ge or 0.0), high, start, usual)


def _given(settings: Settings, key: str, bounds: str, around: Range) -> Range:
    try:
        low, high = map(float, bounds.split(":"))
    except ValueError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"--search {key}: give a range as {key}=LOW:HIGH, with LOW below HIGH")
    for value in (low, high):
        change(settings, {key: value})
    return around._replace(low=low, high=high)
