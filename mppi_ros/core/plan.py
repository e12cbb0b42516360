"""The nominal action trajectory U [steps, actions], and the action that is taken from it.

U lies on a time grid that stands still. Time passes by shortening the first step and then dropping
it; interpolating U onto a moving grid would blur it a little with every call.
"""

import math
from typing import Any

from mppi_ros.core.layout import MEAN, WEIGHT
from mppi_ros.core.memory import Memory

SHORTEST = 0.25  # of a step; a shorter remainder of the first step joins the next
LONGEST_HOLD = 4  # steps; a longer pause says nothing about the next
# The rows of `actuators`: range and rate, how far U may leave the range, the last action sent.
LOW, HIGH, RATE, SLACK, SENT = range(5)


def warm_start(memory: Memory, plan: Any, time: float) -> None:
    """Moves U on to `time`, repeating its last step. The first call counts as one step long."""
    last, memory.time = memory.time, time
    if math.isnan(last):
        memory.elapsed = memory.first_dt = memory.dt
        return
    memory.elapsed = max(time - last, 0.0)
    memory.first_dt -= min(memory.elapsed, (len(plan) + 1) * memory.dt)
    passed = 0
    while memory.first_dt <= SHORTEST * memory.dt:
        memory.first_dt += memory.dt
        passed += 1
    for step in range(len(plan) if passed else 0):
        for i in range(plan.shape[1]):
            plan[step, i] = plan[min(step + passed, len(plan) - 1), i]


def update_plan(memory: Memory, plan: Any, actuators: Any, sums: Any) -> None:
    """Stage 6, first half: the weighted mean, limited again, becomes U.

    A mean of clamped samples never reaches a limit. So the raw samples are averaged, and U may lie
    a little beyond the range, from where most of its samples are clamped onto the limit. The
    last step may not: it seeds those to come, and out there small noise would never draw it back.
    """
    for i in range(plan.shape[1]):
        last = actuators[SENT, i]
        for step in range(len(plan)):
            slack = actuators[SLACK, i] if step < len(plan) - 1 else 0.0
            mean = plan[step, i] + sums[step, MEAN + i] / sums[step, WEIGHT]
            reach = actuators[RATE, i] * (memory.dt if step else memory.first_dt)
            last = _clip(mean, last - reach, last + reach)
            last = plan[step, i] = _clip(
                last, actuators[LOW, i] - slack, actuators[HIGH, i] + slack
            )


def output_action(memory: Memory, plan: Any, actuators: Any) -> None:
    """Stage 6, second half: U's first action, with momentum, limited by the time that passed.

    Calls that are further apart than a step hold their action for several steps of the plan. It is
    then the mean of those, taking the next interval to be as long as the last.
    """
    hold = min(memory.elapsed, LONGEST_HOLD * memory.dt) if memory.elapsed > memory.dt else 0.0
    blend = 1.0 - math.exp(-memory.elapsed / memory.momentum) if memory.momentum else 1.0
    for i in range(plan.shape[1]):
        low, high, rate = actuators[LOW, i], actuators[HIGH, i], actuators[RATE, i]
        first = wanted = _clip(plan[0, i], low, high)
        for step in range(1, min(len(plan), LONGEST_HOLD + 1) if hold else 0):
            overlap = _clip(hold - memory.first_dt - (step - 1) * memory.dt, 0.0, memory.dt)
            wanted += (_clip(plan[step, i], low, high) - first) * overlap / hold
        change = blend * (wanted - actuators[SENT, i])
        if rate < math.inf:
            change = _clip(change, -rate * memory.elapsed, rate * memory.elapsed)
        actuators[SENT, i] = _clip(actuators[SENT, i] + change, low, high)


def _clip(value: float, low: float, high: float) -> float:
    """`low` for NaN."""
    return (value if value < high else high) if value > low else low
