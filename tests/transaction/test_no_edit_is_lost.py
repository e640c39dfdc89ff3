"""Random sequences of commands, after each of which every edit is still in a skill, unless a backup was asked for."""

import json
import tempfile
from collections import Counter

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.support.projects import Project
from tests.support.skills import snapshot

NAMES = st.sampled_from(["a", "b"])
IDS = st.sampled_from(["a", "ui/a", "ui/b", "deep/er/c"])
CONFLICT = st.sampled_from(["skip", "markers", "ours", "theirs"])
FILES = st.sampled_from(["SKILL.md", "SKILL.md", "notes.md", ".env"])
PICK = st.integers(0, 3)


class TwoProjects(RuleBasedStateMachine):
    def __init__(self, parent, seen):
        super().__init__()
        folder = tempfile.mkdtemp(dir=parent)
        self.author, self.user = Project(f"{folder}/author"), Project(f"{folder}/user")
        self.seen = seen
        self.edits = []
        self.discarded = set()
        self.releases = 0

    def attempt(self, *arguments, may_discard=False):
        run = self.user.run(*arguments, "--json", code=None)
        assert run.code in (0, 1)
        if may_discard:
            self.discarded |= {edit for edit in self.edits if edit in self.user.backed_up()}
        return json.loads(run.stdout)

    def pick(self, project, number):
        skills = project.ids()
        return skills[number % len(skills)] if skills else None

    def write(self, project, number, file, text):
        """Returns whether there was a skill to write in."""
        if skill_id := self.pick(project, number):
            with open(project.skills / skill_id / file, "a", newline="") as stream:
                stream.write(text)
        return skill_id is not None

    @initialize()
    def share_two_skills(self):
        for name in "ab":
            self.author.add(f"ui/{name}", version=None)
        self.pack()
        self.user.run("install", self.author.root / "all.skill")

    @rule(skill_id=IDS)
    def new(self, skill_id):
        self.attempt("new", skill_id, "-t", "minimal")

    @rule(number=PICK, file=FILES)
    def edit(self, number, file):
        text = f"Edit number {len(self.edits)}.\n"
        self.edits += [text] * self.write(self.user, number, file, text)

    @rule(number=PICK, file=FILES)
    def edit_upstream(self, number, file):
        self.releases += 1
        self.write(self.author, number, file, f"Release {self.releases}.\n")
        self.pack()

    @rule(name=NAMES, category=st.sampled_from(["ui/", "other/"]))
    def move_upstream(self, name, category):
        self.author.run("mv", name, category, code=None)
        self.pack()

    def pack(self):
        self.author.run("pack", "-o", "all.skill")

    @rule(
        name=NAMES, source=st.sampled_from(["all.skill", "."]), flags=st.sets(st.sampled_from(["--force", "--replace"]))
    )
    def install(self, name, source, flags):
        self.attempt("install", self.author.root / source, "-s", name, *sorted(flags), may_discard=bool(flags))

    @rule(conflict=CONFLICT)
    def update(self, conflict):
        for skill in self.attempt("update", "--conflict", conflict, may_discard=conflict == "theirs")["skills"]:
            self.seen[skill["action"]] += 1
            if skill["action"] == "refused":
                assert skill["error"]["code"] in ("name-taken", "exists", "nested")
            elif skill["action"] == "conflict":
                assert skill["conflicts"]
                assert conflict in ("skip", "markers")
            elif skill["action"] != "unchanged" and not skill["conflicts"]:
                self.require_upstreams_changes(skill)

    def require_upstreams_changes(self, skill):
        """Each file that the update says it changed has upstream's last line."""
        entry = self.user.lock[skill["id"]]
        for path in skill["files"]:
            theirs = self.author.read(f"{entry.get('upstream-id', skill['id'])}/{path}")
            assert theirs.splitlines()[-1] in self.user.read(f"{skill['id']}/{path}")

    @rule(number=PICK, conflict=CONFLICT)
    def edit_on_both_sides_and_update(self, number, conflict):
        self.edit(number, "SKILL.md")
        self.edit_upstream(number, "notes.md")
        self.update(conflict)

    @rule(number=PICK, skill_id=IDS)
    def move(self, number, skill_id):
        self.attempt("mv", self.pick(self.user, number) or "a", skill_id)

    @rule(number=PICK, flags=st.sampled_from([[], ["--force"]]))
    def remove(self, number, flags):
        self.attempt("remove", self.pick(self.user, number) or "a", *flags, may_discard=True)

    @invariant()
    def no_edit_is_lost_without_a_backup(self):
        text = b"".join(content for content, _ in snapshot(self.user.skills).values()).decode()
        assert [edit for edit in self.edits if edit not in text and edit not in self.discarded] == []

    @invariant()
    def the_lock_agrees(self):
        assert "missing" not in self.user.states().values()


@pytest.mark.slow
def test_no_edit_is_lost_without_a_backup(tmp_path):
    seen = Counter()

    run_state_machine_as_test(
        lambda: TwoProjects(tmp_path, seen), settings=settings(max_examples=15, stateful_step_count=20)
    )

    assert seen["merged"] >= 5, "too few updates met an edit for this to prove anything"
