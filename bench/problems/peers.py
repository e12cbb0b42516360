"""The goal problem for JAX and for pytorch-mppi. Each gives `act(state, time) -> action`."""

import math

import numpy as np

from mppi_ros.sim.world import load_world


class Problem:
    """The numbers of the parameter file, and its maths for arrays of any library."""

    def __init__(self, settings, xp, asarray):
        self.xp, self.mppi, self.model = xp, settings.mppi, settings.model
        self.goal, self.limits = settings.costs["goal"], settings.actions["left"]
        grid = load_world(settings).grid
        self.cells = asarray((grid.occupancy / 100).astype(np.float32))
        self.resolution = grid.resolution

    def step(self, x, y, yaw, left, right):
        distance = self.model.radius / 2 * (left + right) * self.mppi.dt
        turn = self.model.radius / self.model.axle * (right - left) * self.mppi.dt
        return x + distance * self.xp.cos(yaw), y + distance * self.xp.sin(yaw), yaw + turn

    def cost(self, x, y, yaw, to_index):
        xp, goal = self.xp, self.goal
        i, j = (to_index(xp.clip(v / self.resolution, 0, len(self.cells) - 1)) for v in (x, y))
        error = yaw - goal.yaw
        error = error - 2 * math.pi * xp.round(error / (2 * math.pi))
        return (
            goal.distance_weight * xp.sqrt((x - goal.x) ** 2 + (y - goal.y) ** 2)
            + goal.heading_weight * xp.abs(error)
            + goal.obstacle_weight * self.cells[j, i]
        )


def jax_controller(settings, device):
    """One jitted function from the state to the action, with a scan over the steps."""
    import jax
    import jax.numpy as jnp

    where = jax.devices("gpu" if device == "cuda" else "cpu")[0]
    problem = Problem(settings, jnp, lambda array: jax.device_put(array, where))
    mppi, limits = problem.mppi, problem.limits

    @jax.jit
    def plan(nominal, key, state):
        key, draw = jax.random.split(key)
        noise = limits.sigma * jax.random.normal(draw, (mppi.steps, 2, mppi.samples))
        actions = jnp.clip(nominal[..., None] + noise, limits.min, limits.max)

        def advance(carry, action):
            pose = problem.step(*carry[:3], *action)
            return (*pose, carry[3] + problem.cost(*pose, lambda v: v.astype(jnp.int32))), None

        start = (*(jnp.full(mppi.samples, v) for v in state), jnp.zeros(mppi.samples))
        costs = jax.lax.scan(advance, start, actions)[0][3]
        nominal = actions @ jax.nn.softmax(-costs / mppi.temperature)
        return jnp.concatenate([nominal[1:], nominal[-1:]]), key, nominal[0]

    kept = list(jax.device_put((jnp.zeros((mppi.steps, 2)), jax.random.key(0)), where))

    def act(state, time):
        *kept[:], action = plan(*kept, np.array(state, np.float32))
        return np.asarray(action)

    return act


def torch_controller(settings, device):
    """pytorch-mppi, as its README sets it up."""
    import torch
    from pytorch_mppi import MPPI

    def tensor(values):
        return torch.tensor(values, dtype=torch.float32, device=device)

    torch.manual_seed(0)
    problem = Problem(settings, torch, tensor)
    mppi, limits = problem.mppi, problem.limits
    controller = MPPI(
        lambda state, action: torch.stack(problem.step(*state.T, *action.T), dim=1),
        lambda state, action: problem.cost(*state.T, torch.Tensor.long),
        nx=3,
        noise_sigma=tensor(np.eye(2) * limits.sigma**2),
        num_samples=mppi.samples,
        horizon=mppi.steps,
        lambda_=mppi.temperature,
        u_min=tensor([limits.min] * 2),
        u_max=tensor([limits.max] * 2),
        device=device,
    )
    # It adds a cost on effort, which this problem has not and which would quarter the speed.
    controller._noise_sigma_inv_diag.zero_()

    def act(state, time):
        with torch.inference_mode():
            return controller.command(tensor(state)).cpu().numpy()

    return act
