"""The errors that users can mend themselves."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message gives the value, the file and the remedy; commands print it alone."""


class NewerFormat(InputError):
    """A file that a later release wrote. It is not damaged, so nothing may replace it."""


class RunsFailed(RuntimeError):
    """Jobs of `slr_bench.train` or `slr_bench.evaluate` failed, each for the cause that the message gives."""


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """For the imports of an optional part."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed. Run: pip install 'slr-bench[{name}]'"
        ) from None
