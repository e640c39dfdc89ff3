"""What the jobs share: the programs, the generated skills and the scratch space."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from tests.benchmarks import generate
from tests.benchmarks.measuring import Trial, alternate

HOME = ".agent/skills"
ASSET_MIB = 150


@dataclass(frozen=True)
class Skills:
    """Generated skills. `root` is a repository of skills, or a project, and `folder` holds the categories."""

    root: Path
    folder: Path
    ids: list[str]

    def one(self):
        """Just the skill in the middle."""
        return replace(self, ids=[self.ids[len(self.ids) // 2]])

    def files(self):
        """Each file's skill id, path in the skill, and place on disk."""
        for skill_id in self.ids:
            for file in (self.folder / skill_id).rglob("*"):
                if file.is_file():
                    yield skill_id, file.relative_to(self.folder / skill_id).as_posix(), file


class Bench:
    def __init__(self, programs, scratch, runs):
        self.programs, self.runs = programs, runs
        self._scratch, self._trials, self._made = scratch, scratch / "trials", {}
        self._trials.mkdir()

    def has(self, *names):
        return all(name in self.programs for name in names)

    def trial(self):
        return Trial(self.programs, self._trials)

    def alternate(self, contenders, runs, *, warm_up=True):
        """`runs` is the job's own number, which `--runs` overrides."""
        return alternate(contenders, self.trial, self.runs or runs, warm_up=warm_up)

    def clear_trials(self):
        """Only between jobs: a file system is slow for a while after many deletions."""
        shutil.rmtree(self._trials)
        self._trials.mkdir()

    def source(self, count, *, asset=False):
        """A repository of skills, laid out so that every installer finds them."""
        return self._skills("skills", count, asset)

    def project(self, count, *, asset=False):
        """A project whose own skills they are."""
        return self._skills(HOME, count, asset)

    def installed(self, count):
        """The trial in which `count` skills were installed, for its project and its cache."""
        if ("installed", count) not in self._made:
            trial = self._made["installed", count] = Trial(self.programs, self._scratch)
            trial.run("skillkit", "install", self.source(count).root, "--all")
        return self._made["installed", count]

    def repository(self, count):
        """A source whose skills are committed, as loose objects, which is the slowest for git to serve."""
        skills = self.source(count)
        if not (skills.root.parent / f"{skills.root.name}.git").exists():
            trial, git_dir = self.trial(), f"--git-dir={skills.root}.git"
            trial.run("git", "init", "--quiet", "--bare", f"{skills.root}.git")
            for command in (["add", "--all"], ["commit", "--quiet", "--message", "Skills"]):
                trial.run("git", git_dir, "--work-tree=.", *command, cwd=skills.root)
        return f"{skills.root.as_uri()}.git"

    def written(self, write, count):
        """A folder that `write` fills with `count` of something."""
        root = self._scratch / f"{write.__name__}-{count}"
        write(root, count)
        return root

    def _skills(self, home, count, asset):
        if (home, count, asset) not in self._made:
            root = self._scratch / f"generated-{len(self._made)}"
            skills = Skills(root, root / home, generate.write_skills(root / home, count))
            if asset:
                folder = skills.folder / skills.ids[0]
                generate.write_asset(folder / "assets/model.bin", ASSET_MIB)
                with (folder / "SKILL.md").open("a") as stream:
                    stream.write("\nThe weights are in [the model](assets/model.bin).\n")
            self._made[home, count, asset] = skills
        return self._made[home, count, asset]
