"""`python -m mppi_ros` is the `mppi` command."""

from mppi_ros.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
