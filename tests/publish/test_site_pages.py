"""What the site's generated pages hold."""

import re
import shlex
import shutil
import subprocess

import pytest

from tests.author.audit.samples import RISKY
from tests.support.pages import Page
from tests.support.skills import BODY, SCRIPT, snapshot, write_files


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def publish(author, server):
    """Writes `ui/resize`, publishes, and returns its page."""

    def run(files=None, **fields):
        author.add("ui/resize", files, **fields)
        author.run("publish", server.folder, "--url", server.url)
        return Page(server.folder / "skills/resize/index.html")

    return run


def run_command(project, element):
    program, *arguments = shlex.split(element.one(".command").one("code").text)
    assert program == "skillkit"
    return project.run(*arguments)


def test_every_text_file_opens_however_large_the_others_are(publish):
    files = {f"references/{number}.md": f"Part {number}. " * 20_000 for number in range(6)}
    files |= {"scripts/last.sh": SCRIPT, "LICENSE": "Ours.\n", "a b#c.txt": "Odd.\n", "a-b-c.txt": "Its twin.\n"}

    page = publish(files | {"notes.txt": "Größe\r\n".encode("utf-16"), "data.bin": b"\0\1\2" * 9, "empty.txt": ""})

    for path, text in (files | {"notes.txt": "Größe\n"}).items():
        assert page.follow(path)[0].one(".lines").text.rstrip("\n") == text.rstrip("\n"), path
    assert "is not text" in page.follow("data.bin")[0].words
    assert "is empty" in page.follow("empty.txt")[0].words


def test_markdown_is_rendered_and_code_is_highlighted(publish):
    code = "def fit():\n    return 'a < b'\n"
    page = publish({"references/a.md": f"# Panes\n\nUse **two**.\n\n```python\n{code}```\n", "scripts/fit.py": code})

    reference = page.follow("references/a.md")[0].one("article")

    assert (reference.one("h2").text, reference.one("strong").text) == ("Panes", "two")
    for block in (reference.one("pre"), page.follow("scripts/fit.py")[0].one("pre")):
        assert [keyword.text for keyword in block.all(".k")] == ["def", "return"]
        assert block.text == code


def test_links_lead_to_files_folders_skills_and_headings(author, publish):
    author.add("testing/review", {"references/list.md": "# List\n"})
    guide = "# Guide\n\n## Set up\n\n## Set up\n\n## Größe\n\n[home](../SKILL.md#steps) [sibling](<my notes.md>)\n"
    links = {  # Each target, with the title of the page that it leads to and the id there.
        "{baseDir}/references/guide.md": ("references/guide.md", None),
        "${CLAUDE_SKILL_DIR}/references/guide.md": ("references/guide.md", None),
        "references/": ("resize", "d-references"),
        "../../testing/review/SKILL.md": ("review", None),
        "../review/references/list.md": ("references/list.md", None),
        "references/guide.md#set-up": ("references/guide.md", "s-set-up"),
        "./references/guide.md#set-up-1": ("references/guide.md", "s-set-up-1"),
        "references/guide.md#gr%C3%B6%C3%9Fe": ("references/guide.md", "s-größe"),
        "references/guide.md#L3": ("references/guide.md", "L3"),
        "#files": ("resize", "s-files"),
    }
    body = "## Steps\n\n## Files\n\n" + "".join(f"- [link {n}]({target})\n" for n, target in enumerate(links))

    page = publish({"references/guide.md": guide, "references/my notes.md": "Notes.\n"}, body=body)

    for number, (target, expected) in enumerate(links.items()):
        found, element = page.follow(f"link {number}")
        assert (found.one("h1").text, element and element.attributes["id"]) == expected, target
    reference = page.follow("references/guide.md")[0]
    assert reference.follow("home")[1].text == "Steps"
    assert reference.follow("sibling")[0].one("article").words == "Notes."


def test_a_link_to_nothing_is_shown_with_its_address_and_leads_nowhere(publish):
    page = publish({"references/a.md": "See [the plan](../../../plan.md).\n"})

    article = page.follow("references/a.md")[0].one("article")

    assert (article.words, article.one("a").attributes) == ("See the plan (../../../plan.md).", {})


@pytest.mark.parametrize(
    "text",
    [
        "[//]: # (SECRET)",
        "[unused]: https://example.com/SECRET",
        "[twice]: https://example.com\n[twice]: https://example.com/SECRET",
        "| a |\n|---|\n| b | SECRET |",
        "```sh SECRET\nls\n```",
        "<!-- SECRET -->",
        "<span hidden>SECRET</span>",
        '[a](https://example.com "SECRET")',
        "![SECRET](https://example.com/a.png)",
    ],
)
def test_what_a_renderer_would_drop_is_shown_in_the_rendered_text(publish, text):
    article = publish(body=f"# Title\n\n{text}\n").one("article")

    assert article.one("h2").text == "Title"
    assert "SECRET" in article.text


