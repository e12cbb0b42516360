# A Formula Student car at the limit of its tyres. The vehicle is the model's default one.
/**:
  ros__parameters:
    preset: none
    model:
      type: dynamic_bicycle
    footprint: {length: 2.8, width: 1.4}
    actions:
      steering: {min: -0.52, max: 0.52, rate: 1.5, sigma: 0.12}
      acceleration: {min: -16.0, max: 10.0, sigma: 9.0}
    delay:
      steering: 0.05
    spline: {jitter: 0.3}
    grip: {start: 0.87}  # until the first turn has shown it
    limits: {max_speed: 50.0, braking: 14.0, cornering: 24.0}
    mppi:
      samples: 4096
      steps: 32
      dt: 0.05
      correlation_time: 0.25
      smallest_scale: 0.16
      overshoot: 0.1
      effective_samples: 8.0
    costs:
      progress: {weight: 1.0, patience: 15.0, haste: 1.4}
      track_limits:
        {weight: 100.0, fade: 2.5, slow_speed: 10.0, fast_speed: 9.0, pieces: 2,
         margin: 0.05, margin_growth: 0.02, speed_margin: 0.004, short_path_margin: 0.15,
         least_room: 0.05, error_margin: 2.2, model_error: 0.18}
      slip: {weight: 80.0, caution: 6.0, model_error: 0.09}
      speed_limit: {weight: 5.0}
      outlook: {heading_weight: 100.0, offset_weight: 3.0, steering_weight: 80.0}
      smoothness: {weight: 1.6, factors: [1.0, 0.02]}
      cruise: {weight: 25.0, speed_weight: 4.0}
      obstacles:
        {discs: 2, weight: 1.0, speed_weight: 0.0, range: 0.5, collision_weight: 50.0,
         margin: 0.1, margin_growth: 0.05, tolerance: 0.5}
