"""Text for people. Messages and progress bars go to standard error, as standard output holds only results."""

import io
import re
import sys

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

# Labels and paths are users' text: brackets and colons in them are not markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")
# An underscore between letters is not emphasis, and model names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^#|#$")


def never_fail_to_print(*, utf8: bool = False) -> None:
    """Escape what the output's encoding lacks; with `utf8`, write files and pipes in that.

    Windows gives redirected output a code page, which has no star and few alphabets.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            errors = (
                stream.errors if stream.errors == "surrogateescape" and stream.encoding == "utf-8" else None
            )
            encoding = "utf-8" if utf8 and not stream.isatty() else None
            stream.reconfigure(encoding=encoding, errors=errors or "backslashreplace")


def printable(text: object) -> str:
    """Without the line breaks and control characters that a terminal, a subtitle or XML would act on."""
    return _UNPRINTABLE.sub(" ", str(text))


def markdown_text(value: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(value))


def duration(seconds: float) -> str:
    size, unit = (3600, "h") if seconds >= 5400 else (60, "min") if seconds >= 90 else (1, "s")
    return f"{seconds / size:.{0 if size == 1 else 1}f} {unit}"


def progress_bar(*, show: bool = True) -> Progress:
    """Bars with the time left, drawn only on a terminal."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not (show and console.is_terminal),
    )
