"""From a `_target_` to the object that it names."""

import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from slr_bench.errors import InputError
from slr_bench.plugins.origins import is_users_file

TARGET = "_target_"

Code = Mapping[str, Any]


def code_in(value: object) -> Iterator[Code]:
    """Every mapping in a config that names code, the outer before those in its arguments."""
    if isinstance(value, Mapping):
        if value.get(TARGET):
            yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from code_in(item)


def locate(target: str) -> Any:
    """Import a class or function from an installed package or from the working folder."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # last, so that a stray file never hides a library
    try:
        found = pkgutil.resolve_name(str(target))
    except Exception as error:  # importing runs the user's module, which can raise anything
        raise InputError(
            f"{target} cannot be imported ({describe_error(error)}). Name it as module.Class, in a module "
            f"that is installed or lies in the working folder, {here}."
        ) from error
    if not callable(found):
        raise InputError(f"{target} is no class or function. Name one, as in module.Class.")
    return found


def takes(code: Code, name: str) -> bool:
    """Whether the target names this parameter."""
    try:
        return name in inspect.signature(locate(code[TARGET])).parameters
    except InputError:
        raise
    except ValueError:  # compiled code may not tell
        return False


def make(code: Code, *arguments: Any, **offered: Any) -> Any:
    """Call the target with `arguments`, its own, and those of `offered` that it names and lacks."""
    return _bound(code, offered, lambda target: target(*arguments))


def make_callable(code: Code, **offered: Any) -> Callable[..., Any]:
    """An instance of a class, as by `make`; or a function, with those arguments bound."""
    is_class = isinstance(locate(code[TARGET]), type)
    return _bound(code, offered, lambda target: target() if is_class else target)


def _bound(code: Code, offered: Mapping[str, Any], use: Callable[[Callable[..., Any]], Any]) -> Any:
    from hydra.utils import instantiate

    for inner in code_in(code):
        locate(inner[TARGET])
    wanted = {name: value for name, value in offered.items() if name not in code and takes(code, name)}
    try:
        return use(partial(instantiate(dict(code), _partial_=True, _convert_="all"), **wanted))
    except InputError:
        raise
    except Exception as error:
        given = ", ".join(f"{key}={value!r}" for key, value in code.items() if key != TARGET)
        raise InputError(
            f"{code[TARGET]}({given}) failed ({describe_error(error.__cause__ or error)}). "
            f"Check its arguments: each key beside {TARGET} is one, and + adds a key."
        ) from error


def describe_error(error: BaseException) -> str:
    """One line, with the deepest place in the user's own files."""
    places = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users_file(frame.filename)]
    where = f", at {Path(places[-1].filename).name}:{places[-1].lineno}" if places else ""
    first = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first}{where}"
