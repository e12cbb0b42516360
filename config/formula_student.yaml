# A Formula Student car at the limit of its tyres. The vehicle is the model's default one.
/**:
  ros__parameters:
    preset: none
    model:
      type: dynamic_bicycle
    footprint: {length: 2.8, width: 1.4}
    actions:
      steering: {min: -0.52, max: 0.52, rate: 1.5, sigma: 0.1}
      acceleration: {min: -16.0, max: 10.0, sigma: 5.0}
    delay:
      steering: 0.05
    limits: {max_speed: 50.0, braking: 14.0, cornering: 18.0}
    mppi:
      samples: 2048
      steps: 32
      dt: 0.05
    costs:
      progress: {weight: 1.0, patience: 2.0}
      track_limits: {weight: 250.0, margin: 0.14, margin_growth: 0.03, fade: 0.6}
      slip: {weight: 100.0}
      speed_limit: {weight: 5.0}
      outlook: {heading_weight: 300.0, offset_weight: 20.0}
      smoothness: {weight: 0.6, factors: [1.0, 0.02]}
      cruise: {weight: 10.0}
      obstacles:
        {discs: 2, weight: 1.0, speed_weight: 0.0, range: 0.5, collision_weight: 50.0,
         margin: 0.1, margin_growth: 0.05, tolerance: 0.5}
