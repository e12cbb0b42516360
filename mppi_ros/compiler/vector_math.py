"""Elementary functions of vectors, as polynomials that are good to a few float32 roundings."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from mppi_ros.compiler.vector import (
    INTS,
    REALS,
    Vector,
    absolute,
    copysign,
    floor,
    fma,
    minimum,
    real,
    where,
)

# Adding this rounds a float32 to an integer, which then stands in the low bits of the sum.
ROUNDER = 1.5 * 2**23


def sin(x: Vector) -> Vector:
    """Sine."""
    turns, r = _reduced(x, math.pi)
    return _flipped(r * _polynomial(_sine_over_r, 0.0, (math.pi / 2) ** 2, 4, r * r), turns)


def cos(x: Vector) -> Vector:
    """Cosine."""
    turns, r = _reduced(x, math.pi)
    return _flipped(_polynomial(_cosine, 0.0, (math.pi / 2) ** 2, 4, r * r), turns)


def arctan(x: Vector) -> Vector:
    """Arc tangent, by atan(x) = pi/2 - atan(1/x) beyond 1."""
    size = absolute(x)
    r = minimum(size, 1.0 / size)
    angle = r * _polynomial(_arctan_over_r, 0.0, 1.0, 7, r * r)
    return copysign(where(size > 1.0, math.pi / 2 - angle, angle), x)


def exp(x: Vector) -> Vector:
    """Exponential: 0 below e^-87 and infinite above e^88."""
    halvings, r = _reduced(x, math.log(2.0))
    scale = ((halvings + 127) << 23).cast("bitcast", REALS)
    result = scale * _polynomial(np.exp, -0.3466, 0.3466, 5, r)
    return where(x < -87.0, 0.0, where(x > 88.0, math.inf, result))


def log(x: Vector) -> Vector:
    """Natural logarithm."""
    result = log_of_positive(x)
    return where(
        (x > 0.0) & (x < math.inf), result, where(x == 0.0, -math.inf, _nan_if_negative(x))
    )


def log_of_positive(x: Vector) -> Vector:
    """The logarithm of a finite, positive number: its exponent, and a mantissa near 1."""
    root_half = int(np.float32(math.sqrt(0.5)).view(np.int32))
    bits = x.cast("bitcast", INTS) + (0x3F800000 - root_half)
    exponent = ((bits >> 23) - 127).cast("sitofp", REALS)
    r = ((bits & 0x7FFFFF) + root_half).cast("bitcast", REALS) - 1.0
    return exponent * math.log(2.0) + r * _polynomial(_log1p_over_r, -0.2929, 0.4143, 7, r)


def power(base: Vector, exponent: Vector) -> Vector:
    """`base ** exponent`; a negative base needs a whole exponent."""
    size = exp(exponent * log(absolute(base)))
    parity = exponent - 2.0 * floor(exponent * 0.5)
    sign = where(parity == 0.0, 1.0, where(parity == 1.0, -1.0, math.nan))
    return where(exponent == 0.0, 1.0, where(base < 0.0, sign * size, size))


def _nan_if_negative(x: Vector) -> Vector:
    return where(x < 0.0, math.nan, x)


def _reduced(x: Vector, period: float) -> tuple[Vector, Vector]:
    """n (in the low bits of an integer) and r, such that x = n period + r."""
    shifted = fma(x, 1.0 / period, ROUNDER)
    n = shifted - ROUNDER
    head = float(np.float32(period))
    return shifted.cast("bitcast", INTS), fma(n, head - period, fma(n, -head, x))


def _flipped(x: Vector, turns: Vector) -> Vector:
    """x, negated where `turns` is odd."""
    flipped: Vector = x.cast("bitcast", INTS) ^ (turns << 31)
    return flipped.cast("bitcast", REALS)


def _polynomial(
    function: Callable[[Any], Any], low: float, high: float, degree: int, x: Vector
) -> Vector:
    """The Chebyshev interpolant of `function` on [low, high], by Horner's rule."""
    *lower, highest = _coefficients(function, low, high, degree)
    result = real(highest)
    for coefficient in reversed(lower):
        result = result * x + coefficient
    return result


@cache
def _coefficients(function: Any, low: float, high: float, degree: int) -> list[float]:
    series = np.polynomial.Chebyshev.interpolate(function, degree, domain=[low, high])
    return list(series.convert(kind=np.polynomial.Polynomial).coef)


def _sine_over_r(square: Any) -> Any:
    return np.sin(np.sqrt(square)) / np.sqrt(square)


def _cosine(square: Any) -> Any:
    return np.cos(np.sqrt(square))


def _arctan_over_r(square: Any) -> Any:
    return np.arctan(np.sqrt(square)) / np.sqrt(square)


def _log1p_over_r(r: Any) -> Any:
    return np.log1p(r) / r
