"""Progress bars that do not flood a log file."""

import sys
from typing import Any

from tqdm import tqdm


def progress(*arguments: Any, **options: Any) -> tqdm:
    """A `tqdm` bar, redrawn seldom unless standard error is a terminal."""
    return tqdm(*arguments, **options, mininterval=0.1 if sys.stderr.isatty() else 5.0)
