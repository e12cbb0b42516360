# The classic form of MPPI: pure Brownian noise, cost-to-go weights with a density correction,
# momentum, and the kinematic bicycle at 4 m/s. It is made for a GPU, and runs slowly without one.
/**:
  ros__parameters:
    preset: none
    mppi:
      samples: 65536
      steps: 16
      dt: 0.1
      correlation_time: .inf
      smallest_scale: 1.0
      gamma: 0.0
      alpha: 0.05
      effective_samples: 200.0
      momentum: 0.02
    model:
      type: kinematic_bicycle
    actions:
      steering: {sigma: 0.3}
      acceleration: {sigma: 3.0}
    limits:
      max_speed: 5.0
      braking: 4.0
    costs:
      offset: {weight: 4.0}
      speed: {weight: 1.0, target: 4.0}
      lateral_acceleration: {weight: 1.0, limit: 8.0}
      track_limits: {weight: 100.0}
