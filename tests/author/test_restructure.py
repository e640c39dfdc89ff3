import os

import pytest

from tests.support.skills import skill_md, snapshot


@pytest.mark.needs_symlinks
def test_mv_repairs_the_name_and_every_reference(project):
    project.write({"docs/guide.md": "Guide"})
    body = "[o](../../testing/review/SKILL.md#steps) [own](references/a.md) [doc](../../../../docs/guide.md)\n"
    folder = project.add("ui/resize", {"references/a.md": "[up](../SKILL.md)"}, body=body)
    (folder / "shared").symlink_to("../../../../docs")
    example = "`[e](../../ui/resize)`\n"
    others = "[r](../../ui/resize/references/a.md) `../../ui/resize/SKILL.md` .agent/skills/ui/resize/x\n" + example
    project.add("testing/review", metadata="requires-skills: resize-too resize # both", body=others)

    project.run("mv", "resize", "fit")

    assert project.read("fit/SKILL.md") == skill_md("resize", body=body).replace("name: resize", "name: fit").replace(
        "(../../", "(../"
    )
    assert (project.skills / "fit/shared/guide.md").read_text() == "Guide"
    review = project.read("testing/review/SKILL.md")
    assert "requires-skills: resize-too fit # both" in review
    assert review.endswith(
        "[r](../../fit/references/a.md) `../../fit/SKILL.md` .agent/skills/fit/x\n`[e](../../ui/resize)`\n"
    )
    assert not (project.skills / "ui").exists()


def test_mv_names_the_fault_that_keeps_it_from_renaming(project):
    (project.add("x") / "SKILL.md").write_text("# No frontmatter\n")

    assert "frontmatter" in project.run("mv", "x", "y", code=1).stderr


def test_mv_moves_a_category_or_into_one(project):
    project.add("ui/a", body="[b](../deep/b/SKILL.md)")
    project.add("ui/deep/b")

    project.run("mv", "ui", "front/end")
    assert project.ids() == ["front/end/a", "front/end/deep/b"]
    project.run("mv", "b", "front/")
    assert project.ids() == ["front/b", "front/end/a"]
    assert "[b](../../b/SKILL.md)" in project.read("front/end/a/SKILL.md")


@pytest.mark.parametrize("destination", ["other/b", "ui/b/inner", "ui/a/inner", "ui", "Bad Name", "ui/a", "../out"])
def test_mv_refuses_a_place_that_is_not_free(project, destination):
    project.add("ui/a")
    project.add("ui/b")
    before = project.snapshot()

    project.run("mv", "a", destination, code=1)

    assert project.snapshot() == before


def test_a_moved_installed_skill_stays_clean_restorable_and_in_its_place(project, upstream, empty_the_cache):
    project.run("install", upstream.url)
    project.run("mv", "resize", "mine/fit")
    assert project.states() == {"mine/fit": "clean"}
    moved = snapshot(project.skills)

    os.rename(project.skills / "mine", project.root / "away")
    empty_the_cache()
    project.run("install")
    assert snapshot(project.skills) == moved

    upstream.release("ui-flows/resize/SKILL.md", "600dp", "840dp")
    project.run("update")
    assert project.states() == {"mine/fit": "clean"}
    assert "840dp" in project.read("mine/fit/SKILL.md")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_split_moves_a_section_and_repairs_its_links(project, newline):
    body = """
# Resize

See [the panes](#panes) and [the guide][guide].

## Tablets

Run [this](scripts/a.sh), read [that](references/b.md), then go [back](#verify) or [on](#panes) to [the site][site].

### Panes

```
## Not a heading, and [not a link](scripts/a.sh)
```

[guide]: references/b.md

## Verify

[site]: https://example.com
"""
    files = {"scripts/a.sh": "echo", "references/b.md": "[p](../SKILL.md#panes)"}
    project.add("x", files | {"SKILL.md": skill_md("x", body=body).replace("\n", newline)})

    project.run("split", "x", "--section", "## tablets", "--when", "the target is a tablet")

    remainder = """
# Resize

See [the panes](references/tablets.md#panes) and [the guide][guide].

## Tablets

Read [references/tablets.md](references/tablets.md) when the target is a tablet.

[guide]: references/b.md

## Verify

[site]: https://example.com
"""
    reference = project.read("x/references/tablets.md")
    assert project.read("x/SKILL.md") == skill_md("x", body=remainder).replace("\n", newline)
    assert "[this](../scripts/a.sh), read [that](b.md), then go [back](../SKILL.md#verify) or [on](#panes)" in reference
    assert "[not a link](scripts/a.sh)" in reference
    assert reference.endswith("[site]: https://example.com" + newline)
    assert project.read("x/references/b.md") == "[p](tablets.md#panes)"
    assert project.findings() == []


@pytest.mark.parametrize(
    ("heading", "said"), [("Stpes", "did you mean Steps?"), ("Twice", "lines"), ("Steps", "already exists")]
)
def test_split_refuses_what_it_cannot_do_safely(project, heading, said):
    project.add("x", {"references/steps.md": "Mine"}, body="## Steps\na\n## Twice\nb\n## Twice\nc\n")
    before = project.snapshot()

    assert said in project.run("split", "x", "--section", heading, code=1).stderr
    assert project.snapshot() == before


