"""The `mppi` command."""
