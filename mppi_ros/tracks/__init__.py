"""Track files and cones to a spline."""
