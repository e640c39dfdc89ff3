"""`python -m tests.wine [PYTEST ARGUMENTS]`: run the tests with Python for Windows, under Wine.

It needs Wine and micromamba. The first run puts Python, the libraries and a Wine prefix in the tools folder.
"""

import hashlib
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.support import peers

ROOT = Path(__file__).resolve().parents[1]

_PYTHON = "3.11"
# cffi and colorama are listed because pip reads a dependency's conditions as they are for the system that it runs on.
_FOR_THE_TESTS = (
    "cffi",
    "colorama",
    "hypothesis",
    "jsonschema",
    "pytest",
    "pytest-xdist",
    "selenium",
    "skills-ref",
    "trustme",
)
# Later releases bring in code from a Rust that needs bcryptprimitives.dll, which Wine 8 lacks.
_OLDER = {
    "cryptography": "42.0.5",
    "jsonschema": "4.23.0",
    "pydantic": "2.6.4",
    "pydantic-core": "2.16.3",
    "rpds-py": "0.18.0",
}


def main(arguments):
    if not shutil.which("wine"):
        raise peers.UnavailableError("wine is not installed")
    python = _windows_python()
    prefix = peers.installed("wine-prefix", _make_prefix)
    environment = _environment(prefix) | {
        "PYTHONPATH": _as_wine_sees(ROOT / "toolkit"),
        # Compiled files name their sources by path, so the two systems can't share them.
        "PYTHONPYCACHEPREFIX": "C:\\pycache",
    }
    command = [
        "wine",
        python,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        *(arguments or ["-q", "-n", "auto", "-m", "not slow"]),
    ]
    # Windows programs start only with handles that Wine knows how to wrap, and pipes always are such.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=ROOT, env=environment, **pipes) as pytest:
        while output := pytest.stdout.read1():
            print(output.decode("cp1252", errors="replace").replace("\r", ""), end="", flush=True)
    return pytest.returncode


def _windows_python():
    requirements = [*tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"], *_FOR_THE_TESTS]
    pins = [line for line in (ROOT / ".ci/constraints.txt").read_text().splitlines() if not line.startswith("#")]
    pins = [pin for pin in pins if pin.partition("==")[0] not in _OLDER]
    pins += [f"{name}=={version}" for name, version in _OLDER.items()]

    def install(folder):
        peers.conda_environment(folder, "--platform", "win-64", f"python={_PYTHON}")
        shutil.rmtree(folder / "lib", ignore_errors=True)  # Only pip is in there, and Wine would take it for Lib.
        version = f"{_PYTHON}.99"  # pip would read 3.11 as 3.11.0, which some of the libraries don't support.
        platform = ("--platform", "win_amd64", "--python-version", version, "--only-binary=:all:", "--no-compile")
        with tempfile.NamedTemporaryFile("w", suffix=".txt") as constraints:
            print(*pins, sep="\n", file=constraints, flush=True)
            target = ("--target", folder / "Lib/site-packages")
            peers.pip("install", *target, *platform, "--constraint", constraints.name, *requirements)

    versions = hashlib.sha256(repr((requirements, pins)).encode()).hexdigest()[:8]
    return peers.installed(f"windows-python-{_PYTHON}-{versions}", install) / "python.exe"


def _make_prefix(folder):
    """A new prefix claims to be Windows 7, which Python no longer supports."""
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if subprocess.run(["wine", "winecfg", "-v", "win10"], env=_environment(folder), **quiet).returncode:
        raise peers.UnavailableError("wine could not make its prefix")


def _environment(prefix):
    return peers.bare_environment(prefix / "home", [str(Path(shutil.which("wine")).parent)]) | {
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=",  # Or Wine offers to download .NET and a browser.
    }


def _as_wine_sees(path):
    return "Z:" + str(path).replace("/", "\\")


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except peers.UnavailableError as error:
        sys.exit(f"error: {error}")
