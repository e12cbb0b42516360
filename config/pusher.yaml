# An arm pushes a box to the mocap body `goal`, by MuJoCo rollouts.
/**:
  ros__parameters:
    preset: mujoco
    model: {file: pusher, keyframe: home, timestep: 0.02}
    mppi: {samples: 48, steps: 12, dt: 0.1, correlation_time: 0.4, smallest_scale: 0.1}
    control: {max_rate: 20.0}
    sim: {state_rate: 20.0}
    costs:
      deliver:
        {type: target, of: [box], relative_to: [goal], squared: false, weight: 10.0, terminal_weight: 30.0}
      approach: {type: target, of: [tip], relative_to: [box], tolerance: 0.08, weight: 10.0}
      effort: {weight: 0.5}
