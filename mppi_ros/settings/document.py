"""Reads and writes ROS 2 parameter files as flat mappings of dotted keys."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from mppi_ros.errors import InputError

PRESETS = Path(__file__).parents[1] / "presets"
MAX_BYTES = 256 * 1024
MAX_KEYS = 10_000  # YAML aliases can multiply a small file
OUR_NODES = ("*", "**", "mppi_controller", "mppi_simulator")
MARKER = ".ros__parameters."


def presets() -> list[str]:
    """The names of the bundled parameter files."""
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def read(path: Path) -> dict[str, Any]:
    """The parameters that a file gives to our nodes. Sections for other nodes are passed over."""
    sections: dict[str, dict[str, Any]] = {}
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a parameter file may have at most {MAX_BYTES // 1024} KiB")
        loader = yaml.SafeLoader(path.read_bytes())
        root = loader.get_single_node()
        if root is None:  # as a failed copy leaves it; the default preset is another vehicle
            raise InputError(f"{path}: the parameter file is empty")
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path}: not a parameter file; expected lines of 'key: value'")
        for count, (name, node) in enumerate(_entries(root, "")):
            if count > MAX_KEYS:
                raise InputError(f"{path}: more than {MAX_KEYS} parameters")
            node_name, _, key = name.rpartition(MARKER)
            section = sections.setdefault(node_name, {})
            if key in section:
                raise InputError(f"{path}, line {node.start_mark.line + 1}: {key} is given twice")
            section[key] = loader.construct_object(node, deep=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise InputError(f"{path}: not valid YAML: {reason}") from None
    ours = [name for name in sections if name.replace(".", "/").split("/")[-1] in ("", *OUR_NODES)]
    if not ours and len(sections) > 1:
        raise InputError(f"{path}: no section for /** or mppi_controller")
    return {key: value for name in ours or sections for key, value in sections[name].items()}


def dump(values: Mapping[str, Any]) -> str:
    """The text of a parameter file that gives `values` to every node."""
    root: dict[str, Any] = {}
    for key, value in values.items():
        *parents, name = key.split(".")
        section = root
        for parent in parents:
            section = section.setdefault(parent, {})
        if not (isinstance(value, tuple | list) and not value):  # ROS cannot type an empty list
            section[name] = list(value) if isinstance(value, tuple) else value
    return yaml.safe_dump({"/**": {"ros__parameters": _pruned(root)}}, sort_keys=False)


def _pruned(section: dict[str, Any]) -> dict[str, Any]:
    children = {k: _pruned(v) if isinstance(v, dict) else v for k, v in section.items()}
    return {key: value for key, value in children.items() if value != {}}


def _entries(mapping: yaml.Node, prefix: str) -> Iterator[tuple[str, yaml.Node]]:
    """Walks the syntax tree: loading it as a dict would drop the first of two equal headings."""
    for name, node in mapping.value:
        if isinstance(node, yaml.MappingNode):
            yield from _entries(node, f"{prefix}{name.value}.")
        elif name.value != "ros__parameters":  # which is then empty
            yield f"{prefix}{name.value}", node
