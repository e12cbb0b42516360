# The default car of EUFS sim: ros2 launch mppi_ros controller.launch.py stack:=eufs_sim
# Compare the model with the configDry.yaml of your fork, or fit it with `mppi identify`.
/**:
  ros__parameters:
    preset: formula_student
    command:
      type: ackermann_acceleration  # the simulator's default command mode
    delay: {steering: 0.2, acceleration: 0.2}
    actions:
      steering: {rate: 1.04}  # lock to lock in a second
      acceleration: {min: -10.0, max: 3.0, sigma: 3.0}
    limits: {max_speed: 30.0, braking: 7.0}
    model:
      mass: 225.0
      yaw_inertia: 31.27
      front_axle: 0.869
      rear_axle: 0.711
      drag: 1.0
      rolling_resistance: 0.0
      steering_lag: 0.0
