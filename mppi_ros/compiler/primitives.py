"""What the stages need from a target, defined here for one sample in plain Python.

`link` replaces each by name. On the GPU a value is one thread's float32; on the CPU it is a
vector with one lane per sample, and indices name the first lane.
"""

from typing import Any

import numpy as np

Real = Any  # float32, one per sample
Word = Any  # 32 random bits per sample; any higher bits are to be ignored
Buffer = Any  # a flat float32 array

real = np.float32
span = range  # of non-negative numbers, counting up
absolute, minimum, maximum = np.absolute, np.minimum, np.maximum
sqrt, exp, log_of_positive, sin, cos = np.sqrt, np.exp, np.log, np.sin, np.cos


def load(buffer: Buffer, index: int, offset: int) -> Real:
    """Each sample's own element, from `index + offset` on."""
    return buffer[index + offset]


def store(buffer: Buffer, index: int, offset: int, value: Real) -> None:
    """The reverse of `load`."""
    buffer[index + offset] = value


read = load  # from a buffer that no kernel is changing


def spread(buffer: Buffer, index: int, offset: int) -> Real:
    """The same element for every sample, of a buffer that no kernel is changing."""
    return buffer[index + offset]


def spread_word(buffer: Buffer, index: int) -> Word:
    """The bits of one element, for every sample."""
    return int(buffer.view(np.uint32)[index])


def same_word(value: int) -> Word:
    """`value` for every sample."""
    return value


def sample_numbers(first: int) -> Word:
    """Each sample's number."""
    return first


def multiply_wide(factor: int, word: Word) -> tuple[Word, Word]:
    """The high and the low half of a 64-bit product."""
    return divmod(factor * (word & 0xFFFFFFFF), 2**32)


def to_real(word: Word) -> Real:
    """A word's unsigned value."""
    return real(word & 0xFFFFFFFF)


def where(condition: Any, a: Real, b: Real) -> Real:
    """`a if condition else b`."""
    return a if condition else b


def lane_sum(value: Real) -> Any:
    """The sum over the samples in `value`."""
    return value


def lane_max(value: Real) -> Any:
    """The maximum over the samples in `value`."""
    return value
