"""Giving a job's process what a script or a notebook has defined, without running the script again."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from slr_bench.errors import InputError
from slr_bench.plugins.building import TARGET, code_in, describe_error

_MAIN = "__main__"


def defined_in_main(config: object) -> list[str]:
    parts = (code[TARGET].split(".") for code in code_in(config))
    return [names[1] for names in parts if names[0] == _MAIN]


def pack_definitions(config: object) -> bytes:
    import cloudpickle

    names = defined_in_main(config)
    try:
        return cloudpickle.dumps({name: getattr(sys.modules[_MAIN], name) for name in names})
    except Exception as error:  # each kind of object fails in its own way
        raise InputError(
            f"{', '.join(names)} cannot be sent to the job's process ({describe_error(error)}). Stop using "
            "that global variable in it, or move it into a module."
        ) from None


def unpack_definitions(packed: bytes) -> None:
    vars(sys.modules[_MAIN]).update(pickle.loads(packed))


@contextmanager
def main_hidden() -> Iterator[None]:
    """multiprocessing runs the main script in each process that it starts, unless it finds none."""
    main, sys.modules[_MAIN] = sys.modules[_MAIN], ModuleType(_MAIN)
    try:
        yield
    finally:
        sys.modules[_MAIN] = main
