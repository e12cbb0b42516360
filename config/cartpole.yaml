# Swings a pole up and balances it, by MuJoCo rollouts.
/**:
  ros__parameters:
    preset: mujoco
    model: {file: cartpole, keyframe: hanging, timestep: 0.01}
    mppi: {samples: 32, steps: 16, dt: 0.04, smallest_scale: 0.05}
    costs:
      upright: {type: target, of: [pole], weight: 10.0, terminal_weight: 30.0}
      centred: {type: target, of: [cart], weight: 3.0, terminal_weight: 10.0}
      rail: {type: target, of: [cart], tolerance: 1.0, weight: 200.0, terminal_weight: 500.0}
      calm: {type: target, of: [cart_velocity, pole_velocity], weight: 0.1, terminal_weight: 1.0}
      effort: {weight: 1.0}
