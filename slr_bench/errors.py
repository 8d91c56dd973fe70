"""The errors that users can mend themselves."""


class InputError(ValueError):
    """Bad input. The message gives the value, the file and the remedy; commands print it alone."""
