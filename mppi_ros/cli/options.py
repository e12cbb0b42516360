"""Options that several commands share."""

import argparse
import json
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mppi_ros.errors import InputError

if TYPE_CHECKING:
    from mppi_ros.settings.schema import Settings


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    """`--config` and `--set`."""
    parser.add_argument(
        "--config",
        default="formula_student",
        metavar="NAME_OR_FILE",
        help="a preset or a parameter file (default: %(default)s)",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change one parameter; may be repeated",
    )


def overrides_from(args: argparse.Namespace) -> dict[str, Any]:
    """The values of `--set`, typed as YAML types them."""
    import yaml

    overrides = {}
    for item in args.set:
        key, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"--set {item}: expected KEY=VALUE")
        try:
            overrides[key.strip().removesuffix(":")] = yaml.safe_load(value) if value else ""
        except yaml.YAMLError:
            raise InputError(f"--set {item}: the value is not valid YAML") from None
    return overrides


def settings_from(
    args: argparse.Namespace, extra_overrides: Mapping[str, Any] | None = None
) -> "Settings":
    """The settings that `--config` and `--set` ask for. Overrides that are None are left out."""
    from mppi_ros.settings.files import load

    extra = {key: value for key, value in (extra_overrides or {}).items() if value is not None}
    return load(args.config, overrides_from(args) | extra)


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    """`--json`."""
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def emit(args: argparse.Namespace, result: Mapping[str, Any], text: str) -> None:
    """Prints `text`; with `--json`, prints `result` and sends `text` to standard error."""
    print(text, file=sys.stderr if args.json else sys.stdout)
    if args.json:
        print(json.dumps(result))
