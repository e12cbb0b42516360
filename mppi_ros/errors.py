"""The error that users are meant to read."""


class InputError(ValueError):
    """Bad input. The message names the key, file or line; commands exit with status 2."""
