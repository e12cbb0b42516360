"""MJCF names are any text; the fields of a state or an action must be Python names."""

import difflib
import keyword
import unicodedata
from collections.abc import Iterable

POSITION = ("_x", "_y", "_z")
QUATERNION = ("_qw", "_qx", "_qy", "_qz")


def identifier(name: str) -> str:
    """`name` as a field: `arm/joint-1` is `arm_joint_1`, `1st` is `n1st`, `in` is `in_`."""
    letters = unicodedata.normalize("NFKC", name)  # as Python reads names
    name = "".join(letter if f"n{letter}".isidentifier() else "_" for letter in letters)
    name = name if name[:1].isalpha() and name.isidentifier() else f"n{name}"
    return f"{name}_" if keyword.iskeyword(name) else name


def claim(taken: set[str], name: str, kind: str, parts: Iterable[str] = ("",)) -> list[str]:
    """A field for each part of a thing. If one is `taken`, the thing's name gains its `kind`."""
    stem = identifier(name)
    while taken.intersection(fields := [stem + part for part in parts]):
        stem = f"{stem}_{kind}"
    taken.update(fields)
    return fields


def choices(wanted: str, known: Iterable[str]) -> str:
    """For an error message: the known names, or the closest of them if they are many."""
    names = list(known)
    if len(names) <= 24:
        return f"there {'are' if names[1:] else 'is'} {', '.join(names) or 'none'}"
    return f"the closest are {', '.join(difflib.get_close_matches(wanted, names, 6, 0.0))}"
