"""A record's command, completed so that it finds the finished run where that lies now."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from slr_bench.plugins import TARGET, code_in
from slr_bench.results.placeholders import MEANINGS, nearby
from slr_bench.results.record import Record

_SOURCES = ("run=RUN", "model.weights=WEIGHTS")


class Command(NamedTuple):
    text: str
    notes: list[str]  # what its placeholders stand for, and where to run it


def command_of(record: Record, folder: Path, folders: Mapping[str, Path]) -> Command:
    """`folders` has the other runs that are known, by name."""
    try:
        program, verb, *words = shlex.split(record.command)
    except ValueError:
        program = ""
    if program != "slr-bench":  # a record may be written by any program
        return Command(record.command, [])
    output, meanings = nearby(folder.parent) or "OUTPUT", dict(MEANINGS)

    def place(name: str, placeholder: str) -> str:
        found = folders.get(name)
        meanings[placeholder] = f"{MEANINGS.get(placeholder, 'the folder of a part')}, {name}"
        if found and (typed := nearby(found)):
            return typed if "/" in typed else f"./{typed}"
        return f"{output}/{found.name}" if found and found.parent == folder.parent else placeholder

    if record.parts:
        parts = [place(part.name, f"PART_{number}") for number, part in enumerate(record.parts, 1)]
        words = [*parts, *words[len(parts) :], "--out", output]
    else:
        for index, word in enumerate(words):
            if word in _SOURCES and record.weights:
                key, _, placeholder = word.partition("=")
                words[index] = f"{key}={place(record.weights.name, placeholder)}"
        words.append(f"output={output}")
    for key, _, value in (word.partition("=") for word in words if word.startswith("+also.")):
        if (kind := value.rpartition("_")[2]) in MEANINGS:
            meanings[value] = f"{MEANINGS[kind]}, for {key.split('.')[1]}"
    values = dict.fromkeys(word.rpartition("=")[2].partition("/")[0] for word in words)
    notes = [f"{value} is {meanings[value]}." for value in values if value in meanings]
    if own := [code[TARGET] for code in code_in(record.config) if str(code[TARGET]).startswith("__main__.")]:
        names = ", ".join(target.removeprefix("__main__.") for target in own)
        return Command(_in_python(verb, words), [*notes, f"Call it where {names} is defined."])
    return Command(shlex.join([program, verb, *words]), notes)


def _in_python(verb: str, words: list[str]) -> str:
    """No shell can import what a script or a notebook defines."""
    arguments = (json.dumps(word.removeprefix("run="), ensure_ascii=False) for word in words)
    return f"slr_bench.{verb}({', '.join(arguments)})"
