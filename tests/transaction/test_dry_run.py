"""After any history, a dry run writes nothing, and says what the run then does."""

import json
import random
import shutil

import pytest

from tests.support.skills import write_files

NAMES = ["resize", "review", "own"]


def disturb(rng, project, upstream):
    """Something that happens between two commands."""
    line, name = f"Line {rng.random()}.\n", rng.choice(NAMES)
    skills, released = sorted(project.skills.rglob("SKILL.md")), sorted(upstream.skills.rglob("SKILL.md"))
    copies = sorted(marker.with_name("SKILL.md") for marker in project.root.glob(".*/skills/*/.skillkit-copy.json"))
    files = rng.choice([skills, released, released, copies, None])
    if files is None and not (project.root / ".claude/skills" / name).is_symlink():
        write_files(project.root / ".claude/skills" / name, {"theirs.txt": line})
    elif files:
        file = rng.choice(files)
        file.write_text(file.read_text() + line)
        if files is skills and rng.random() < 0.2:
            shutil.rmtree(file.parent)


def command(rng, upstream):
    name, conflict = rng.choice(NAMES), ["--conflict", rng.choice(["skip", "markers", "ours", "theirs"])]
    return rng.choice(
        [
            ["install", upstream.root, "--all", "-a", rng.choice(["gemini", "claude-code"])],
            ["install", upstream.root, "-s", name, "--force"],
            ["install"],
            ["update", *conflict],
            ["update", *conflict],
            ["remove", name, "--force"],
            ["accept", name],
            ["mv", name, rng.choice(["a/", "b/c/", "/", rng.choice(NAMES)])],
            ["split", name, "--section", "Gotchas"],
            ["link", rng.choice(["--copy", "--no-copy", "--force", "--remove"])],
            ["link", "--take-edits", *conflict],
            ["new", "own", "-t", "minimal"],
            ["template", "update"],
        ]
    )


def prediction(document):
    """Only a dry run has diffs, and only a run knows the names of its backups."""
    skills = [{key: value for key, value in skill.items() if key != "diff"} for skill in document.get("skills", [])]
    return {key: value for key, value in document.items() if key not in ("dry_run", "backups")} | {"skills": skills}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_dry_run_predicts_the_run(project, upstream, seed):
    rng, changes = random.Random(seed), 0
    upstream.add("review")
    project.add("own")
    project.run("install", upstream.root, "--all")
    project.run("link", "-a", "gemini,claude-code", "--copy" if seed % 2 else "--no-copy")
    for _ in range(40):
        disturb(rng, project, upstream)
        arguments, before = [*command(rng, upstream), "--json"], project.snapshot()

        dry = project.run(*arguments, "--dry-run", code=None)
        assert project.snapshot() == before, arguments
        real = project.run(*arguments, code=None)

        assert (dry.code, prediction(json.loads(dry.stdout))) == (real.code, prediction(json.loads(real.stdout)))
        assert real.code in (0, 1), arguments
        assert "changed-meanwhile" not in real.stdout
        changes += project.snapshot() != before
        if project.snapshot() != before and "--remove" not in arguments and has_agents(project):
            left_to_do = project.json("link", "--dry-run", code=None)["links"]
            assert {link["action"] for link in left_to_do} <= {"unchanged", "refused"}, arguments
    assert changes >= 10


def has_agents(project):
    settings = project.root / "skillkit.yaml"
    return settings.exists() and "agents:" in settings.read_text()


def test_a_dry_run_fails_as_the_run_does_where_a_link_cannot_be_made(project, upstream):
    project.write({".claude/skills/resize/notes.txt": "Mine"})

    for flags in (["--dry-run"], []):
        document = project.json("install", upstream.root, "-a", "claude-code", *flags, code=1)
        assert [link["error"]["code"] for link in document["links"]] == ["name-taken"]


def test_a_dry_run_of_a_fix_predicts_it_and_the_copies_follow(project):
    project.write({".agent/skills/x/skill.md": "---\nname: X\ndescription: Use when x matters.\n---\nDo x.\n"})
    project.run("link", "--copy", "-a", "gemini")
    before = project.snapshot()

    project.run("check", "--fix", "--dry-run")
    assert project.snapshot() == before
    project.run("check", "--fix")

    assert "name: x" in project.read("x/SKILL.md")
    assert (project.root / ".agents/skills/x/SKILL.md").read_text() == project.read("x/SKILL.md")
