"""What was measured of each file, in SQLite. It only saves time, so no fault of it stops a command."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from slr_bench.console import console
from slr_bench.storage import cache_fault, cache_path

_TABLE = "CREATE TABLE IF NOT EXISTS probes (path BLOB PRIMARY KEY, result BLOB, checksum INT) WITHOUT ROWID"
_NOT_DAMAGE = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class ProbeCache:
    """Lists of plain values, by a file's path and stamp."""

    def __init__(self, name: str) -> None:
        self._path = cache_path("probes") / f"{name}.sqlite"

    def get(self, stamps: Mapping[Path, str]) -> dict[Path, list[Any]]:
        found = {}

        def look_up(db: sqlite3.Connection) -> None:
            db.execute("BEGIN")  # one lock for all the look-ups
            for path, state in stamps.items():
                key = _key(path)
                row = db.execute("SELECT result, checksum FROM probes WHERE path = ?", [key]).fetchone()
                if row and isinstance(row[0], bytes) and row[1] == _checksum(key, state, row[0]):
                    found[path] = json.loads(row[0])

        if stamps and os.access(self._path, os.R_OK):
            self._use(look_up)
        return found

    def put(self, results: Mapping[Path, tuple[str, Any]]) -> None:
        """Each file's stamp and its result."""
        rows = []
        for path, (state, result) in results.items():
            key, data = _key(path), json.dumps(result).encode()
            rows.append((key, data, _checksum(key, state, data)))
        self._use(lambda db: db.executemany("REPLACE INTO probes VALUES (?, ?, ?)", rows))

    def _use(self, work: Callable[[sqlite3.Connection], object], *, mend: bool = True) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=600)) as db, db:
                db.execute(_TABLE)
                work(db)
        except (sqlite3.Error, UnicodeDecodeError, OSError) as error:  # SQLite's messages quote the damage
            fault: Exception = error
            if mend and getattr(error, "sqlite_errorcode", 0) & 0xFF not in _NOT_DAMAGE:
                try:
                    self._path.unlink(missing_ok=True)
                    return self._use(work, mend=False)
                except OSError as refusal:
                    fault = refusal
            _say_once(f"{cache_fault(self._path, fault)} Until then, files are checked anew each time.")


def _key(path: Path) -> bytes:
    return os.fsencode(path.absolute())


def _checksum(key: bytes, state: str, data: bytes) -> int:
    """It fails for a file that has changed since, and for a damaged row, which SQLite does not notice."""
    return int.from_bytes(hashlib.blake2b(key + state.encode() + data, digest_size=7).digest())


@cache
def _say_once(message: str) -> None:
    console.print(message)
