# A robot with car-like steering, 0.9 x 0.6 m, that can reverse. Its pose is that of the rear axle.
/**:
  ros__parameters:
    preset: none
    model: {type: kinematic_bicycle, wheelbase: 0.6, rear_length: 0.0, reverse_speed: 0.7}
    footprint:
      polygon: [0.75, 0.3, -0.15, 0.3, -0.15, -0.3, 0.75, -0.3]
    actions:
      steering: {min: -0.55, max: 0.55, rate: 2.0, sigma: 0.25}
      acceleration: {min: -1.5, max: 1.5, sigma: 0.6}
    delay: {steering: 0.02, acceleration: 0.02}
    command:
      type: ackermann
    state: {smoothing: 0.1}
    track: {file: demo_small, width: 6.0}
    limits: {max_speed: 1.0, braking: 0.8, cornering: 2.0}
    mppi:
      samples: 2048
      steps: 40
      dt: 0.1
      correlation_time: 0.6
      smallest_scale: 0.03
      effective_samples: 16.0
    costs:
      goal: {weight: 4.0}
      alignment: {weight: 0.8}
      offset: {weight: 0.3}
      heading: {weight: 0.15}
      obstacles: {weight: 0.3}
      smoothness: {weight: 0.05}
