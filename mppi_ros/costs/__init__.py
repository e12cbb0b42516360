"""Cost terms, one a file. `costs.some_name` is `SomeName` in `some_name.py`."""
