# A round differential-drive robot, 0.5 m across, that follows a path among obstacles at 1 m/s.
/**:
  ros__parameters:
    preset: none
    model:
      type: differential_drive
    footprint: {radius: 0.25}
    actions:
      speed: {min: -0.5, max: 1.0, rate: 1.5, sigma: 0.4}
      yaw_rate: {min: -1.9, max: 1.9, rate: 4.0, sigma: 0.8}
    delay: {speed: 0.02, yaw_rate: 0.02}
    command:
      type: twist
    state: {smoothing: 0.1}
    track: {file: demo_small, width: 6.0}
    limits: {max_speed: 1.0, braking: 0.8, cornering: 2.0}
    mppi:
      samples: 2048
      steps: 56
      dt: 0.05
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
