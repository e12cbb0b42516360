"""Plants, the closed loop, scoring and the report."""
