# The car of f1tenth_gym_ros: ros2 launch mppi_ros controller.launch.py stack:=f1tenth_gym_ros
/**:
  ros__parameters:
    preset: f1tenth
    command:
      type: ackermann  # the bridge reads speed and angle only
    state:
      lateral_velocity: false  # it always reports 0
