"""Failures that a user can mend."""


class InputError(ValueError):
    """A file, message or setting cannot be used. The text names the cause."""
