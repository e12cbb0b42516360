"""What track and map files share: a size limit, and errors that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mppi_ros.errors import InputError

MAX_BYTES = 8_000_000


@contextmanager
def naming(kind: str, path: str | Path) -> Iterator[None]:
    """Puts the file's name before the message of any `InputError` or `OSError` inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{kind} {path}: {error}") from None
    except OSError as error:
        raise InputError(f"{kind} {path}: {error.strerror or error}") from None


def read_text(path: Path) -> str:
    """The file as UTF-8. Other bytes can only matter in a title or comment."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_BYTES / 1e6:.0f} MB")
    if "\0" in text:
        raise InputError("this is not a text file in UTF-8")
    return text
