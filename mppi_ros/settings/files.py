"""Settings from a preset's name or a user's parameter file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mppi_ros.errors import InputError
from mppi_ros.settings.document import dump, presets, read
from mppi_ros.settings.schema import Settings, resolve

__all__ = ["dump", "given", "load"]


def load(name_or_file: str | Path, overrides: Mapping[str, Any] | None = None) -> Settings:
    """The validated settings of a preset or file, with `overrides` (dotted keys) on top."""
    return resolve({**given(name_or_file), **(overrides or {})})


def given(name_or_file: str | Path) -> dict[str, Any]:
    """The keys that a file sets, or `preset` for a preset's name.

    A file that a value names is looked for beside the parameter file first.
    """
    if str(name_or_file).lower() in presets():
        return {"preset": str(name_or_file).lower()}
    path = Path(name_or_file)
    if not path.exists():
        raise InputError(f"{path} is neither a file nor a preset ({', '.join(presets())})")
    return {key: located(key, value, path.parent) for key, value in read(path).items()}


def located(key: str, value: Any, folder: Path) -> Any:
    """`value`, made absolute if it names a file in `folder`."""
    if not isinstance(value, str):
        return value
    if key.endswith(".file") and (folder / value).is_file():
        return str((folder / value).resolve())
    if key.endswith(".type") and ":" in value:
        module, _, name = value.rpartition(":")
        source = folder / (module.removesuffix(".py") + ".py")
        if source.is_file():
            return f"{source.resolve()}:{name}"
    return value
