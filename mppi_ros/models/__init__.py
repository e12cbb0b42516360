"""Vehicle models, one a file. `model.type: some_name` is `SomeName` in `some_name.py`."""
