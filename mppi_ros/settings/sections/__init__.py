"""The declarations of the parameters outside the core: unit, bounds and description."""
