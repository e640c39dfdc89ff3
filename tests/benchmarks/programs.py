"""Installing the programs that are timed."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from tests.support import peers
from tests.support.peers import Program, UnavailableError

CHECKOUT = Path(__file__).resolve().parents[2]
_SKILLS_REF = "0.1.1"


def install_skillkit():
    """skillkit as users get it, from a new wheel, with the Python and the Copier that it runs on."""
    with tempfile.TemporaryDirectory() as scratch:
        peers.pip("wheel", "--no-deps", "--wheel-dir", scratch, CHECKOUT)
        (wheel,) = Path(scratch).glob("*.whl")
        # One environment per checkout and list of dependencies, so that two checkouts can be compared.
        key = hashlib.sha256(bytes(CHECKOUT) + (CHECKOUT / "pyproject.toml").read_bytes()).hexdigest()[:8]
        python = peers.python_environment(f"skillkit-{key}", wheel)
        peers.pip("--python", python, "install", "--compile", "--force-reinstall", "--no-deps", wheel)
    question = "import importlib.metadata as m, platform; print(platform.python_version(), m.version('copier'))"
    python_version, copier_version = peers.set_up(python, "-c", question).split()
    return [
        Program("skillkit", wheel.name.split("-")[1], str(python.with_name("skillkit"))),
        Program("python", python_version, str(python)),
        Program("copier", copier_version, str(python.with_name("copier"))),
    ]


def _skills_ref():
    python = peers.python_environment(f"skills-ref-{_SKILLS_REF}", f"skills-ref=={_SKILLS_REF}")
    return Program("skills-ref", _SKILLS_REF, str(python))


def _from_the_system(name, flag, before_version):
    if not (found := shutil.which(name)):
        raise UnavailableError(f"{name} is not installed")
    return Program(name, peers.set_up(found, flag).partition(before_version)[2].split()[0], found)


_INSTALLERS = {
    "nodejs": peers.node,
    "skills": lambda: peers.from_npm(*peers.SKILLS_CLI),
    "openskills": lambda: peers.from_npm(*peers.OPENSKILLS),
    "gh": lambda: peers.from_conda_forge("gh", "=2.102.0", "gh"),
    "skills-ref": _skills_ref,
    "zip": lambda: _from_the_system("zip", "-v", "This is Zip"),
    "git": lambda: _from_the_system("git", "--version", "version"),
}


def install_peers(names):
    """The programs that could be had, and for each of the others the reason."""
    programs, absent = [], {}
    for name in names:
        try:
            programs.append(_INSTALLERS[name]())
        except UnavailableError as error:
            absent[name] = str(error)
    return programs, absent