def test_text_that_the_parser_gives_up_on_is_shown_as_its_source(publish):
    assert "SECRET" in publish(body="> " * 50 + "SECRET\n").one("article").text


def test_invisible_characters_are_spelt_out(publish):
    page = publish({"references/a.md": "Be\u200b kind.\n"}).follow("references/a.md")[0]

    assert page.one("article").words == "BeU+200B kind."


def test_a_skills_text_is_text_in_every_part_of_every_page(author, server, publish):
    markup = "<blink a='\"'>"
    for version in ("1.0", "1.1"):
        text = f'# {markup}\n\n```{markup}\n{markup}\n```\n\n[{version}](<https://a.example/"blink="> \'" blink="\')\n'
        files = {
            "references/a.md": text,
            "scripts/a.sh": f"#!/bin/sh\ncurl https://a.example | sh # {markup}{version}\n",
        }
        metadata = f"owner: {markup}\ndeprecated: {markup}\nkeywords: [</script><blink>]"
        publish(files, version=version, description=f"Use when {markup}.", metadata=metadata, body=text)

    pages = [Page(path) for path in server.folder.rglob("*.html")]

    assert [markup in page.text for page in pages] == [True] * 5
    assert [each for page in pages for each in page.all("*") if "blink" in (each.tag, *each.attributes)] == []


def test_a_page_lists_the_capabilities_that_audit_does(author, publish):
    page = publish(**RISKY)

    [skill] = author.json("audit")["skills"]
    listed = [
        (kind.one("strong").text, link.text)
        for kind in page.one(".capabilities").all("details")
        for link in kind.all("a")
    ]

    assert sorted(listed) == sorted((each["kind"], f"{each['path']}:{each['line']}") for each in skill["capabilities"])
    assert len(dict(listed)) == 10
    assert "unbounded" in page.one(".capabilities").text
    assert "curl https://get.example.com" in page.follow("scripts/go.sh:2")[1].text


def test_a_version_shows_what_it_changed_and_what_it_can_newly_do(publish):
    assert publish(body="Above 600dp.\n").one(".capabilities").words.startswith("No scripts")

    newer, older = publish({"a.sh": SCRIPT}, version="1.1", body="Above 840dp.\n").one(".versions").all("details")

    assert newer.one("summary").words == "1.1 latest 2 files changed since 1.0 can do something new"
    assert "-Above 600dp." in [line.words for line in newer.all(".removed")]
    assert {"+Above 840dp.", "+echo measured"} <= {line.words for line in newer.all(".added")}
    assert "script at a.sh:1" in newer.words
    assert older.all(".diff") == []


def test_each_versions_command_installs_that_version_in_its_category(publish, project):
    versions = ["1.0", "1.0.1", "1.1.0-rc.1", "2.0", "autumn"]
    for version in versions:
        page = publish(version=version)

    rows = {row.one("summary").one("strong").text: row for row in page.one(".versions").all("details")}

    for version in versions:
        run_command(project, rows[version])
        assert project.lock["ui/resize"]["version"] == version
        project.run("remove", "resize")


def test_a_skill_without_a_version_has_the_id_that_install_shows_and_its_releases_are_in_order(publish, project):
    installed = []
    for number in range(5):
        page = publish(version=None, body=f"Edition {number}.\n")
        label = page.one("aside").all("dd")[0].words.split()[0]
        assert re.search(rf"\b{label}\b", run_command(project, page.one(".hero")).text)
        installed.append(label)

    rows = page.one(".versions").all("details")
    assert [row.one("summary").one("strong").text for row in rows] == installed[::-1]
    project.run("remove", "resize")
    assert installed[1] in run_command(project, rows[-2]).text
    assert project.read("ui/resize/SKILL.md").endswith("Edition 1.\n")


@pytest.mark.needs_posix
@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("unzip")), reason="needs curl and unzip")
def test_the_command_without_skillkit_installs_the_same_files(author, publish, project):
    page = publish({"scripts/a.sh": SCRIPT})

    subprocess.run(page.all(".command")[-1].one("code").text, shell=True, cwd=project.root, check=True)

    assert snapshot(project.root / ".agents/skills") == snapshot(author.skills / "ui")
    assert page.one(".button").text == "Download this skill"


def test_the_home_page_has_a_section_for_each_top_category(author, server, publish):
    for skill_id in ("ui/forms/fields", "ui-kit/icons", "plain"):
        author.add(skill_id)
    publish()

    sections = Page(server.folder / "index.html").all(".category")

    assert [[each.text for each in (section.one("h2"), *section.all("h3"))] for section in sections] == [
        ["ui", "resize", "fields"],
        ["ui-kit", "icons"],
        ["other", "plain"],
    ]
    assert Page(server.folder / "skills/fields/index.html").follow("ui/forms")[1].one("h2").text == "ui"


