"""`gemini skills install` takes what `pack` writes."""

import pytest

from tests.support.skills import SCRIPT, snapshot


@pytest.mark.parametrize("ids", [["ui-flows/resize"], ["ui-flows/resize", "testing/review"]], ids=["single", "bundle"])
def test_gemini_installs_an_archive(gemini, author, project, ids):
    for skill_id in ids:
        author.add(skill_id, {"scripts/measure.sh": SCRIPT})
    archive = author.root / author.json("pack", *ids)["path"]

    gemini.install(project, archive)

    names = [skill_id.rpartition("/")[2] for skill_id in ids]
    assert gemini.listed(project) == sorted(names)
    for skill_id, name in zip(ids, names, strict=True):
        installed = snapshot(project.root / ".gemini/skills" / name, skip=[".skillkit.json"])
        assert installed == snapshot(author.skills / skill_id)
