"""Random histories of a repository, and the promises that `fleet sync` keeps in each.

People leave a numbered mark, in a file and as the commit's subject, so that their work can be found after a rebase.
"""

import json
import random
import re
import shutil
import subprocess
from contextlib import suppress

from tests.support.projects import Project, Upstream, git
from tests.support.skills import snapshot
from tests.support.syncing import actions, declare, entry, retire

BRANCH = "skillkit/sync"
PERSON = "Person"
MARK = r"mark-[0-9]+"
BODY = "\n# Steps\n" + "".join(f"\nStep {number} is plain.\n" for number in range(6))


class GitRefusedError(Exception):
    """A person's step is not possible now, as when there is no branch to merge or a push is rejected."""


class Clone(Project):
    def do(self, *arguments):
        """Run git as a person. skillkit's commits have another committer."""
        command = ["git", "-C", self.root, "-c", f"user.name={PERSON}", *arguments]
        if subprocess.run(command, capture_output=True, check=False).returncode:
            raise GitRefusedError

    def tidy(self):
        if (self.root / ".git/rebase-merge").exists():
            self.do("rebase", "--abort")
        self.do("reset", "--quiet", "--hard")
        self.do("switch", "--quiet", "main")


def tip(folder, branch):
    return git(folder, "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}") or None


def refs(folder):
    return dict(line.split() for line in git(folder, "for-each-ref", "--format=%(refname) %(objectname)").splitlines())


def peoples_commits(folder, *revisions):
    """Each one's subject, by its id."""
    lines = git(folder, "log", f"--committer={PERSON}", "--format=%H %s", *revisions, "--").splitlines()
    return dict(line.split(" ", 1) for line in lines)


def marks_in(folder, commit):
    found = subprocess.run(["git", "-C", folder, "grep", "-hoE", MARK, commit], capture_output=True, check=False)
    return set(found.stdout.decode().split())


