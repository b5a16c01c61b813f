"""The one error that means: the input is at fault, and the message says how."""


class InputError(ValueError):
    """Bad input. The command line prints the message without a traceback, and exits with 2."""
