"""The stages of MPPI that run for every sample, written once for the GPU and the CPU.

A function here serves one GPU thread or one CPU vector of samples. `column` is where those samples
start in the tile and `sample` is the number of the first. `layout.py` describes the buffers.
"""

import math
from typing import Any

from mppi_ros.compiler.link import LINKED
from mppi_ros.compiler.primitives import (
    Buffer,
    absolute,
    exp,
    lane_max,
    lane_sum,
    load,
    maximum,
    minimum,
    read,
    real,
    same_word,
    sample_numbers,
    span,
    spread,
    spread_word,
    store,
    to_real,
    where,
)
from mppi_ros.core.layout import (
    ALPHA,
    CALL_HIGH,
    CALL_LOW,
    CORRELATED,
    DT,
    FIRST_DT,
    GAMMA,
    INVERSE_TEMPERATURE,
    MEAN,
    NO_WEIGHT,
    PEAK,
    RHO,
    SCALE_COUNT,
    SCALES,
    SEED_HIGH,
    SEED_LOW,
    SQUARE,
    WEIGHT,
    Shape,
)
from mppi_ros.core.philox import box_muller, philox

# Bound by `Program.link`.
SHAPE: Shape = LINKED
STRIDE: int = LINKED  # floats from one row of a tile to the next
PADDING: int = LINKED  # more floats from one step to the next
UNROLL: int = LINKED  # steps whose instructions may interleave; divides the horizon
STRIPS: int = LINKED  # threads or vectors of samples in a tile
begin: Any = LINKED  # the generated functions of `rollout.py`
advance: Any = LINKED
conclude: Any = LINKED

FEW_ACTIONS = 3  # for which multiplying by all of L is quicker than asking whether to
LARGEST = real(1e37)  # of a log weight
NEGLIGIBLE = real(-40.0)  # log of a weight that adds nothing to 1 and whose square is still normal


def cell(column: int, step: int, row: int) -> int:
    """The index in a tile of a step's row."""
    return column + step * (SHAPE.rows * STRIDE + PADDING) + row * STRIDE


def generate_normals(
    tile: Buffer, column: int, sample: int, draw: int, steps: int, inputs: Buffer
) -> None:
    """Stage 1, first half: a sample's standard normals z, numbers 4 draw to 4 draw + 3.

    Draws do not depend on each other, so any thread can make any of them.
    """
    call_low, call_high = spread_word(inputs, CALL_LOW), spread_word(inputs, CALL_HIGH)
    counter = (sample_numbers(sample), same_word(draw), call_low, call_high)
    words = philox(counter, spread_word(inputs, SEED_LOW), spread_word(inputs, SEED_HIGH))
    normals = box_muller(words[0], words[1]) + box_muller(words[2], words[3])
    for i in span(4):
        number = 4 * draw + i
        step = number // SHAPE.actions
        if step < steps:
            store(tile, cell(column, step, number - step * SHAPE.actions), 0, normals[i])


def generate_brownians(tile: Buffer, column: int, sample: int, step: int, inputs: Buffer) -> None:
    """Stage 1, second half: b[t] = rho b[t - 1] + scale L z[t], in place of z[t]."""
    scale = read(inputs, SCALES, sample % SCALE_COUNT)
    if SHAPE.actions > FEW_ACTIONS and not inputs[CORRELATED]:  # L is diagonal
        for i in span(SHAPE.actions):
            sigma = spread(inputs, SHAPE.mixing + i * SHAPE.actions, i)
            noise = sigma * load(tile, cell(column, step, i), 0)
            _follow_last_step(tile, column, step, i, scale * noise, inputs)
        return
    for from_last in span(SHAPE.actions):  # L is lower triangular: z[i] is now needed no more
        i = SHAPE.actions - 1 - from_last
        row = SHAPE.mixing + i * SHAPE.actions
        noise = spread(inputs, row, 0) * load(tile, cell(column, step, 0), 0)
        for j in span(1, i + 1):
            noise += spread(inputs, row, j) * load(tile, cell(column, step, j), 0)
        _follow_last_step(tile, column, step, i, scale * noise, inputs)


def _follow_last_step(
    tile: Buffer, column: int, step: int, i: int, noise: Any, inputs: Buffer
) -> None:
    if step > 0:
        noise += spread(inputs, RHO, 0) * load(tile, cell(column, step - 1, i), 0)
    store(tile, cell(column, step, i), 0, noise)


def generate_log_probability_density(tile: Buffer, column: int, step: int) -> None:
    """Stage 2: d[t] = -|z[t]|^2 / 2."""
    z = load(tile, cell(column, step, 0), 0)
    square = z * z
    for i in span(1, SHAPE.actions):
        z = load(tile, cell(column, step, i), 0)
        square += z * z
    store(tile, cell(column, step, SHAPE.actions), 0, real(-0.5) * square)


def populate_cost(
    tile: Buffer, column: int, sample: int, steps: int, inputs: Buffer, tables: Any
) -> Any:
    """Stage 3: rolls out U + b and stores each step's cost. Returns the whole cost.

    Each step's density and perturbation are made here, just before use: on the GPU they fill the
    waits in the chain of dependent steps. A non-finite state makes the cost NaN.
    """
    spline, grid, recorded = tables
    carry, constants, whole = begin(inputs, spline)
    number = to_real(sample_numbers(sample))
    for group in span(0, steps, UNROLL):
        for within in span(UNROLL):
            step = group + within
            generate_log_probability_density(tile, column, step)
            generate_brownians(tile, column, sample, step, inputs)
            dt = spread(inputs, DT, 0) if step else spread(inputs, FIRST_DT, 0)
            at, nominal = cell(column, step, 0), SHAPE.nominal + step * SHAPE.actions
            row = number * real(steps) + real(step)
            carry, results = advance(
                carry, constants, dt, row, tile, at, inputs, nominal, spline, grid, recorded
            )
            whole += results[0]
            for i in span(len(results)):
                store(tile, cell(column, step, SHAPE.actions + 1 + i), 0, results[i])
    results = conclude(carry, constants, inputs, spline, grid, recorded)
    for i in span(len(results)):
        store(tile, cell(column, steps, SHAPE.actions + 1 + i), 0, results[i])
    return whole + results[0]


