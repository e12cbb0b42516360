"""What of the findings goes into the parameter file."""

from collections.abc import Mapping, Sequence
from typing import Any

from mppi_ros.identify.fit import Finding
from mppi_ros.identify.unknowns import GRIP, SPEED_LOOP
from mppi_ros.settings.schema import Settings, parameters

SIMULATED_LOOP = dict(zip(SPEED_LOOP, ("plant.speed_gain", "plant.brake_gain"), strict=True))


def exported(
    settings: Settings, given: Mapping[str, Any], findings: Sequence[Finding]
) -> tuple[dict[str, Any], list[str]]:
    """`given` with the determined values, and remarks. `mppi sim` then drives the recorded car."""
    values, remarks, known = dict(given), [], parameters(settings)
    fitted = {each.key: each.after for each in findings if each.status == "fitted"}
    for key, value in fitted.items():
        if key.startswith("actions.") and value > known[key].value:  # the limit may be a choice
            remarks.append(f"{key} is a limit, so it was not raised; the vehicle does {value:.3g}")
            continue
        values[key] = value
        if simulated := SIMULATED_LOOP.get(key):
            values[simulated] = min(value, known[simulated].setting.le or value)

    # These told the simulator how the vehicle differs from the old values, and would count twice.
    absorbed = {
        "plant.extra_delay": any(key.startswith("delay.") for key in fitted),
        "plant.lag": settings.plant.type == "model" and any(key.endswith("lag") for key in fitted),
        "plant.grip": settings.plant.type == "model" and GRIP in fitted,
    }
    for key in filter(absorbed.get, given):
        del values[key]
        remarks.append(f"{key} is left out, since the fitted values include it")
    return values, remarks
