# Files are looked for beside this one.
/**:
  ros__parameters:
    preset: none
    model:
      type: truck.py:Truck
    command: {type: ackermann}
    footprint: {length: 3.0, width: 2.5}
    track: {file: dock.csv, width: 8.0}
    limits: {max_speed: 1.5, braking: 0.5}
    mppi: {steps: 50, dt: 0.2, correlation_time: 1.5, smallest_scale: 0.03}
    costs:
      goal: {tolerance: 0.2, yaw_tolerance: 0.05, patience: 6.0}
      offset: {weight: 4.0}
      heading: {weight: 10.0}
      jackknife:
        type: truck.py:Jackknife
