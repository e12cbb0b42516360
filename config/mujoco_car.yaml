# The Formula Student car, following a track by rollouts of its MJCF model.
/**:
  ros__parameters:
    preset: mujoco
    model: {file: formula_student, timestep: 0.01, unmeasured: ["*"]}
    footprint: {length: 2.8, width: 1.4}
    actions:
      steering: {rate: 1.5, sigma: 0.08}
      acceleration: {min: -10.0, max: 6.0, sigma: 3.0}
    limits: {max_speed: 12.0, braking: 6.0, cornering: 9.0}
    mppi: {samples: 64, steps: 10, dt: 0.1, correlation_time: 0.3, smallest_scale: 0.1}
    control: {max_rate: 20.0, max_extra_delay: 0.0}
    state: {smoothing: 0.03}
    sim: {state_rate: 20.0}
    track: {file: demo}
    costs:
      progress: {weight: 1.0}
      track_limits: {weight: 100.0, margin: 0.2}
      offset: {weight: 4.0}
      slip: {weight: 100.0}
      speed_limit: {weight: 5.0}
      # With so few samples, a plan that takes the tyres past their peak finds no way back.
      lateral_acceleration: {weight: 0.5, limit: 9.0}
      effort: {weight: 15.0, factors: [1.0, 0.01]}
      outlook: {heading_weight: 200.0, offset_weight: 10.0}
