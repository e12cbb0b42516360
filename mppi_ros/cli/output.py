"""Files that a command makes: none is overwritten unasked, and none is left half written."""

import argparse
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mppi_ros.cli.options import overrides_from
from mppi_ros.errors import InputError


def add_output_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    """`-o` and `--force`."""
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path(default),
        metavar="YAML",
        help="the parameter file to write (default: %(default)s)",
    )
    parser.add_argument("--force", action="store_true", help="overwrite files that exist")


def check_free(path: Path, force: bool) -> None:
    """Refuses now what would otherwise fail after the work."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path} is not a plain file; choose another name")
    if os.path.lexists(path) and not force:
        raise InputError(f"{path} exists; choose another name, or overwrite it with --force")
    if not (os.path.isdir(path.parent) and os.access(path.parent, os.W_OK)):
        raise InputError(f"{path}: cannot write to the folder {path.parent}")


@contextmanager
def whole(path: Path, force: bool) -> Iterator[Path]:
    """A file to write, which becomes `path` if the block ends well."""
    target = path.resolve()  # a link stays a link
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
            yield Path(scratch, target.name)
            check_free(path, force)
            Path(scratch, target.name).replace(target)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def configured(args: argparse.Namespace) -> dict[str, Any]:
    """The keys of `--config` and `--set`, with files named so that any folder can load them."""
    from mppi_ros.settings.files import given, located

    changes = overrides_from(args).items()
    return given(args.config) | {key: located(key, value, Path()) for key, value in changes}


def parameter_file(values: Mapping[str, Any], comments: Sequence[str]) -> str:
    """The text of a file that the node loads as it is; `InputError` if it would not."""
    from mppi_ros.settings.files import dump
    from mppi_ros.settings.schema import parameters, resolve

    typed = parameters(resolve(values))  # `1e-3` and `1` become the floats that ROS expects
    header = "".join(f"# {line.encode('unicode_escape').decode()}\n" for line in comments)
    return header + dump({key: typed[key].value if key in typed else values[key] for key in values})