class History:
    """An upstream of skills, a bare remote, the user's checkout and a teammate's clone. `story` says what happened."""

    def __init__(self, folder, seed, monkeypatch):
        self.folder, self.random, self.monkeypatch = folder, random.Random(seed), monkeypatch
        self.story, self.clock = [], 0
        self.private_marks, self.once_on_main, self.once_on_remotes_main = set(), set(), set()
        self.fetched, self.pushed, self.squashed = set(), set(), set()
        self.tick()
        self.upstream = Upstream(folder / "upstream")
        self.skills = []
        for _ in range(3):
            self.add_skill()
        self.remote = folder / "remote.git"
        git(folder, "init", "--quiet", "--bare", "--initial-branch=main", "--template=", self.remote)
        git(self.remote, "config", "uploadpack.allowFilter", "true")
        first = Project(folder / "first")
        declare(first, entry(self.upstream))
        first.run("sync")
        first.commit()
        git(first.root, "push", "--quiet", self.remote, "main")
        self.user, self.teammate = self.clone("user"), self.clone("teammate")
        self.desk = Project(folder / "desk")
        self.release()

    def clone(self, name):
        git(self.folder, "clone", "--quiet", "--template=", self.remote.as_uri(), name)
        return Clone(self.folder / name)

    def tick(self):
        """Each commit gets a time of its own, however fast the machine is."""
        self.clock += 1
        for role in ("AUTHOR", "COMMITTER"):
            self.monkeypatch.setenv(f"GIT_{role}_DATE", f"{1_700_000_000 + self.clock} +0000")
        return self.clock

    def chance(self, share):
        return self.random.random() < share

    def step(self):
        self.tick()
        upstreams = {self.release: 7, self.add_skill: 1, self.rename_skill: 2, self.retire_skill: 1}
        peoples = {self.commit_on_main: 6, self.push_main: 2, self.pull_main: 2, self.drop_from_main: 1}
        peoples |= {self.commit_on_branch: 8, self.reword: 2, self.rebase: 3, self.merge_main_in: 2, self.rewind: 2}
        peoples |= {self.push_branch: 2, self.merge: 2, self.squash: 3, self.delete: 2, self.rewind_main: 1}
        weights = {**upstreams, **peoples, self.sync: 22}
        [step] = self.random.choices(list(weights), list(weights.values()))
        self.story.append(step.__name__)
        if step not in peoples:
            step()
            return
        who = self.random.choice([self.user, self.teammate])
        self.tell(f"by {who.root.name}")
        try:
            step(who)
        except GitRefusedError:
            self.tell("(refused)")
        who.tidy()
        self.once_on_main |= peoples_commits(self.user.root, "main").keys()
        self.once_on_remotes_main |= peoples_commits(self.remote, "main").keys()
        # When git prunes a branch, it forgets what was on it.
        if f"refs/remotes/origin/{BRANCH}" in refs(self.user.root):
            self.fetched |= peoples_commits(self.user.root, f"origin/{BRANCH}").keys()
        else:
            self.fetched.clear()

    def tell(self, words):
        self.story[-1] += f" {words}"

    # What upstream does

    def change_a_step(self, file, words):
        file.write_bytes(
            re.sub(f"Step {self.random.randrange(6)} .*", rf"\g<0> {words}", file.read_bytes().decode()).encode()
        )

    def release(self):
        self.change_a_step(self.upstream.skills / self.random.choice(self.skills) / "SKILL.md", f"New {self.clock}.")
        self.upstream.commit()

    def add_skill(self):
        self.skills.append(f"skill-{self.tick()}")
        self.upstream.add(self.skills[-1], body=BODY)
        self.upstream.commit()

    def rename_skill(self):
        old, new = self.skills.pop(self.random.randrange(len(self.skills))), f"skill-{self.clock}"
        self.upstream.run("mv", self.upstream.skills / old, new)
        self.skills.append(new)
        self.upstream.commit()

    def retire_skill(self):
        old = self.skills.pop(self.random.randrange(len(self.skills)))
        self.add_skill()
        retire(self.upstream, old, self.skills[-1])
        self.upstream.commit()

    # What people do

    def commit_a_mark(self, who, *options):
        mark = f"mark-{self.clock}"
        if self.chance(0.1):
            agents = self.random.sample(["claude-code", "gemini"], 1)
            declare(who, entry(self.upstream), agents=agents)
            self.tell(f"{mark} declares {agents}")
        elif self.chance(0.5):
            file = self.random.choice(sorted(who.skills.glob("*/SKILL.md")))
            self.change_a_step(file, mark)
            self.tell(f"{mark} in {file.parent.name}")
        else:
            who.write({f"{mark}.txt": f"{mark}\n"})
            self.tell(mark)
        who.do("add", "--all")
        who.do("commit", "--message", mark, *options)
        return mark

    def commit_on_main(self, who):
        mark = self.commit_a_mark(who)
        self.private_marks.add(mark)
        if who is self.teammate or self.chance(0.5):
            self.push_main(who)

    def pull_main(self, who):
        who.do("pull", self.random.choice(["--rebase", "--no-rebase"]), "--no-edit", "origin", "main")

    def push_main(self, who):
        self.pull_main(who)
        who.do("push", "origin", "main")
        self.tell("pushed")

    def drop_from_main(self, who):
        who.do("reset", "--hard", "origin/main")

    def rewind_main(self, who):
        self.pull_main(who)
        who.do("reset", "--hard", "origin/main^")
        who.do("push", "--force", "origin", "main")

    def switch_to_branch(self, who):
        if who is self.teammate or self.chance(0.5):
            self.tell("fetched")
            who.do("fetch", "--prune" if who is self.teammate or self.chance(0.5) else "--no-prune")
            if who is self.teammate:
                who.do("switch", "--force-create", BRANCH, f"origin/{BRANCH}")
            elif tip(self.remote, BRANCH):
                who.do("switch", BRANCH)
                with suppress(GitRefusedError):
                    who.do("merge", "--ff-only", f"origin/{BRANCH}")
        who.do("switch", BRANCH)

    def share(self, who, *options):
        if who is self.teammate or self.chance(0.4):
            who.do("push", *options, "origin", BRANCH)
            self.tell("pushed")

    def commit_on_branch(self, who):
        self.switch_to_branch(who)
        self.commit_a_mark(who)
        self.share(who)

    def switch_to_own_commit(self, who):
        self.switch_to_branch(who)
        if not git(who.root, "rev-list", "HEAD", "^main", "^origin/main"):
            raise GitRefusedError

    def reword(self, who):
        self.switch_to_own_commit(who)
        who.do("commit", "--amend", "--message", git(who.root, "log", "-1", "--format=%B") + "\n\nReviewed.")
        self.share(who, "--force")

    def rebase(self, who):
        self.switch_to_branch(who)
        onto = self.random.choice(["main", "origin/main"]) if who is self.user else "origin/main"
        self.tell(f"onto {onto}")
        who.do("rebase", onto)
        self.share(who, "--force")

    def merge_main_in(self, who):
        self.switch_to_branch(who)
        main = self.random.choice(["main", "origin/main"]) if who is self.user else "origin/main"
        self.tell(main)
        who.do("merge", "--no-edit", main)
        self.share(who)

    def rewind(self, who):
        self.switch_to_own_commit(who)
        who.do("reset", "--hard", "HEAD^")
        self.share(who, "--force")

    def push_branch(self, who):
        who.do("push", "--force", "origin", BRANCH)

    def merge(self, who, *, squash=False):
        self.switch_to_branch(who)
        who.do("switch", "main")
        self.pull_main(who)
        who.do("merge", "--no-edit", "--squash" if squash else self.random.choice(["--ff", "--no-ff"]), BRANCH)
        if squash:
            who.do("commit", "--message", "Squash")
            self.squashed.update(peoples_commits(who.root, BRANCH).values())
        if who is self.teammate or self.chance(0.7):
            self.push_main(who)
            if self.chance(0.5):
                who.do("push", "origin", f":{BRANCH}")
                self.tell("and deleted")

    def squash(self, who):
        self.merge(who, squash=True)

    def delete(self, who):
        if who is self.user and self.chance(0.5):
            self.tell("locally")
            who.do("branch", "-D", BRANCH)
        else:
            who.do("push", "origin", f":{BRANCH}")

    # The runs, and their promises

    def sync(self):
        is_checkout, push = self.chance(0.7), self.chance(0.6)
        arguments = [self.user.root if is_checkout else self.remote.as_uri(), *(["--push"] if push else [])]
        self.tell(f"{'checkout' if is_checkout else 'url'}{' --push' if push else ''}")
        if self.chance(0.2):
            self.start_some_work()
        before = self.state()

        predicted = self.run(*arguments, "--dry-run")
        assert self.state() == before, "a dry run changed something"
        row = self.run(*arguments)
        self.tell(f"-> {row['action']} {row['error']['message'] if row['error'] else ''} {row['warnings'] or ''}")
        after = self.state()
        assert summary(predicted) == summary(row), "the dry run predicted something else"
        self.require_only_the_branch_changed(before, after, is_checkout, push)
        self.require_no_commit_lost(before, after)
        self.require_nothing_private_pushed(before, after)
        again = self.run(*arguments)
        assert (again["commit"], self.state()) == (row["commit"], after), "a second run changed something"
        self.user.tidy()
        if is_checkout and push and row["pushed"]:
            self.pushed = set(peoples_commits(self.remote, BRANCH))
        if row["code"] == 0:
            self.require_good_merge(row, is_checkout, push)

    def start_some_work(self):
        if self.chance(0.3):
            with suppress(GitRefusedError):
                self.user.do("switch", BRANCH)
                self.tell("(checked out)")
        file = min(self.user.skills.glob("*/SKILL.md"))
        self.change_a_step(file, "Staged.")
        self.user.do("add", "--all")
        self.change_a_step(file, "Not staged.")

    def run(self, *arguments):
        self.tick()
        run = self.desk.run("fleet", "sync", *arguments, "--trust-folder", self.upstream.root, "--json", code=None)
        [row] = json.loads(run.stdout)["projects"]
        assert run.code == (1 if row["error"] else 0), f"the exit code is wrong: {run.text}"
        assert "git failed" not in run.text, f"git failed: {run.text}"
        return row | {"code": run.code}

    def state(self):
        return {
            "files": snapshot(self.user.root, skip=(".git/objects", ".git/refs", ".git/logs")),
            "refs": refs(self.user.root),
            "remote": refs(self.remote),
            "commits": peoples_commits(self.user.root, "--branches"),
            "pushed": peoples_commits(self.remote, "--branches"),
        }

    def require_only_the_branch_changed(self, before, after, is_checkout, push):
        def changed(key):
            return {name for name, _ in before[key].items() ^ after[key].items()}

        assert not changed("files"), "the checkout's files changed"
        assert all(is_checkout and "/skillkit/" in name for name in changed("refs")), "another ref changed"
        assert changed("remote") <= ({f"refs/heads/{BRANCH}"} if push else set()), "the remote changed"

    def require_no_commit_lost(self, before, after):
        """The branch needn't keep what was taken off the default branch, nor in the checkout what was squashed."""
        assert before["pushed"].keys() - after["pushed"].keys() <= self.once_on_remotes_main, "the remote lost a commit"
        lost = before["commits"].keys() - after["commits"].keys() - after["pushed"].keys()
        subjects = {before["commits"][each] for each in lost - self.once_on_main}
        assert subjects <= self.squashed, "the checkout lost a commit"

    def require_nothing_private_pushed(self, before, after):
        new = after["pushed"].keys() - before["pushed"].keys()
        unpushed = self.private_marks - set(before["pushed"].values())
        assert not unpushed & {after["pushed"][each] for each in new}, "a commit of the default branch was pushed"
        assert not new & (self.fetched | self.pushed), "a commit that was taken off the remote was pushed back"

    def require_good_merge(self, row, is_checkout, push):
        """Merge the result into the default branch that it is for, in a new clone."""
        shutil.rmtree(self.folder / "merged", ignore_errors=True)
        merged = self.clone("merged")
        if is_checkout and not push:
            with suppress(GitRefusedError):
                merged.do("pull", "--ff-only", self.user.root, "main")
        expected = marks_in(merged.root, "HEAD")
        if row["commit"]:
            source = self.user.root if is_checkout else self.remote if row["pushed"] else row["repository"]
            if not is_checkout and not row["pushed"]:
                # The repository in the cache has only the files that the commit needed.
                (merged.root / ".git/objects/info/alternates").write_bytes(f"{source}/objects\n".encode())
            else:
                merged.do("fetch", source, BRANCH)
            if tip(self.remote, BRANCH) and peoples_commits(merged.root, f"HEAD..origin/{BRANCH}"):
                expected |= marks_in(merged.root, f"origin/{BRANCH}")
            try:
                merged.do("merge", "--no-edit", row["commit"])
            except GitRefusedError:
                raise AssertionError("the branch can't be merged") from None
        assert expected <= marks_in(merged.root, "HEAD"), "an edit is missing"
        check = merged.run("sync", "--check", code=None)
        assert check.code == 0, f"the merge isn't in sync: {check.text}"


def summary(row):
    return row["code"], row["action"], row["pushed"], row["warnings"], row["error"], actions(row)
