import ast
import inspect

import pytest

import skillkit


def test_the_main_verbs_work_from_python_and_print_nothing(author, project, capsys):
    folder = skillkit.new_skill("ui/resize", "Resizes. Use when asked.", template="minimal", project=author.root)
    assert {finding.rule for finding in skillkit.check_skills(folder, project=author.root)} == {"placeholder"}
    archive = skillkit.pack_skills("ui", project=author.root)

    [installed] = skillkit.install_skills(archive.path, project=project.root)
    author.append("ui/resize/SKILL.md", "Newer.\n")
    skillkit.pack_skills(output=archive.path, project=author.root)
    [updated] = skillkit.update_skills(project=project.root)

    assert (installed.action, updated.action, updated.error) == ("installed", "updated", None)
    assert skillkit.list_skills(project=project.root) == [
        skillkit.Skill("ui/resize", "resize", "ui", "Resizes. Use when asked.", "1.0", installed.path)
    ]
    assert [change.action for change in skillkit.install_skills(project=project.root)] == ["unchanged"]
    assert capsys.readouterr() == ("", "")


def test_a_failure_carries_its_hint_and_exit_code(project):
    with pytest.raises(skillkit.SkillkitError) as raised:
        skillkit.install_skills("./nowhere", project=project.root)

    assert (raised.value.exit_code, raised.value.code) == (3, "not-found")
    assert raised.value.hint


def test_a_check_that_could_not_apply_the_policy_raises(project):
    project.add("resize")
    project.write({"skillkit.yaml": "policy: {licenses: [MIT]}\n", "skills-lock.json": "{"})

    with pytest.raises(skillkit.SkillkitError, match=r"skills-lock\.json"):
        skillkit.check_skills(project=project.root)


def test_a_new_skill_that_could_not_be_linked_raises(project):
    project.run("link", "-a", "claude-code")
    project.write({".claude/skills/resize/notes.md": "Mine"})

    with pytest.raises(skillkit.SkillkitError, match=r"\.claude/skills/resize"):
        skillkit.new_skill("resize", template="minimal", project=project.root)


def test_every_public_name_resolves_and_is_documented():
    """A dataclass makes up a `__doc__` from its fields, so the docstring is looked for in the source."""
    definitions = [ast.parse(inspect.getsource(getattr(skillkit, name))).body[0] for name in skillkit.__all__]

    assert [definition.name for definition in definitions if ast.get_docstring(definition)] == skillkit.__all__


@pytest.mark.parametrize(("skills", "version"), [(["resize"], None), ([], "^2")])
def test_a_choice_of_skills_or_versions_needs_a_source(project, skills, version):
    with pytest.raises(skillkit.SkillkitError, match="without a `source`"):
        skillkit.install_skills(None, *skills, version=version, project=project.root)
