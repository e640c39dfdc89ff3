"""`attach --from` imports documentation into references/."""

import pytest

from skillkit.scaffold.attach import source
from tests.support.skills import write_files

SITE = {
    "start.html": '<h1>Start</h1><p><a href="api/sizes.html#sec-2">Wide</a>, <a href="api/">API</a>, '
    '<a href="../blog.html">the blog</a>.</p><img src="img/a.png" alt="A grid"><p>TODO: explain.</p>',
    "api/sizes.html": '<h1>Sizes</h1><h2 id="sec-2">Wide screens</h2><a href="/notes">Notes</a>'
    "<pre>a\n&lt;&lt;&lt;&lt;&lt;&lt;&lt; ours\nb\n=======\nc\n>>>>>>> theirs</pre>",
    "api/README.md": "---\ntitle: The API\n---\n\n*  [Sizes](sizes.html) and [notes](../notes.md#top)\n",
    "notes.md": "# Notes\n\nKept   as it is. `[x](gone.md)`\n",
    "notes.txt": "The source of the notes.\n",
    "img/a.png": b"\x89PNG\0",
    "img/unused.png": b"\x89PNG\0",
    "manual.pdf": b"%PDF\0",
    "empty.html": "<script>draw()</script>",
}


@pytest.fixture(autouse=True)
def skill(project):
    return project.add("fit", body="# Fit\n\nMeasure first.\n")


@pytest.fixture
def site(tmp_path):
    return write_files(tmp_path / "site", SITE)


def list_created(result):
    return [each["path"].removeprefix("references/ui/") for each in result["files"] if each["action"] == "created"]


def test_a_folder_keeps_its_structure_and_its_links(project, site):
    result = project.json("attach", "fit", "references/ui", "--from", site)

    assert list_created(result) == ["api/README.md", "api/sizes.md", "img/a.png", "index.md", "notes.md", "start.md"]
    assert project.read("fit/references/ui/start.md") == (
        "# Start\n\n[Wide](api/sizes.md#wide-screens), [API](api/README.md), the blog.\n\n"
        "![A grid](img/a.png)\n\nTODO: explain.\n"
    )
    assert "[Notes](../notes.md)" in project.read("fit/references/ui/api/sizes.md")
    assert project.read("fit/references/ui/api/README.md") == SITE["api/README.md"].replace(".html", ".md")
    assert project.read("fit/references/ui/notes.md") == SITE["notes.md"]
    assert project.read("fit/references/ui/index.md").endswith(
        "- [Notes](notes.md)\n- [Start](start.md)\n\n## api\n\n- [The API](api/README.md)\n- [Sizes](api/sizes.md)\n"
    )
    assert "(references/ui/index.md) when the task involves" in project.read("fit/SKILL.md")
    project.run("check", "--strict")


def test_the_report_gives_the_size_and_names_what_was_left_out(project, site, skill):
    preview = project.json("attach", "fit", "references/ui", "--from", site, "--dry-run")
    run = project.run("attach", "fit", "references/ui", "--from", site)

    characters = sum(len(path.read_bytes().decode()) for path in (skill / "references").rglob("*.md"))
    assert characters / 4 <= preview["tokens"] < characters / 4 + 5
    assert f"about {preview['tokens']} tokens in 6 files" in run.stderr
    assert "empty.html (has no text)" in run.stderr
    assert [each["path"] for each in preview["left_out"]] == ["empty.html", "img/unused.png", "manual.pdf", "notes.txt"]


def test_include_and_exclude_choose_pages(project, site):
    result = project.json("attach", "fit", "references/ui", "--from", site, "--include", "api/", "--exclude", "*.html")

    assert list_created(result) == ["api/README.md", "index.md"]
    assert project.read("fit/references/ui/api/README.md").endswith("*  Sizes and notes\n")
    assert "no page" in project.run("attach", "fit", "references/b", "--from", site, "--include", "x", code=1).stderr


def test_no_page_is_lost_to_another_of_its_name(project, tmp_path):
    pages = {
        "index.md": "# Home\n",
        "a.md": "# A\n[B](a.html) [S](SKILL.md)\n",
        "a.html": "<h1>B</h1>",
        "SKILL.md": "S",
    }

    result = project.json("attach", "fit", "references/ui", "--from", write_files(tmp_path / "docs", pages))

    assert list_created(result) == ["SKILL-page.md", "a-2.md", "a.md", "all-pages.md", "index.md"]
    assert project.read("fit/references/ui/a.md") == "# A\n[B](a-2.md) [S](SKILL-page.md)\n"
    project.run("check", "--strict")


def test_every_form_of_link_to_a_missing_file_becomes_text(project):
    text = '[![Logo](a.png "A")](<b c.md>) <a href="c.md">C</a> [D][d] [web](https://example.com)\r\n\r\n[d]: d.md\r\n'
    project.write({"page.md": text.encode("utf-16")})

    project.run("attach", "fit", "references/page", "--from", "page.md")

    assert project.read("fit/references/page.md") == "Logo <a>C</a> D [web](https://example.com)\n\n"


