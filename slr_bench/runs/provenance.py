"""When a run began, and from which commit of the user's."""

import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from slr_bench.results.record import Commit


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def commit_of(folder: Path) -> Commit | None:
    """None outside a git repository."""

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
        return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout.strip()

    head = shutil.which("git") and git("rev-parse", "--verify", "--quiet", "HEAD")
    return Commit(id=head, dirty=bool(git("status", "--porcelain", "--untracked-files=no"))) if head else None
