import sys

import pytest


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Writes modules into a new working folder, and forgets them afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # a quick edit may leave a file's size and time
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    written = set()

    def forget():
        sys.path_importer_cache.clear()
        for name in [name for name in sys.modules if name.partition(".")[0] in written]:
            del sys.modules[name]

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        written.add(name.partition("/")[0].removesuffix(".py"))
        forget()

    yield write
    forget()