def test_mv_names_a_script_whose_path_it_breaks(project):
    project.add("one", {"scripts/a.sh": "echo"})
    project.add("two", {"scripts/b.sh": "sh ../../one/scripts/a.sh"})

    assert "two/scripts/b.sh mentions a path" in project.run("mv", "one", "c/uno").stderr


@pytest.mark.parametrize(
    ("section", "first", "second"),
    [("Install", "references/install.md#example", "#example"), ("Deploy", "#example", "references/deploy.md#example")],
)
def test_split_tells_repeated_headings_apart(project, section, first, second):
    body = "[1](#example) [2](#example-1)\n## Install\n### Example\ni\n## Deploy\n### Example\nd\n"
    project.add("x", {"notes.md": "[1](SKILL.md#example) [2](SKILL.md#example-1)"}, body=body)

    project.run("split", "x", "--section", section)

    assert f"[1]({first}) [2]({second})" in project.read("x/SKILL.md")
    assert project.read("x/notes.md") == f"[1]({first}) [2]({second})".replace("(#", "(SKILL.md#")


@pytest.mark.parametrize("fragment", ["café", "Café", "caf%C3%A9"])
def test_split_follows_every_spelling_of_an_anchor(project, fragment):
    body = f"[a](#{fragment})\n## Data\n[b](#{fragment})\n### Café\nc\n"
    project.add("x", {"notes.md": f"[c](SKILL.md#{fragment})"}, body=body)

    project.run("split", "x", "--section", "Data")

    assert f"[a](references/data.md#{fragment})" in project.read("x/SKILL.md")
    assert f"[b](#{fragment})" in project.read("x/references/data.md")
    assert project.read("x/notes.md") == f"[c](references/data.md#{fragment})"


def test_split_follows_a_heading_that_holds_a_link(project):
    project.add("x", body="[a](#tables-with-pandas)\n## Data\n### Tables with [pandas](https://example.com)\nt\n")

    project.run("split", "x", "--section", "Data")

    assert "[a](references/data.md#tables-with-pandas)" in project.read("x/SKILL.md")


def test_split_follows_anchors_that_name_skill_md_and_prefers_the_exact_heading(project):
    project.add("x", body="[a](./SKILL.md#sub)\n## C\nc\n## C++\n[b](SKILL.md#sub)\n### Sub\ns\n")

    project.run("split", "x", "--section", "C++")

    assert "[a](references/c.md#sub)" in project.read("x/SKILL.md")
    assert "[b](#sub)" in project.read("x/references/c.md")


@pytest.mark.parametrize(("mark", "target"), [("", "./SKILL.md"), ("", "<SKILL.md"), ("\ufeff", "SKILL.md")])
def test_split_repairs_a_link_in_another_page_however_it_is_written(project, mark, target):
    page = f"{mark}[a]({target}#sub{'>' * target.count('<')}) and [b](SKILL.md#big)\n"
    project.add("x", {"forms.md": page}, body="## Big\nb\n### Sub\ns\n")

    project.run("split", "x", "--section", "Big")

    repaired = page.replace(target.lstrip("<") + "#sub", "references/big.md#sub")
    assert (project.skills / "x/forms.md").read_bytes() == repaired.encode()


def test_split_moves_several_sections_and_keeps_the_links_between_them(project):
    body = "## Steps\n\nMind [flakes](#flakes).\n\n### Detail\n\nFine.\n\n## Gotchas\n\n### Flakes\n\nRetry.\n"
    project.add("x", body=body)
    sections = ["--section", "Steps", "--section", "Gotchas", "--section", "Detail"]
    project.run("split", "x", *sections, "--when", "a", "--when", "b", code=2)

    project.run("split", "x", *sections, "--when", "starting", "--when", "stuck", "--when", "curious")

    assert "(references/steps.md) when starting." in project.read("x/SKILL.md")
    assert "(references/gotchas.md) when stuck." in project.read("x/SKILL.md")
    assert "[flakes](gotchas.md#flakes)" in project.read("x/references/steps.md")
    assert "(detail.md) when curious." in project.read("x/references/steps.md")
    assert project.read("x/references/detail.md") == "### Detail\n\nFine.\n"
    assert project.findings() == []


@pytest.mark.needs_symlinks
def test_mv_says_that_a_category_is_linked_in_from_outside(project, tmp_path):
    project.add("ui/resize")
    (project.skills / "ui").rename(tmp_path / "outside")
    (project.skills / "ui").symlink_to(tmp_path / "outside")

    assert "in a symlinked folder that leads out of the project" in project.run("mv", "resize", "fit", code=1).stderr


@pytest.mark.needs_symlinks
def test_split_names_a_references_folder_that_is_a_symlink(project):
    folder = project.add("x", {"docs/a.md": "A.\n"}, body="# X\n\n## Steps\n\nDo it.\n")
    (folder / "references").symlink_to("docs")

    assert "x/references is a symlink" in project.run("split", "x", "--section", "Steps", code=1).stderr


def test_split_warns_of_syntax_that_works_only_in_skill_md(project):
    project.add("a", body="## State\n\nRead !`git status` for $ARGUMENTS.\n\n## Cut\n\nRun `awk '{print $1}'`.\n")

    said = project.run("split", "a", "--section", "State", "--section", "Cut").stderr

    assert "references/state.md has !`git status`, $ARGUMENTS, which Claude Code fills in only" in said
    assert "cut.md has" not in said
