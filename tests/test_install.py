"""The Makefile's choice of an interpreter and of what to install, with interpreters that only keep a log."""

import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FAKE = """#!/bin/sh
case "$1 $2 $3" in
    -c*) echo "{version} /homes/{version}" ;;
    --version*) echo "Python {version}" ;;
    "-m venv "*) mkdir -p "$3/bin"; cp "$0" "$3/bin/python"; cp "$0" "$3/bin/slr-bench" ;;
    "-m pip --version") ;;
    *) echo "{version} $*" >>log; [ ! -e offline ] ;;
esac
"""
TESTED = "-m pip install --quiet --constraint .ci/tested.txt --editable"
TRAIN = "train experiment=quickstart"

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")


def fake(path, version):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(FAKE.format(version=version))
    path.chmod(0o755)
    return path


@pytest.fixture
def make(tmp_path, monkeypatch):
    """In a copy of the checkout with no Python on PATH. Returns the log's new lines, or the error."""
    checkout = tmp_path / "my checkout"
    shutil.copytree(ROOT / ".ci", checkout / ".ci")
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, checkout)
    monkeypatch.chdir(checkout)
    (tools := checkout / "bin").mkdir()
    for name in "make sh cat cksum cp dirname grep head mkdir rm".split():
        (tools / name).symlink_to(shutil.which(name))

    def call(*words):
        Path("log").write_text("")
        done = subprocess.run(["make", *words], env={"PATH": str(tools)}, capture_output=True, text=True)
        return done.stderr if done.returncode else Path("log").read_text().splitlines()

    return call


def test_run_installs_no_extras_and_nothing_twice(make):
    fake(Path("bin/python3"), "3.11")
    assert make("run") == [f"3.11 {TESTED} .", f"3.11 {TRAIN}"]
    assert make("run") == [f"3.11 {TRAIN}"]
    assert make("install") == [f"3.11 {TESTED} .[dev]"]
    assert make("install", "run") == [f"3.11 {TRAIN}"]
    Path(".ci/tested.txt").write_text("av==18")
    assert make("install") == [f"3.11 {TESTED} .[dev]"]


@pytest.mark.parametrize("version", ["3.1", "3.10", "3.11", "3.12", "3.13", "3.14"])
def test_it_accepts_the_pythons_that_the_package_does(make, version):
    fake(Path("bin/python3"), version)
    if version in SpecifierSet(PROJECT["requires-python"]):
        assert make("run")[-1] == f"{version} {TRAIN}"
    else:
        assert "make run PYTHON=" in make("run")
        assert not Path(".venv").exists()


def test_it_looks_past_an_unsupported_python_and_into_pyenv(make, tmp_path):
    fake(Path("bin/python3"), "3.14")
    fake(Path("bin/python3.12"), "3.12")
    assert make("run")[-1] == f"3.12 {TRAIN}"
    Path("bin/pyenv").write_text(f"#!/bin/sh\necho {fake(tmp_path / 'hidden/python3.13', '3.13')}")
    Path("bin/pyenv").chmod(0o755)
    assert make("run", "PYTHON=python3.13") == [f"3.13 {TESTED} .", f"3.13 {TRAIN}"]
    assert make("run") == [f"3.13 {TRAIN}"]


@pytest.mark.parametrize("left", [None, "3.10", "3.11"])
def test_a_named_python_replaces_what_a_failed_try_left(make, tmp_path, left):
    Path(".venv/bin").mkdir(parents=True)
    if left:
        fake(Path(".venv/bin/python"), left)
    assert make("run", f"PYTHON={fake(tmp_path / 'mine', '3.12')}") == [f"3.12 {TESTED} .", f"3.12 {TRAIN}"]


def test_a_wrong_python_or_a_failed_install_costs_nothing(make, tmp_path):
    fake(Path("bin/python3"), "3.11")
    Path("offline").touch()
    assert "Error" in make("run")
    Path("offline").unlink()
    assert make("run") == [f"3.11 {TESTED} .", f"3.11 {TRAIN}"]
    assert "(Python 3.9)" in make("run", f"PYTHON={fake(tmp_path / 'old', '3.9')}")
    assert "PYTHON=absent cannot be used" in make("run", "PYTHON=absent")
    assert make("run") == [f"3.11 {TRAIN}"]


def test_the_newest_versions_last_until_the_next_plain_make(make):
    fake(Path("bin/python3"), "3.13")
    make("run")
    assert make("run", "VERSIONS=newest")[-2].endswith("--upgrade --editable .")
    assert make("run")[0] == f"3.13 {TESTED} ."


@pytest.mark.parametrize("python", ["3.11.0", "3.12.0", "3.13.0"])
def test_every_dependency_has_one_tested_version_that_it_allows(python):
    machine = {"python_full_version": python, "platform_machine": "x86_64", "sys_platform": "linux"}
    pins = [
        Requirement(line) for line in (ROOT / ".ci/tested.txt").read_text().splitlines() if "#" not in line
    ]
    pins = [pin for pin in pins if not pin.marker or pin.marker.evaluate(machine)]
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    for wanted in map(Requirement, [*PROJECT["dependencies"], *extras]):
        if wanted.name != PROJECT["name"]:
            found = [s.version for p in pins if p.name == canonicalize_name(wanted.name) for s in p.specifier]
            assert [version in wanted.specifier for version in found] == [True], wanted
