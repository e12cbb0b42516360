"""Parameter files to validated settings, and settings to a controller."""
