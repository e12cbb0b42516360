"""The stop: brake, steer along the last good plan, and end holding still.

It runs in the watchdog's thread on its own copy of the model, and needs neither the solver nor
new state.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from mppi_ros.driver.estimator import Estimate, Forecaster
from mppi_ros.driver.frames import compose
from mppi_ros.driver.outlet import Outlet
from mppi_ros.driver.plan import Plan
from mppi_ros.driver.pursuit import GRIPPING, Pursuit, braking_to_spare, doubted
from mppi_ros.driver.validation import MOVING

TAPER = 0.2  # s: time constant of the last braking, if brakes could drive the vehicle backwards
STILL = 0.05  # m/s
SETTLE = 0.4  # s that a vehicle must seem still: dead reckoning may be early
BLIND = 0.15  # s without a state after which no slide could be caught


class Stop:
    """One stop, from its first command until the vehicle drives again."""

    def __init__(self, outlet: Outlet, forecaster: Forecaster, plan: Plan | None) -> None:
        self._outlet, self._forecaster, self._plan = outlet, forecaster, plan
        self._estimate: Estimate | None = None  # the newest that was used
        self._reckoned: Estimate | None = None  # that, carried forward to the last command
        self._direction = 0.0 if outlet.vehicle.reverses else 1.0  # of travel when the stop began
        self._rest: list[float] | None = None
        self._still_since = -math.inf if plan is None else math.inf
        self.standing = self._has_stood = plan is None

    def send(self, now: float, estimate: Estimate | None, grip: float) -> Exception | None:
        """Publishes the next command. If the model fails, it does without and returns the error."""
        outlet, vehicle, dt = self._outlet, self._outlet.vehicle, self._outlet.step(now)
        failure, speed, curvature, braking = None, 0.0, None, 0.0
        outlet.lapse(now)
        try:
            self._rest = self._rest or self._rest_action(self._models_stop(now, estimate))
            if vehicle.roles.keys() & {"acceleration", "speed"}:
                speed, curvature, braking = self._follow(*self._project(now, estimate), grip, dt)
        except Exception as error:
            failure, self._rest = error, self._rest or self._rest_action(self._blind_stop())
            speed, braking = self._without_the_model(grip, dt)
        if self._rest is not None:
            action, before, roles = self._rest.copy(), outlet.action, vehicle.roles
            self._slow_down(action, dt, speed, braking)
            self._steer(action, curvature)
            outlet.stop(now, action, speed)
            others = set(range(len(action))) - {roles.get("acceleration"), roles.get("steering")}
            ramping = any(outlet.action[index] != before[index] for index in others)
            self._settle(now, speed, ramping or outlet.speed != 0.0)
        return failure

    def cut_short(self, now: float, grip: float) -> None:
        """Publishes what is safe to hold for ever, in a stop that there is no time to finish."""
        if self._rest is None:
            return
        vehicle, action = self._outlet.vehicle, self._rest.copy()
        for role, index in vehicle.roles.items():
            brakes = role == "acceleration" and self._holding
            action[index] = -vehicle.braking(grip) if brakes else 0.0
        self._steer(action, None)
        self._outlet.last_word(now, action)

    @cached_property
    def _pursuit(self) -> Pursuit | None:
        return Pursuit(self._plan) if self._plan and self._plan.vehicle.planar else None

    @property
    def _holding(self) -> float:
        """The brake (m/s^2) that is held at rest; 0 if it could drive the vehicle backwards."""
        vehicle = self._outlet.vehicle
        return 0.0 if vehicle.reverses else vehicle.settings.safety.hold_braking

    def _settle(self, now: float, speed: float, commanded: bool) -> None:
        """Standing: nothing is `commanded` any more, and the vehicle has seemed still a while."""
        resting = self._still_since <= now
        forward = abs(speed) if resting else speed * self._direction
        if commanded or forward > (MOVING if resting else STILL):
            self._still_since = math.inf
        elif not resting:
            self._still_since = now
        self.standing = now - self._still_since >= SETTLE + self._forecaster.delay
        self._has_stood |= self.standing

    def _models_stop(self, now: float, estimate: Estimate | None) -> Any:
        """For the state when a command arrives: a servo must not go back to an old position."""
        vehicle, state = self._outlet.vehicle, None
        if vehicle.settings.safety.stop_action or not hasattr(vehicle.settings.model, "stop"):
            return vehicle.settings.safety.stop_action
        if estimate is not None:
            end = now + self._forecaster.delay
            states = self._forecaster.states(estimate.state, estimate.time, end)
            state = vehicle.state_type(*states[-1].tolist())
        return vehicle.settings.model.stop(state)

    def _blind_stop(self) -> Any:
        """After the model has failed. Zeros would send servos across their range."""
        settings = self._outlet.vehicle.settings
        held = getattr(settings.model, "blind_stop", None)
        return settings.safety.stop_action or (held() if held else ())

    def _rest_action(self, rest: Any) -> list[float] | None:
        """Where each action ends. None while that depends on a state or command yet to come."""
        if rest is None:
            return None
        last = self._outlet.action
        rest = rest or [0.0] * len(last)
        keeps = [not math.isfinite(value) for value in rest]
        if any(keeps) and self._outlet.time == -math.inf:
            return None
        return [old if keep else value for old, keep, value in zip(last, keeps, rest, strict=True)]

    def _project(self, now: float, estimate: Estimate | None) -> tuple[np.ndarray, float]:
        """The state and speed when the next command takes effect, dead-reckoned if none is new."""
        vehicle, known = self._outlet.vehicle, self._reckoned
        if estimate is not None and estimate is not self._estimate:
            self._estimate = estimate
            known = self._in_the_plans_world(estimate, known)
        if known is None:
            return vehicle.rest_state, 0.0
        state = self._forecaster.states(known.state, known.time, now)[-1]
        self._reckoned = Estimate(max(now, known.time), state, known.epoch)
        return self._forecaster.project(self._reckoned, now, stopping=True)

    def _in_the_plans_world(self, estimate: Estimate, known: Estimate | None) -> Estimate:
        """After a jump the velocities still count, but the pose has to be dead-reckoned."""
        plan, pose = self._plan, self._outlet.vehicle.pose_index
        if plan is None or estimate.epoch == plan.epoch or not plan.vehicle.planar:
            return estimate
        known = known or Estimate(plan.start, plan.states[0], plan.epoch)
        reckoned = self._forecaster.states(known.state, known.time, estimate.time)[-1]
        back = min(estimate.time - known.time, 0.0)  # the estimate may be the older of the two
        speed, yaw_rate = (plan.vehicle.value(reckoned, name) for name in ("speed", "yaw_rate"))
        state = estimate.state.copy()
        state[pose] = compose(reckoned[pose].tolist(), (speed * back, 0.0, yaw_rate * back))
        return Estimate(estimate.time, state, plan.epoch)

    def _follow(
        self, state: np.ndarray, speed: float, grip: float, dt: float
    ) -> tuple[float, float | None, float]:
        """The speed, the curvature to drive (None keeps the present one), and the deceleration."""
        vehicle, sent = self._outlet.vehicle, self._sent("speed")
        speed = speed if "speed" in vehicle.state_index else sent
        self._direction = self._direction or math.copysign(1.0, sent or speed)
        # Once it has stood, a vehicle that moves is being pushed, and the plan is history.
        moves = self._still_since == math.inf and abs(speed) > STILL and not self._has_stood
        pursuit = self._pursuit if moves else None
        curvature = pursuit.curvature(vehicle, state, speed) if pursuit else None
        if pursuit is None or curvature is None or "steering" not in vehicle.roles:
            return speed, curvature, vehicle.braking(grip)
        has_tyres = "grip" in vehicle.settings.model._fields and "acceleration" in vehicle.roles
        if not (has_tyres and speed > GRIPPING):
            return speed, curvature, braking_to_spare(vehicle, speed, curvature, grip)
        angles = (self._sent("steering"), math.atan(vehicle.wheelbase * curvature))
        blind = self._estimate is None or self._outlet.time - self._estimate.time > BLIND
        starts, predictor = (
            doubted(vehicle, state) if blind else [state],
            self._forecaster.predictor,
        )
        steering, braking = pursuit.search(vehicle, predictor, starts, angles, grip, dt)
        return speed, math.tan(steering) / vehicle.wheelbase, braking

    def _without_the_model(self, grip: float, dt: float) -> tuple[float, float]:
        """The speed, by the commands alone, and the deceleration with the steering held."""
        outlet, vehicle = self._outlet, self._outlet.vehicle
        speed = self._sent("speed") or outlet.moving + self._sent("acceleration") * dt
        self._direction = self._direction or math.copysign(1.0, speed)
        speed = speed if speed * self._direction > 0.0 else 0.0
        curvature = math.tan(self._sent("steering")) / (vehicle.wheelbase or math.inf)
        return speed, braking_to_spare(vehicle, speed, curvature, grip)

    def _sent(self, role: str) -> float:
        """The last action of a role; 0 if the model has none."""
        index = self._outlet.vehicle.roles.get(role)
        return 0.0 if index is None else self._outlet.action[index]

    def _slow_down(self, action: list[float], dt: float, speed: float, braking: float) -> None:
        """Sets the actions that drive."""
        roles = self._outlet.vehicle.roles
        if "speed" in roles:  # all velocities shrink together, which keeps the vehicle's course
            size = math.hypot(self._sent("speed"), self._sent("lateral_speed"))
            share = max(1.0 - braking * dt / size, 0.0) if size else 0.0
            for role, index in self._outlet.vehicle.velocities.items():
                action[index] = share * self._sent(role)
        if "speed" in roles or "acceleration" not in roles:
            return
        forward = max(speed * self._direction, 0.0)
        if not self._holding:
            braking = 0.0 if self._has_stood else min(braking, forward / TAPER)
        elif self._has_stood:  # rolling again: the brake comes on with speed, not with a jolt
            braking = min(braking, self._holding + max(forward - MOVING, 0.0) / TAPER)
        action[roles["acceleration"]] = 0.0 - self._direction * braking

    def _steer(self, action: list[float], curvature: float | None) -> None:
        vehicle, roles = self._outlet.vehicle, self._outlet.vehicle.roles
        if "steering" in roles:
            angle = self._sent("steering")
            if curvature is not None:
                angle = math.atan(self._direction * vehicle.wheelbase * curvature)
            action[roles["steering"]] = angle
        elif curvature is not None and vehicle.velocities.keys() == {"speed", "yaw_rate"}:
            action[roles["yaw_rate"]] = curvature * abs(action[roles["speed"]])
