def test_a_skill_generated_in_a_nested_project_meets_the_policy_around_it(project):
    project.write({"skillkit.yaml": "policy: {licenses: [Apache-2.0], require: [license]}", "pay/skillkit.yaml": ""})

    project.run("-C", project.root / "pay", "new", "refund", "-y")

    assert project.json("check")["checked"] == 1


def test_standards_given_as_a_template_are_named_as_such(project):
    project.run("template", "new", "house")

    assert "-t team" in project.run("new", "review", "-t", "house", "-y", code=1).stderr
