"""Each program's way to do each job on generated skills, with the proof that it did."""

import filecmp
import json
import re
import shutil
import zipfile

from tests.benchmarks.bench import HOME
from tests.benchmarks.measuring import require

_VALIDATE_EACH = """
import sys
from pathlib import Path
from skills_ref import validate

folders = Path(sys.argv[1]).read_text().splitlines()
print(sum(not validate(Path(folder)) for folder in folders), "valid")
"""


def _name(skill_id):
    return skill_id.rpartition("/")[2]


def _require_count(output, count):
    require(re.search(rf"\b({count}|{count:,})\b", output), f"{count} skills are not reported:\n{output[-500:]}")


def _require_installed(skills, folder, *, flat, rewrites=()):
    """A file in `rewrites` may have other frontmatter."""
    for skill_id, path, original in skills.files():
        copy = folder / (_name(skill_id) if flat else skill_id) / path
        require(copy.is_file(), f"{copy} was not installed")
        if path in rewrites:
            same = original.read_text().partition("\n---\n")[2].strip() in copy.read_text()
        else:
            same = filecmp.cmp(original, copy, shallow=False)
        require(same, f"{copy} differs from its source")


def _require_archived(skills, path, *, flat):
    with zipfile.ZipFile(path) as archive:
        names = set(archive.namelist())
        for skill_id, inner, original in skills.files():
            entry = f"{_name(skill_id) if flat else skill_id}/{inner}"
            require(entry in names and archive.read(entry) == original.read_bytes(), f"{entry} is wrong in {path}")


def skillkit_install(source, trial):
    trial.time("skillkit", "install", source.root, "--all")
    _require_installed(source, trial.project / HOME, flat=False)
    locked = json.loads((trial.project / "skillkit.lock").read_text())["skills"]
    require(len(locked) == len(source.ids), f"the lock has {len(locked)} skills")
    require(any(path.is_file() for path in trial.cache.rglob("*")), "the cache was not filled")


def skillkit_install_packed(project, trial):
    trial.run("skillkit", "pack", "-o", trial.folder / "all.skill", cwd=project.root)
    trial.time("skillkit", "install", trial.folder / "all.skill", "--all")
    _require_installed(project, trial.project / HOME, flat=False)


def gh_install(source, trial):
    trial.time("gh", "skill", "install", source.root, "--from-local", "--all", "--dir", HOME)
    _require_installed(source, trial.project / HOME, flat=True, rewrites=["SKILL.md"])


def openskills_install(source, trial):
    trial.time("openskills", "install", source.root, "-u", "-y")
    _require_installed(source, trial.project / HOME, flat=True)


def skills_add(source, trial):
    trial.time("skills", "add", source.root, "-a", "antigravity", "-s", "*", "-y", "--copy")
    _require_installed(source, trial.project / ".agents/skills", flat=True)


def skillkit_install_one(skill, source, trial):
    trial.time("skillkit", "install", source, "-s", _name(skill.ids[0]))
    _require_installed(skill, trial.project / HOME, flat=False)


def gh_install_one(skill, source, trial):
    trial.time("gh", "skill", "install", source, _name(skill.ids[0]), "--from-local", "--dir", HOME)
    _require_installed(skill, trial.project / HOME, flat=True, rewrites=["SKILL.md"])


def skills_add_one(skill, source, trial):
    trial.time("skills", "add", source, "-s", _name(skill.ids[0]), "-a", "antigravity", "-y", "--copy")
    _require_installed(skill, trial.project / ".agents/skills", flat=True)


def skillkit_idle(command, said, installed, trial):
    """A command that has nothing to do, in the project where `installed` ran."""
    trial.cache = installed.cache
    require(said in trial.time("skillkit", command, cwd=installed.project), f"{command} did not say {said}")


def skillkit_check(project, trial):
    output = trial.time("skillkit", "check", cwd=project.root)
    _require_count(output.splitlines()[-1], len(project.ids))


def skills_ref_validate(project, trial):
    listing = trial.folder / "folders"
    listing.write_text("\n".join(str(project.folder / skill_id) for skill_id in project.ids))
    _require_count(trial.time("skills-ref", "-c", _VALIDATE_EACH, listing), len(project.ids))


def skillkit_pack(project, trial):
    trial.time("skillkit", "pack", "-o", trial.folder / "all.skill", cwd=project.root)
    _require_archived(project, trial.folder / "all.skill", flat=True)


def validate_and_zip(project, trial):
    skills_ref_validate(project, trial)
    trial.time("zip", "-q", "-r", trial.folder / "all.zip", ".", cwd=project.folder)
    _require_archived(project, trial.folder / "all.zip", flat=False)


def skillkit_new_among(project, trial):
    """The project is shared, so it is put back as it was."""
    trial.time("skillkit", "new", "one-more", "-d", "Counts sheep. Use when sleep won't come.", "-y", cwd=project.root)
    require((project.folder / "one-more/SKILL.md").is_file(), "no skill was generated")
    shutil.rmtree(project.folder / "one-more")
    shutil.rmtree(project.root / ".skillkit")


def skillkit_status(installed, trial):
    trial.cache = installed.cache
    output = trial.time("skillkit", "status", "--check", cwd=installed.project)
    count = len(json.loads((installed.project / "skillkit.lock").read_text())["skills"])
    if len(re.findall(r"\bclean\b", output)) < count:
        _require_count(output, count)


def skillkit_update(installed, trial):
    trial.cache, lock = installed.cache, installed.project / "skillkit.lock"
    before, written = lock.read_bytes(), lock.stat().st_mtime_ns
    output = trial.time("skillkit", "update", cwd=installed.project)
    require((lock.read_bytes(), lock.stat().st_mtime_ns) == (before, written), "an idle update wrote the lock")
    _require_count(output, len(json.loads(before)["skills"]))


def skillkit_help(trial):
    require("Usage: skillkit" in trial.time("skillkit", "--help"), "no help was printed")


def python_imports(trial):
    trial.time("python", "-c", "import click, yaml")
