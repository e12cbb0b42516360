"""The MPPI algorithm and the spline. No ROS, no MuJoCo."""
