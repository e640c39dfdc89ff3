"""Finding a program by its name or its path."""

import os

import pytest

from skillkit.base.programs import find_program
from tests.support.system import IS_WINDOWS

FILE_NAME = "scan.cmd" if IS_WINDOWS else "scan"


@pytest.fixture
def program(tmp_path, monkeypatch):
    """A program in the folder `tools`, which is below the current folder and not on PATH."""
    path = tmp_path / "tools" / FILE_NAME
    path.parent.mkdir()
    path.touch(mode=0o755)
    monkeypatch.chdir(tmp_path)
    return path


@pytest.mark.parametrize("name", ["scan", FILE_NAME])
def test_a_bare_name_is_found_on_path(program, monkeypatch, name):
    monkeypatch.setenv("PATH", str(program.parent))
    assert find_program(name) == program


@pytest.mark.parametrize("name", ["tools/scan", f"./tools/{FILE_NAME}"])
def test_a_relative_path_is_found_from_the_current_folder(program, name):
    assert find_program(name) == program


def test_a_bare_name_is_not_found_through_a_relative_folder_on_path(program, monkeypatch):
    monkeypatch.chdir(program.parent)
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", "../tools"]))
    assert find_program("scan") is None


@pytest.mark.needs_windows
def test_windows_passes_over_the_shell_script_that_npm_puts_beside_a_program(program, monkeypatch):
    program.with_suffix("").touch()
    monkeypatch.setenv("PATH", str(program.parent))
    assert find_program("scan") == program
