"""Settings to a controller."""

from contextlib import AbstractContextManager
from typing import Any

from mppi_ros.core.controller import Logger, MppiController
from mppi_ros.settings.schema import Settings


def make_controller(
    settings: Settings,
    mutex: AbstractContextManager[Any] | None = None,
    logger: Logger | None = None,
) -> MppiController:
    """A compiled controller."""
    return MppiController(**_tuning(settings), backend=settings.backend, mutex=mutex, logger=logger)


def retune(controller: MppiController, settings: Settings) -> None:
    """Gives a running controller the live values of `settings`, with no reset or compile."""
    controller.update(**_tuning(settings))


def _tuning(settings: Settings) -> dict[str, Any]:
    return {
        "model": settings.model,
        "costs": settings.costs,
        "settings": settings.mppi,
        "actuators": settings.actions,
        "limits": settings.limits,
        "footprint": settings.footprint,
    }