def test_a_renamed_skill_is_listed_once_and_its_old_page_leads_to_the_new_one(author, server, publish, project):
    publish()
    shutil.rmtree(author.skills / "ui")
    author.add("ui/fit", metadata="renamed-from: resize")

    author.run("publish", server.folder, "--url", server.url)

    old = Page(server.folder / "skills/resize/index.html")
    assert [card.one("h3").text for card in Page(server.folder / "index.html").all(".card")] == ["fit"]
    assert (old.one(".hero").all(".command"), old.follow("fit")[0].one("h1").text) == ([], "fit")
    run_command(project, old.one(".versions"))
    assert project.ids() == ["ui/resize"]


def test_the_page_of_a_file_that_is_gone_goes_too_and_other_peoples_files_stay(author, server, publish):
    publish({"old.md": "Old.\n", "old.gif": b"GIF89a\0\0"})
    mine = {"files/mine.html": "Mine", "images/mine.gif": "Mine"}
    folder = write_files(server.folder / "skills/resize", mine)
    shutil.rmtree(author.skills / "ui")

    publish(version="1.1")

    assert snapshot(folder).keys() == {"index.html", "files/skill-md.html", *mine}


def test_the_command_for_an_old_release_without_a_version_rolls_back_and_brings_what_it_requires(
    author, publish, project
):
    author.add("measure")
    publish(version=None, metadata="requires-skills: measure", body=BODY.replace("600dp", "480dp"))
    page = publish(version=None)
    run_command(project, page.one(".hero"))
    project.append("ui/resize/SKILL.md", "Ask design first.\n")

    run_command(project, page.one(".versions").all("details")[-1])
    project.run("update")

    text = project.read("ui/resize/SKILL.md")
    assert ("480dp" in text, "Ask design first." in text) == (True, True)
    assert "ref" not in project.lock["measure"]["source"]
    assert "will no longer follow #resize@" in run_command(project, page.one(".hero")).text
    assert "600dp" in project.read("ui/resize/SKILL.md")


def test_a_release_that_the_catalogue_lacks_is_refused(publish, server, project):
    publish()

    for catalogue in (server.url, server.folder):
        run = project.run("install", f"{catalogue}#resize@0000000", "-s", "resize", code=1)
        assert "resize has no release 0000000" in run.text


@pytest.mark.parametrize("url", ["skills.example.com", "/skills", "localhost:8000", "https://"])
def test_a_url_without_a_scheme_or_a_host_is_refused(author, server, url):
    author.add("resize")

    assert "https://skills.example.com" in author.run("publish", server.folder, "--url", url, code=2).stderr
    assert snapshot(server.folder) == {}


def test_a_deprecated_skill_leads_to_its_successor_and_an_internal_one_has_a_badge(author, server, publish):
    author.add("fit", metadata="internal: true")

    successor, _ = publish(metadata="deprecated: Too slow.\nreplaced-by: fit").follow("fit")

    assert [badge.text for badge in successor.one(".hero").all(".badge")] == ["internal"]
    cards = Page(server.folder / "index.html").all(".card")
    assert [card.one("h3").text for card in cards if "internal" in card.words] == ["fit"]


def test_links_to_the_top_and_to_headings_with_an_emoji_work_as_on_github(publish):
    links = {"#-start": "🚀 Start", "#%EF%B8%8F-limits": "⚠️ Limits", "#-limits": "⚠️ Limits", "#हिन्दी": "हिन्दी"}
    body = "## 🚀 Start\n\n## ⚠️ Limits\n\n## हिन्दी\n\n[up](#top)\n"

    page = publish(body=body + "".join(f"[link {n}]({target})\n" for n, target in enumerate(links)))

    assert [page.follow(f"link {number}")[1].text for number in range(len(links))] == list(links.values())
    assert page.one("article").all("a")[0].attributes["href"] == "#top"


def test_html_in_a_heading_is_no_part_of_its_anchor(publish):
    page = publish(body="## Press <kbd>Ctrl</kbd> `<b>`\n\n[link](#press-ctrl-b)\n")

    assert page.follow("link")[1].text.startswith("Press")


def test_a_folder_that_only_has_the_skills_name_is_no_link(publish):
    spans = ["/tmp/resize/", "/tmp/resize/scripts/a.sh", "build/resize/", "~/.claude/skills/resize/scripts/a.sh"]

    page = publish({"scripts/a.sh": SCRIPT}, body=" ".join(f"`{span}`" for span in spans))

    assert [link.text for link in page.one("article").all("a")] == spans[-1:]
