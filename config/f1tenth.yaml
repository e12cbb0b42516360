# A 1:10 racing car that takes speed and steering-angle commands.
/**:
  ros__parameters:
    preset: none
    model:
      type: single_track
    footprint: {length: 0.58, width: 0.31}
    actions:
      steering: {min: -0.4189, max: 0.4189, rate: 3.2, sigma: 0.18}
      acceleration: {min: -9.51, max: 9.51, sigma: 6.0}
    delay:
      steering: 0.02
    state: {smoothing: 0.04}  # more would hide the start of a slide
    command:
      type: ackermann
    track: {file: demo_small, width: 1.4}
    limits: {max_speed: 8.0, braking: 8.0, cornering: 30.0}
    mppi:
      samples: 2048
      steps: 34  # 10 m at full speed: with less it brakes late, and has to drift
      dt: 0.036
      overshoot: 0.2
      effective_samples: 18.0
    costs:
      progress: {weight: 1.0, patience: 8.0, haste: 2.0}
      track_limits:
        {weight: 50.0, margin: 0.11, margin_growth: 0.03, short_path_margin: 0.05, fade: 0.6,
         slow_speed: 3.0}
      slip: {weight: 300.0, limit: 0.18, front_limit: 0.33, braking_weight: 0.0}
      speed_limit: {weight: 3.0, terminal_weight: 4.0}
      outlook: {heading_weight: 3.0, offset_weight: 0.0, steering_weight: 12.0}
      smoothness: {weight: 0.27, factors: [1.0, 0.0008]}
      obstacles:
        {discs: 7, weight: 0.5, speed_weight: 0.0, range: 0.2, collision_weight: 40.0,
         margin: 0.04, margin_growth: 0.015, tolerance: 0.5}
