"""Where things are in the three flat float32 buffers that the stages work on.

*Inputs* is all that the host says to the kernels in one call: the header below, then the parts
named in `Shape`.

A *tile* is scratch space for a few dozen samples. It is step-major: each step has a row for every
action's perturbation, a row of log densities, a row of costs and, for a replay, rows of details.
Two more steps hold the whole costs, for steering the temperature.

*Sums* has one record a step: the weighted sums of some samples, in units of exp(PEAK).
"""

from typing import NamedTuple

# The header of the inputs. The first four are 32-bit words.
SEED_LOW, SEED_HIGH, CALL_LOW, CALL_HIGH = range(4)
INVERSE_TEMPERATURE, GAMMA, ALPHA, RHO, DT, FIRST_DT = range(4, 10)
SPLINE_ROW, SPLINE_OFFSET = range(10, 12)  # the vehicle's row of the table, and metres past it
ORIGIN_X, ORIGIN_Y = range(12, 14)  # m: the world point that the state's x and y count from
CORRELATED = 14  # 1 if L is more than a diagonal
ALIKE = 15  # 1 if gamma is 1 and alpha 0, so that all steps of a sample weigh the same
SCALES = 16  # the noise scales, repeated to fill the widest vector
SCALE_COUNT = 32
HEADER = SCALES + SCALE_COUNT

# A record of the sums: the greatest log weight, sum(w), sum(w^2), then sum(w b) for each action.
PEAK, WEIGHT, SQUARE, MEAN = range(4)
EXTRA_STEPS = 2  # weighted by minus the whole cost, and by plus the whole cost
NO_WEIGHT = -1e38  # the log weight of a sample that must not count


class Shape(NamedTuple):
    """The sizes and offsets that are compiled into a program's kernels."""

    actions: int
    rows: int  # of a tile, for each step
    # Offsets into the inputs:
    mixing: int  # L, actions x actions
    previous: int  # the last action sent
    state: int
    constants: int
    nominal: int  # U, steps x actions

    @staticmethod
    def of(actions: int, states: int, constants: int, details: int = 0) -> "Shape":
        """The shape for a program with these counts."""
        previous = HEADER + actions * actions
        state = previous + actions
        rest = state + states
        return Shape(
            actions, actions + 2 + details, HEADER, previous, state, rest, rest + constants
        )

    def tile_rows(self, steps: int) -> int:
        """The rows of a tile."""
        return (steps + EXTRA_STEPS) * self.rows
