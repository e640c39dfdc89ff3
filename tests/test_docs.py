"""The manual is true: its examples run, its links resolve, and its reference is the code's own."""

import json
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from skillkit.project.settings import parse_settings
from skillkit.skill.markdown import Markdown, make_anchor
from tests.support import screenshot
from tests.support.manual import DOCS, generated
from tests.support.skills import snapshot, write_files
from tests.support.walkthrough import EXAMPLE, read_blocks, run_page, run_script

README = DOCS.parent / "README.md"
TEMPLATES_GUIDE = DOCS / "guides/templates.md"  # It has a test of its own.


def name_page(page):
    return page.relative_to(DOCS.parent).as_posix()


def read_first_block(page, language):
    return next(text for words, text in read_blocks(page) if words == [language])


@pytest.mark.needs_posix
def test_the_readmes_main_job_brings_the_finished_skill_to_a_second_repository(tmp_path):
    run_page(README, tmp_path)

    [installed] = tmp_path.glob("*/repo-b/.agent/skills/ui-flows/resize-components")
    [original] = tmp_path.glob("*/repo-a/.agent/skills/ui-flows/resize-components")
    assert snapshot(installed) == snapshot(original)
    assert "TODO" not in (installed / "SKILL.md").read_text("utf-8")


@pytest.mark.needs_posix
def test_the_tutorial_ends_with_the_example_skill_in_a_second_repository(tmp_path):
    run_page(DOCS / "tutorial.md", tmp_path)

    [installed] = tmp_path.glob("*/mail-app/.claude/skills/resize-components")
    assert snapshot(installed.resolve(), skip=["SKILL.md"]) == snapshot(EXAMPLE, skip=["SKILL.md"])


@pytest.mark.needs_posix
@pytest.mark.parametrize("page", sorted(set(DOCS.glob("guides/*.md")) - {TEMPLATES_GUIDE}), ids=name_page)
def test_a_guides_commands_run(tmp_path, page):
    assert run_page(page, tmp_path), "a guide needs a `sh` block that does something"


@pytest.mark.needs_posix
def test_the_guide_to_templates_merges_each_release_with_the_teams_edits(tmp_path):
    output = run_page(TEMPLATES_GUIDE, tmp_path)

    assert output.count("behind ui-flows/resize") == 2
    assert output.count("created ui-flows/") == 3
    text = (tmp_path / "shop/.agent/skills/build/gradle/SKILL.md").read_text("utf-8")
    assert ":app:installDebug" in text
    assert "-p com.acme.shop 1" in text
    assert "Use the Pixel emulator." in text


@pytest.mark.needs_posix
@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfalse\necho on\n```",
        "```sh\nfalse && true\necho on\n```",
        "```sh\nfalse &&\ntrue &&\ntrue\necho on\n```",
        "```sh\ntrue  # exits 1\n```",
        "```sh\necho one\n```\n```text output\ntwo\n```",
        "```text from=page.md\n...\n```\n```text from=other.txt\ntwo\n```",
        "<!-- setup\nfalse\n-->",
    ],
)
def test_a_page_that_is_wrong_fails(tmp_path, text):
    write_files(tmp_path, {"page.md": text + "\n", "other.txt": "one\n"})

    with pytest.raises(AssertionError):
        run_page(tmp_path / "page.md", tmp_path / "here")


@pytest.mark.needs_posix
def test_a_page_can_save_a_file_and_expect_a_failure(tmp_path):
    text = "```yaml file=a/b.yaml\nit's: $here\n```\n```sh\ncat a/b.yaml\nfalse  # exits 1\n```\n"
    write_files(tmp_path, {"page.md": text})

    assert run_page(tmp_path / "page.md", tmp_path / "here") == "it's: $here\n"


@pytest.mark.needs_posix
def test_the_python_and_settings_examples_work(tmp_path):
    program = read_first_block(DOCS / "reference/scripting.md", "python")
    settings = parse_settings(read_first_block(DOCS / "reference/settings.md", "yaml").encode())

    output = run_script(f"git init -q repo-a; git init -q repo-b; python - <<'END'\n{program}END", tmp_path)

    assert output == "ui-flows/resize installed None\n"
    assert settings.policy.budget["body-chars"] == 20_000


def test_the_example_skill_passes_a_strict_check(project):
    assert project.findings("--strict", EXAMPLE) == []


def find_fixed_sizes(folder):
    script = EXAMPLE / "scripts/find_fixed_sizes.py"
    return subprocess.run([sys.executable, script, "app"], cwd=folder, capture_output=True, text=True)


def test_the_examples_script_lists_what_assumes_one_size_of_window(tmp_path):
    screen = "Modifier.width(48.dp)\r\nModifier.width(360.dp)\r\nModifier.widthIn(max = 600.dp)\r\nif (isTablet) {}\r\n"
    manifest = 'android:screenOrientation="fullUser"\nandroid:screenOrientation="sensorPortrait"\n'
    sources = {"src/AndroidManifest.xml": manifest, "src/build/Screen.kt": screen}
    write_files(tmp_path / "app", {**sources, "build.gradle.kts": "", "build/Made.kt": screen, ".agent/A.kt": screen})

    findings = json.loads(find_fixed_sizes(tmp_path).stdout)["findings"]

    assert [(each["file"], each["line"]) for each in findings] == [
        ("app/src/AndroidManifest.xml", 2),
        ("app/src/build/Screen.kt", 2),
        ("app/src/build/Screen.kt", 4),
    ]


@pytest.mark.parametrize("files", [{}, {"app/notes.txt": ""}], ids=["no folder", "no source file"])
def test_the_examples_script_fails_if_it_searched_nothing(tmp_path, files):
    write_files(tmp_path, files)

    result = find_fixed_sizes(tmp_path)

    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("error: ")


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in generated().items() if path.read_text("utf-8") != text]

    assert stale == [], "run `python -m tests.support.manual`"


@pytest.mark.needs_posix
def test_the_picture_of_a_terminal_is_current(tmp_path):
    drawn = screenshot.draw(tmp_path)

    assert drawn == screenshot.PICTURE.read_text("utf-8"), "run `python -m tests.support.screenshot`"


def list_link_targets(page):
    """Return where each of a page's links and images leads."""
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    tokens = [token for block in blocks for token in block.children or ()]
    return [token.attrs.get("href") or token.attrs["src"] for token in tokens if token.type in ("link_open", "image")]


def is_broken(page, target):
    """Return whether a link leads to no file, or to no heading in it. Links to the web are not followed."""
    url = urlsplit(target)
    path = page.parent / unquote(url.path) if url.path else page
    if url.scheme or not path.exists():
        return not url.scheme
    sections = Markdown(path.read_text("utf-8")).sections if url.fragment else []
    return bool(url.fragment) and unquote(url.fragment) not in [make_anchor(section.title) for section in sections]


@pytest.mark.parametrize("page", [README, *sorted(DOCS.rglob("*.md"))], ids=name_page)
def test_links_resolve(page):
    assert [target for target in list_link_targets(page) if is_broken(page, target)] == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Top\n\n[a](#top) [b](#gone) [c](page.md#top) ![d](gone.png) [e][f]\n\n[f]: gone.md\n")

    assert [target for target in list_link_targets(page) if is_broken(page, target)] == ["#gone", "gone.png", "gone.md"]
