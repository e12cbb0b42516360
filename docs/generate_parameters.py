"""Writes parameters.md from the parameters' declarations: python docs/generate_parameters.py"""

import inspect
import math
from itertools import groupby
from pathlib import Path
from typing import Literal, get_args, get_origin

from mppi_ros import Actuator
from mppi_ros.settings.document import presets
from mppi_ros.settings.plugins import built_in
from mppi_ros.settings.schema import Settings, Type
from mppi_ros.settings.tree import leaves

PAGE = Path(__file__).with_name("parameters.md")
INTRODUCTION = f"""\
# Parameters

Both nodes and `mppi` read ordinary ROS 2 parameter files. A file holds only what differs from its
`preset`, which is `formula_student` unless the file names another.

```yaml
/**:
  ros__parameters:
    preset: f1tenth
    limits: {{max_speed: 3.0}}
    costs:
      cruise: {{type: none}}                # drops a cost of the preset
      keep_right: {{type: "my_costs.py:KeepRight", weight: 2.0}}
```

- The presets are the files in [config/](../config): {", ".join(f"`{p}`" for p in presets())}.
  Their values replace the defaults below.
- A cost's label is also its type, unless `costs.<label>.type` says otherwise.
- A file that a value names is looked for beside the parameter file first.
- An unknown key or a value out of range is refused by name. A file may have 256 KiB.
- `ros2 param set` changes a parameter while driving, unless it is marked *restart*.
- A value marked *learnt* is [corrected while driving](safety.md#learning-while-driving).

`python docs/generate_parameters.py` writes this page from the declarations.
"""


def shown(value):
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, float):
        return ".inf" if value == math.inf else f"{value:g}"
    return str(value).lower() if isinstance(value, bool) else str(value) or '""'


def allowed(parameter):
    if get_origin(parameter.hint) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(parameter.hint))
    setting = parameter.setting
    bounds = {">": setting.gt, "≥": setting.ge, "≤": setting.le}
    return ", ".join(f"{s} {shown(b)}" for s, b in bounds.items() if b not in (None, math.inf))


def table(rows):
    lines = ["| Key | Default | Unit | Range | Meaning |", "|---|---|---|---|---|"]
    for key, parameter in rows:
        setting = parameter.setting
        meaning = setting.description + ("" if setting.live else " (*restart*)")
        meaning += f" (*learnt* within {setting.learnt:.0%})" if setting.learnt else ""
        cells = f"`{key}`", f"`{shown(parameter.value)}`", setting.unit, allowed(parameter), meaning
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n" if lines[2:] else ""


def page():
    parts = [INTRODUCTION]
    general = Settings((), {}, {"<name>": Actuator()}, {"<name>": 0.0}, {})
    rows = [row for row in leaves(general) if row[0] != "model"]
    rows += [*leaves("", "model.type", Type), *leaves("", "costs.<label>.type", Type)]

    def section(row):
        name, dot, _ = row[0].partition(".")
        return f"`{name}`" if dot and not row[0].endswith((">.type", "model.type")) else "General"

    rows.sort(key=lambda row: section(row) != "General")
    for title, group in groupby(rows, section):
        parts += [f"## {title}\n", table(group)]
    for package, prefix in (("models", "model"), ("costs", "costs.{}")):
        parts.append(f"## Built-in {package}\n")
        for name, kind in built_in(package).items():
            fields = table(leaves(kind(), prefix.format(name)))
            parts += [f"### `{name}`\n", inspect.getdoc(kind) + "\n", fields]
    return "\n".join(filter(None, parts))


if __name__ == "__main__":
    PAGE.write_text(page())
