"""From a ROS 2 bag to the values that describe the vehicle in it."""
