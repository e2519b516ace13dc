"""The error for a mistake that the user can mend."""


class InputError(ValueError):
    """Bad or ambiguous input. The message is one line that names the cause and the fix."""
