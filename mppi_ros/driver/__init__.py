"""Whether to drive, state projection, plan to command, and the stop."""