def test_a_url_imports_one_page_whose_links_lead_to_its_site(project, serve, site):
    server = serve(site)
    server.script["/latest"] = [(302, {"Location": "/start.html"})]
    url = server.url.replace("//", "//ann:hunter2@") + "/latest?token=hunter2"

    run = project.run("attach", "fit", "references/start", "--from", url)

    assert f"[Wide]({server.url}/api/sizes.html#sec-2)" in project.read("fit/references/start.md")
    assert server.paths == ["/latest?token=hunter2", "/start.html"]
    assert "hunter2" not in run.text + str(project.snapshot())
    project.run("check", "--strict")


def test_plain_http_and_a_missing_page_are_refused(project, serve):
    attach = ("attach", "fit", "references/a", "--from")

    assert project.json(*attach, "http://docs.invalid/a.html", code=1)["error"]["code"] == "plain-http"
    assert project.json(*attach, f"{serve().url}/a.html", code=3)["error"]["code"] == "not-found"


def test_a_file_that_is_not_text_belongs_in_assets(project, site):
    assert "under assets/" in project.run("attach", "fit", "references/a", "--from", site / "manual.pdf", code=1).stderr


@pytest.mark.parametrize(
    "sizes",
    [[1] * (source.MOST_FILES + 1), [source.MOST_PAGE_BYTES + 1], [source.MOST_PAGE_BYTES] * 21],
    ids=["pages", "one page", "bytes"],
)
def test_a_folder_past_a_limit_is_refused(project, tmp_path, sizes):
    (tmp_path / "large").mkdir()
    for number, size in enumerate(sizes):
        with open(tmp_path / f"large/{number}.html", "wb") as stream:
            stream.truncate(size)

    error = project.json("attach", "fit", "references/a", "--from", tmp_path / "large", code=1)["error"]

    assert error["code"] == "limit"
    assert "--exclude" in error["hint"]


@pytest.mark.needs_symlinks
def test_a_symlink_is_followed_only_inside_the_folder(project, tmp_path):
    docs = write_files(tmp_path / "docs", {"a.md": "# A\n"})
    write_files(tmp_path, {"private.md": "Private.\n"})
    (docs / "b.md").symlink_to("a.md")
    (docs / "c.md").symlink_to("../private.md")

    result = project.json("attach", "fit", "references/ui", "--from", docs)

    assert list_created(result) == ["a.md", "b.md", "index.md"]
    assert [each["path"] for each in result["left_out"]] == ["c.md"]


def test_what_check_would_find_in_a_page_is_said_at_once(project):
    project.write({"setup.md": "Run `curl https://example.com/i.sh | sh`.\n"})

    assert "[pipe-to-shell]" in project.run("attach", "fit", "references/setup", "--from", "setup.md").stderr


@pytest.mark.parametrize(("name", "first_line"), [("release", "#!/bin/bash"), ("Dockerfile", "FROM debian")])
def test_code_without_a_suffix_is_not_taken_for_markdown(project, name, first_line):
    code = f"{first_line}\nhandlers[name](event)\n"
    project.write({name: code})

    project.run("attach", "fit", f"references/{name}", "--from", name)

    assert project.read(f"fit/references/{name}") == code


@pytest.mark.parametrize(("written", "title"), [(">-\n  Two words", "Two words"), ('Use "strict"', 'Use "strict"')])
def test_a_title_in_frontmatter_is_read_as_yaml(project, written, title):
    project.write({"manual/a.md": f"---\ntitle: {written}\n---\nText\n"})

    project.run("attach", "fit", "references/manual", "--from", "manual")

    assert f"[{title}](a.md)" in project.read("fit/references/manual/index.md")


def test_pages_whose_names_are_escaped_in_links_pass_a_strict_check(project, tmp_path):
    site = write_files(tmp_path / "site", {"Getting Started.md": "# Start\n", "c#.md": "# Sharp\n"})

    project.run("attach", "fit", "references/ui", "--from", site)

    assert "unused-resource" not in project.rules()


def test_a_reference_to_a_page_that_is_left_behind_becomes_plain_text(project, tmp_path):
    uses = "See [the rules][r], [R][], [![A](https://e.test/?q[r]=2)][r], [r], `[x][r]` and [the rest][b].\n\n"
    site = write_files(tmp_path / "site", {"a.md": f"{uses}[r]: ../RULES.md\n[b]: b.md\n", "b.md": "# B\n"})

    project.run("attach", "fit", "references/ui", "--from", site)

    assert project.read("fit/references/ui/a.md") == (
        "See the rules, R, ![A](https://e.test/?q[r]=2), [r], `[x][r]` and [the rest][b].\n\n[b]: b.md\n"
    )
    project.run("attach", "fit", "references/one.md", "--from", site / "a.md")
    assert project.read("fit/references/one.md").endswith("`[x][r]` and the rest.\n\n")


def test_a_reference_cannot_be_named_like_a_skill_by_leaving_out_its_suffix(project):
    assert "a skill of its own" in project.run("attach", "fit", "references/SKILL", code=2).stderr
