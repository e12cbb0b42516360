"""A robot read from an MJCF file: its named state and actions, and MuJoCo to move it."""
