"""A link that can't be made is refused with a reason that is true."""


def test_a_category_that_skillkit_made_is_in_the_way_of_a_link(upstream, project):
    project.write({"skillkit.yaml": "skills-dir: .claude/skills\nagents: [claude-code]\n"})
    upstream.add("other/ui-flows")
    upstream.commit()

    run = project.run("install", upstream.url, "--all", code=1)

    assert ".claude/skills/ui-flows is taken by something other than skillkit's link or copy" in run.stderr
