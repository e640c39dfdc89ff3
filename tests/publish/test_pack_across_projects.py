def test_skills_packed_from_several_projects_each_meet_their_own_policy(project, author, upstream):
    strict, lenient = author.add("strict"), upstream.skills / "ui-flows/resize"
    author.write({"skillkit.yaml": "policy: {require: [license]}"})

    findings = project.json("pack", lenient, strict, code=1)["findings"]

    assert [(finding["skill"], finding["rule"]) for finding in findings if finding["severity"] == "error"] == [
        ("strict", "policy-require")
    ]
