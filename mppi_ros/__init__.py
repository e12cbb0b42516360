"""MPPI control for ROS 2, from plain-Python models and costs."""