def generate_action_weights(
    tile: Buffer, column: int, sample: int, samples: int, steps: int, inputs: Buffer, whole: Any
) -> None:
    """Stage 4: log w[t] = -(J[t] + gamma P[t]) / temperature - alpha D[t], in place of d[t].

    J is the cost to go, P = whole - J the cost before, and D the sum of d from t on.
    """
    gamma, alpha = spread(inputs, GAMMA, 0), spread(inputs, ALPHA, 0)
    factor = real(-1.0) * spread(inputs, INVERSE_TEMPERATURE, 0)
    valid = weigh_whole_costs(tile, column, sample, samples, steps, inputs, whole)
    to_go = load(tile, cell(column, steps, SHAPE.actions + 1), 0)
    density = real(0.0) * alpha
    for from_last in span(steps):
        at = cell(column, steps - 1 - from_last, SHAPE.actions)
        density += load(tile, at, 0)
        to_go += load(tile, at, STRIDE)
        cost = (real(1.0) - gamma) * to_go + gamma * whole
        store(tile, at, 0, _log_weight(valid, factor * cost - alpha * density))


def weigh_whole_costs(
    tile: Buffer, column: int, sample: int, samples: int, steps: int, inputs: Buffer, whole: Any
) -> Any:
    """The log weights of the two extra steps. Returns whether the sample counts."""
    valid = (absolute(whole) < real(math.inf)) & (to_real(sample_numbers(sample)) < real(samples))
    by_cost = real(-1.0) * spread(inputs, INVERSE_TEMPERATURE, 0) * whole
    store(tile, cell(column, steps, SHAPE.actions), 0, _log_weight(valid, by_cost))
    store(tile, cell(column, steps + 1, SHAPE.actions), 0, _log_weight(valid, real(-1) * by_cost))
    return valid


def _log_weight(valid: Any, value: Any) -> Any:
    return where(valid, minimum(LARGEST, maximum(-LARGEST, value)), real(NO_WEIGHT))


def reduce_actions(tile: Buffer, pitch: int, step: int, steps: int, sums: Buffer, at: int) -> None:
    """Stage 5: adds a tile's weighted perturbations for one step to the record `sums[at:]`.

    The tile's strips are `pitch` apart.
    """
    weights = cell(0, step, SHAPE.actions)
    highest = load(tile, weights, 0)
    for strip in span(1, STRIPS):
        highest = maximum(highest, load(tile, weights, strip * pitch))
    peak = rebase(sums, at, lane_max(highest))
    total = square = real(0.0) * highest
    for strip in span(STRIPS):
        column = strip * pitch
        weight = exp(maximum(NEGLIGIBLE, load(tile, weights, column) - peak))
        store(tile, weights, column, weight)
        total, square = total + weight, square + weight * weight
    sums[at + WEIGHT] += lane_sum(total)
    sums[at + SQUARE] += lane_sum(square)
    if step < steps:
        _add_perturbations(tile, pitch, step, weights, sums, at)


def reduce_alike(tile: Buffer, pitch: int, step: int, steps: int, sums: Buffer, at: int) -> None:
    """`reduce_actions` for a step that weighs as the first extra step, which has been reduced."""
    extra = at + (steps - step) * (MEAN + SHAPE.actions)
    rebase(sums, at, sums[extra + PEAK])
    sums[at + WEIGHT], sums[at + SQUARE] = sums[extra + WEIGHT], sums[extra + SQUARE]
    _add_perturbations(tile, pitch, step, cell(0, steps, SHAPE.actions), sums, at)


def _add_perturbations(
    tile: Buffer, pitch: int, step: int, weights: int, sums: Buffer, at: int
) -> None:
    for i in span(SHAPE.actions):
        total = load(tile, weights, 0) * load(tile, cell(0, step, i), 0)
        for strip in span(1, STRIPS):
            column = strip * pitch
            total += load(tile, weights, column) * load(tile, cell(0, step, i), column)
        sums[at + MEAN + i] += lane_sum(total)


def clear(sums: Buffer, at: int) -> None:
    """Makes a record that of no samples."""
    sums[at + PEAK] = real(NO_WEIGHT)
    for i in span(WEIGHT, MEAN + SHAPE.actions):
        sums[at + i] = real(0.0)


def rebase(sums: Buffer, at: int, peak: Any) -> Any:
    """Raises a record's peak to `peak` if that is higher, and returns its peak."""
    old = sums[at + PEAK]
    if peak <= old:
        return old
    factor = _weight(old - peak)
    for i in span(WEIGHT, MEAN + SHAPE.actions):
        sums[at + i] *= factor * factor if i == SQUARE else factor
    sums[at + PEAK] = peak
    return peak


def merge(sums: Buffer, at: int, others: Buffer, other: int) -> None:
    """Adds the record `others[other:]` to the record `sums[at:]`, in log space."""
    factor = _weight(others[other + PEAK] - rebase(sums, at, others[other + PEAK]))
    for i in span(WEIGHT, MEAN + SHAPE.actions):
        sums[at + i] += others[other + i] * (factor * factor if i == SQUARE else factor)


def _weight(log_weight: Any) -> Any:
    return math.exp(log_weight) if log_weight > NEGLIGIBLE else real(0.0)
