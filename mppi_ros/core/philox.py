"""Counter-based normal noise, the same on every backend.

Philox4x32-10 is from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011). Words
become normals as in cuRAND.
"""

import math

from mppi_ros.compiler.primitives import (
    Real,
    Word,
    absolute,
    cos,
    log_of_positive,
    multiply_wide,
    real,
    same_word,
    sin,
    span,
    sqrt,
    to_real,
)

Words = tuple[Word, Word, Word, Word]
UNIT = real(2.0**-32)
TURN = real(2.0 * math.pi * 2.0**-32)


def philox(counter: Words, key0: Word, key1: Word) -> Words:
    """Four random words for a counter and a key."""
    c0, c1, c2, c3 = counter
    for _ in span(10):
        high0, low0 = multiply_wide(0xD2511F53, c0)
        high1, low1 = multiply_wide(0xCD9E8D57, c2)
        c0, c1, c2, c3 = high1 ^ c1 ^ key0, low1, high0 ^ c3 ^ key1, low0
        key0, key1 = key0 + same_word(0x9E3779B9), key1 + same_word(0xBB67AE85)
    return c0, c1, c2, c3


def box_muller(first: Word, second: Word) -> tuple[Real, Real]:
    """Two independent standard normals."""
    uniform = to_real(first) * UNIT + real(0.5) * UNIT  # in (0, 1]
    angle = to_real(second) * TURN + real(0.5) * TURN
    # A fast logarithm can come out just above zero near 1.
    radius = sqrt(real(2.0) * absolute(log_of_positive(uniform)))
    return radius * sin(angle), radius * cos(angle)
