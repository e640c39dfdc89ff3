"""`new --from`: a rule, a command or a section becomes a skill."""

import codecs
import re
from itertools import count
from urllib.parse import unquote

import pytest
import yaml

from tests.support import faults
from tests.support.projects import Project

RULE = ".cursor/rules/style.mdc"
TEXT = "# Style\n\nWrite {{ name }} and {% raw %} as they are.\n\n" + "Prefer small functions.\n" * 20
AGENTS_MD = """\
# Project

Start with [testing](#testing) and the [wiki][wiki].

```md
## Deploying
```

## Testing

Run `make test` after [setup](#setup); see [flakes](#flakes), the [guide](docs/guide.md#top) and [CI][ci].

### Flakes

Retry once.

[wiki]: https://example.com/wiki

## Setup

Install it.

## Notes

One.

## Notes

[ci]: docs/guide.md
"""


def convert(project, path, text, *options):
    """The new skill's frontmatter and body, and what was said about it."""
    project.write({path: text})
    run = project.run("new", "team/style", "--from", path, *options)
    _, front, body = re.split(r"(?m)^---\r?\n", project.read("team/style/SKILL.md"), maxsplit=2)
    return yaml.safe_load(front), body, run.stderr


def test_a_cursor_rule_becomes_a_skill_with_its_text_and_no_starter_files(project):
    rule = f"---\ndescription: Style: issue #12. Use when writing code.\nglobs: *.ts\nalwaysApply: false\n---\n{TEXT}"

    front, body, said = convert(project, RULE, rule)

    assert (front["name"], front["description"]) == ("style", "Style: issue #12. Use when writing code.")
    assert (front["paths"], front["metadata"]["version"], body) == (["*.ts"], "1.0", "\n" + TEXT)
    assert [path.name for path in (project.skills / "team/style").iterdir()] == ["SKILL.md"]
    assert (project.root / RULE).read_bytes() == rule.encode()
    assert "only for matching files" in said
    assert "would save at most" in said
    assert project.findings() == []


@pytest.mark.parametrize(
    "globs",
    [
        " **/*.{ts,tsx},docs/*",
        " **/*.{ts,tsx}, docs/*  # both",
        ' "**/*.{ts,tsx}, docs/*"',
        ' "**/*.{ts,tsx}", "docs/*"',
        ' ["**/*.{ts,tsx}", "docs/*"]',
        " [**/*.{ts,tsx}, docs/*]",
        "\n  - '**/*.{ts,tsx}'\n  - docs/*",
        "\n- **/*.{ts,tsx}\n- docs/*",
    ],
)
def test_file_patterns_are_read_however_they_are_written(project, globs):
    front, _, _ = convert(project, RULE, f"---\ndescription:\nglobs:{globs}\n---\n{TEXT}")

    assert front["paths"] == ["**/*.{ts,tsx}", "docs/*"]
    assert front["description"] == "Style. Use when working on **/*.{ts,tsx}, docs/*."


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        (RULE, "globs: *.ts\nalwaysApply: true\n"),
        (".github/instructions/style.instructions.md", "applyTo: '**'\n"),
        (".github/copilot-instructions.md", ""),
        (".claude/rules/style.md", ""),
        (".claude/CLAUDE.md", ""),
    ],
)
def test_text_that_always_applied_saves_context_and_changes_meaning(project, path, keys):
    front, _, said = convert(project, path, f"---\n{keys}---\n{TEXT}", "-d", "Use when coding.", "--move")

    assert front.keys() == {"name", "description", "metadata"}
    assert f"saves {len(TEXT.strip()) - len('styleUse when coding.')} characters" in said
    assert "the original text applied always, but a skill applies only when an agent picks it" in said


@pytest.mark.parametrize(
    ("path", "keys", "added", "saving"),
    [
        (RULE, "description: Use when coding.\n", {}, "only on demand, so the skill saves nothing"),
        (RULE, "globs:\nalwaysApply: false\n", {"disable-model-invocation": True}, "saves nothing"),
        ("web/AGENTS.md", "", {"paths": ["web/**"]}, "nothing in other requests"),
        ("a.instructions.md", 'applyTo: "*.kt,*.kts"\n', {"paths": ["*.kt", "*.kts"]}, "nothing in other requests"),
        ("docs/style.md", "", {}, "there may be nothing to save"),
    ],
)
def test_text_that_was_not_always_loaded_keeps_its_scope_and_claims_no_saving(project, path, keys, added, saving):
    front, _, said = convert(project, path, f"---\n{keys}---\n{TEXT}")

    assert {key: front[key] for key in front.keys() - {"name", "description", "metadata"}} == added
    assert saving in said


def test_all_that_claude_code_fills_in_is_named_and_nothing_else(project):
    text = "Run ${CLAUDE_SKILL_DIR}/a.sh on $10 for $1.50, with x=!`not run`.\n\n```!\ndate\n```\n"

    _, _, said = convert(project, ".claude/commands/fix.md", text)

    assert "still has ${CLAUDE_SKILL_DIR}, $10, ```!, but only Claude Code" in said


def test_a_claude_command_keeps_its_keys_and_arguments(project):
    keys = "allowed-tools: Bash(git add:*), Read\nargument-hint: [issue] [priority]\nmodel: haiku\nmy colour: red\n"
    text = "Fix issue $ARGUMENTS, or $1.\n\nStatus: !`git status`\n"

    front, body, said = convert(project, ".claude/commands/git/fix.md", f"---\n{keys}---\n\n{text}")

    assert (front["allowed-tools"], front["argument-hint"]) == ("Bash(git add:*), Read", "[issue] [priority]")
    assert (front["model"], "my colour" in front, body) == ("haiku", False, "\n" + text)
    assert "left out: my colour: red" in said
    assert "still has $ARGUMENTS, $1, !`git status`, but only Claude Code" in said
    assert "the skill saves nothing" in said
    assert "only taken from the start of the text" in said


def test_a_copilot_prompt_loses_the_keys_that_only_look_alike(project):
    keys = "description: 'Make a form'\nagent: agent\nmodel: GPT-4o\ntools: ['search']\nargument-hint: [name]\n"

    front, _, said = convert(project, ".github/prompts/form.prompt.md", f"---\n{keys}---\nCall it ${{input:name}}.\n")

    assert front.keys() == {"name", "description", "argument-hint", "disable-model-invocation", "metadata"}
    assert (front["description"], front["argument-hint"]) == ("Make a form", "[name]")
    assert "left out: agent: agent; model: GPT-4o; tools: ['search']" in said
    assert "still has ${input:name}" in said


@pytest.mark.parametrize(("mark", "codec"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")])
def test_a_file_from_windows_keeps_its_line_ends_and_the_original_its_encoding(project, mark, codec):
    text = "# Żółw\r\n\r\nFirst.\r\n\r\n## Style\r\n\r\nKeep it.  \r\n"

    _, body, _ = convert(project, "AGENTS.md", mark + text.encode(codec), "--section", "style", "--move")

    assert body == "\r\n## Style\r\n\r\nKeep it.  \r\n"
    assert re.fullmatch(r"---\r\n(.*\r\n)*", project.read("team/style/SKILL.md"))
    assert (project.root / "AGENTS.md").read_bytes() == mark + "# Żółw\r\n\r\nFirst.\r\n".encode(codec)


def test_a_page_that_starts_with_a_rule_has_no_frontmatter(project):
    text = "---\n\nFirst, read this.\n\n---\n\nThen this.\n"

    front, body, _ = convert(project, "CLAUDE.md", text)

    assert (front["description"], body) == ("First, read this. Use when the user asks for that.", "\n" + text)


def test_a_section_moves_out_and_the_links_both_ways_still_work(project):
    project.write({"docs/guide.md": "Guide\n"})

    _, body, said = convert(project, "AGENTS.md", AGENTS_MD, "--section", "## Testing", "--move")

    assert body == (
        "\n## Testing\n\nRun `make test` after [setup](../../../../AGENTS.md#setup); see [flakes](#flakes), "
        "the [guide](../../../../docs/guide.md#top) and [CI][ci].\n\n### Flakes\n\nRetry once.\n\n"
        "[wiki]: https://example.com/wiki\n\n[ci]: ../../../../docs/guide.md\n"
    )
    cut = AGENTS_MD[AGENTS_MD.index("## Testing") : AGENTS_MD.index("[wiki]: ")]
    rest = AGENTS_MD.replace(cut, "").replace("(#testing)", "(.agent/skills/team/style/SKILL.md#testing)")
    assert (project.root / "AGENTS.md").read_bytes().decode() == rest
    assert AGENTS_MD in project.backed_up()
    assert "links to docs/guide.md, AGENTS.md were repaired" in said


REPEATED = (
    "See [building](#example), [testing](#example-1) and [shipping](AGENTS.md#example-2).\n\n"
    "## Build\n\n### Example\n\nmake\n\n"
    "## Test\n\nAs in [building](#example), [testing](AGENTS.md#example-1) and [shipping](#example-2).\n\n"
    "### Example\n\nmake test\n\n"
    "## Ship\n\n### Example\n\nmake ship\n"
)


def list_targets(text):
    return [target.replace("../", "") for target in re.findall(r"\]\((.+?)\)", text)]


@pytest.mark.needs_git
def test_links_to_repeated_headings_keep_their_targets_when_a_section_moves(project):
    project.write({"README.md": "[Shipping](AGENTS.md#example-2)\n"})

    _, body, said = convert(project, "AGENTS.md", REPEATED, "--section", "Test", "--move")

    assert list_targets(body) == ["AGENTS.md#example", "#example", "AGENTS.md#example-1"]
    rest = (project.root / "AGENTS.md").read_text()
    assert list_targets(rest) == ["#example", ".agent/skills/team/style/SKILL.md#example", "AGENTS.md#example-1"]
    assert "(AGENTS.md#example-2 becomes #example-1), so correct the links in README.md" in said


@pytest.mark.parametrize("fragment", ["Café", "caf%C3%A9"])
def test_every_spelling_of_an_anchor_follows_a_section_that_moves(project, fragment):
    text = f"[Before](#{fragment})\n\n## Test\n\n[Inside](#{fragment})\n\n### Café\n\nOrder one.\n"

    _, body, _ = convert(project, "AGENTS.md", text, "--section", "Test", "--move")

    assert list_targets(body) == [f"#{fragment}"]
    rest = (project.root / "AGENTS.md").read_text(encoding="utf-8")
    assert list_targets(rest) == [f".agent/skills/team/style/SKILL.md#{fragment}"]


def test_links_to_repeated_headings_keep_their_targets_when_a_section_is_copied(project):
    _, body, _ = convert(project, "AGENTS.md", REPEATED, "--section", "Test")

    assert list_targets(body) == ["AGENTS.md#example", "#example", "AGENTS.md#example-2"]


def test_links_and_file_references_are_repaired_or_named(project):
    project.write({"docs/a b.md": "A\n", ".cursor/rules/base.ts": "B\n", "AGENTS.md": "See @.cursor/rules/style.mdc\n"})
    examples = "`[x](y.md)` and `@z.ts` are examples, as are me@example.com and @Composable.\n"
    text = (
        "[1](mdc:docs/a%20b.md) [2](../../docs/a%20b.md) [3](docs/a%20b.md) [4](gone.md) [5](style.mdc#top) @base.ts\n"
    )

    _, body, said = convert(project, RULE, text + examples, "--move")

    links = " ".join(f"[{number}](../../../../docs/a%20b.md)" for number in (1, 2, 3))
    assert body == f"\n{links} [4](../../../../.cursor/rules/gone.md) [5](#top) @.cursor/rules/base.ts\n{examples}"
    assert "don't exist: .cursor/rules/gone.md" in said
    assert "the file that @.cursor/rules/base.ts refers to" in said
    assert not (project.root / RULE).exists()


@pytest.mark.needs_git
def test_pages_that_still_name_a_moved_file_are_pointed_out(project):
    project.write({"CLAUDE.md": "Follow @docs/style.md\n"})

    assert "style.md is still mentioned in CLAUDE.md" in convert(project, "docs/style.md", TEXT, "--move")[2]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--from", "AGENTS.md", "--section", "Tesing"], 1, "did you mean Testing?"),
        (["--from", "AGENTS.md", "--section", "Deploying"], 1, "has no section 'Deploying'"),
        (["--from", "AGENTS.md", "--section", "Notes"], 1, "on lines 23, 27"),
        (["--from", "gone.md"], 1, "doesn't exist"),
        (["--from", "."], 2, "is not a file"),
        (["--from", "empty.mdc"], 1, "has no text"),
        (["--from", "open.mdc"], 1, "never closed"),
        (["--from", "twice.mdc"], 1, "sets globs twice"),
        (["--from", "latin.md"], 1, "latin.md:1: byte 0xe9"),
        (["--from", "long.mdc"], 1, "with -d"),
        (["--from", "../outside.md"], 2, "outside the project"),
        ([], 2, "add --from FILE"),
    ],
)
def test_what_cannot_be_converted_changes_nothing(project, arguments, code, words):
    project.write(
        {
            "AGENTS.md": AGENTS_MD,
            "empty.mdc": "---\nglobs: *.ts\n---\n\n",
            "open.mdc": "---\nglobs: *.ts\nText\n",
            "twice.mdc": "---\nglobs: *.ts\nglobs: *.js\n---\nText\n",
            "latin.md": b"caf\xe9 au lait",
            "long.mdc": f"---\ndescription: {'word ' * 300}\n---\nText\n",
            "../outside.md": TEXT,
        }
    )
    before = project.snapshot()

    assert words in project.run("new", "style", *arguments, "--move", code=code).stderr
    assert project.snapshot() == before


@pytest.mark.needs_symlinks
def test_a_section_moves_out_of_the_file_behind_a_symlink(project):
    project.write({"AGENTS.md": AGENTS_MD})
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    project.run("new", "all", "--from", "CLAUDE.md", "--move", code=2)

    project.run("new", "setup", "--from", "CLAUDE.md", "--section", "Setup", "--move")

    assert project.snapshot()["CLAUDE.md"] == "AGENTS.md"
    assert b"Install it" not in (project.root / "AGENTS.md").read_bytes()


def test_a_dry_run_moves_nothing(project):
    project.write({RULE: TEXT})
    before = project.snapshot()

    assert project.json("new", "style", "--from", RULE, "--move", "--dry-run")["skills"][0]["action"] == "created"
    assert project.snapshot() == before


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_the_template_and_policy_apply_and_an_update_keeps_the_text(project, newline):
    def template(version, more=""):
        front = f"name: {{{{ name }}}}\ndescription: {{{{ description | to_json }}}}\nmetadata:\n  owner: {version}\n"
        page = f"---\n{front}---\n\n## Steps\n\nStep of {version}.\n\n## Support\n\nAsk us.\n{more}"
        project.write({"house/copier.yml": "description: {type: str}\n", "house/SKILL.md.jinja": page})

    template("one")
    project.write({"skillkit.yaml": "policy:\n  sections: [Support]\n  require: [metadata.owner]\n"})
    text = TEXT.replace("\n", newline)
    front, body, _ = convert(project, RULE, f"---\nglobs: *.ts\n---\n{text}", "-t", "./house")
    assert (front["metadata"], project.findings()) == ({"owner": "one"}, [])
    assert body == f"\n{TEXT}\n## Support\n\nAsk us.\n".replace("\n", newline)

    template("two", "\n## Safety\n\nTake care.\n")
    project.run("template", "update")

    updated = project.read("team/style/SKILL.md")
    assert updated.endswith(body + "\n## Safety\n\nTake care.\n".replace("\n", newline))
    assert ("owner: two" in updated, '"*.ts"' in updated) == (True, True)


@pytest.mark.needs_fork
def test_a_crash_never_loses_the_text_or_leaves_it_in_both_places(tmp_path):
    for step in count(0, 5):
        project = Project(tmp_path / f"project-{step}")
        project.write({RULE: TEXT})
        code = faults.run_with_fault(project, ["new", "style", "--from", RULE, "--move"], step, faults.die)

        assert (project.ids(), (project.root / RULE).exists()) in (([], True), (["style"], False))
        if code == faults.NOT_REACHED:
            break
    assert step > 10


@pytest.mark.parametrize("written", ["my%20style%20guide.md", "r%C3%A8gles.md"])
def test_a_link_with_several_escapes_is_repaired_and_one_with_a_variable_is_not(project, written):
    project.write({unquote(written): "Text.\n"})

    _, body, _ = convert(project, "AGENTS.md", f"See [this]({written}) and [that](%CD%/notes.md).\n")

    repaired, variable = re.findall(r"\]\((.+?)\)", body)
    assert (project.skills / "team/style" / unquote(repaired)).read_text() == "Text.\n"
    assert variable == "%CD%/notes.md"


@pytest.mark.needs_git
def test_pages_that_link_into_a_moved_section_are_pointed_out(project):
    project.write({"README.md": "[Flakes](AGENTS.md#flakes)\n", "docs/setup.md": "[Setup](../AGENTS.md#setup)\n"})
    project.write({"docs/tools.md": "[Tools](../AGENTS.md#testing-tools)\n"})

    _, _, said = convert(project, "AGENTS.md", AGENTS_MD, "--section", "Testing", "--move")

    assert "links to that section of AGENTS.md are still in README.md\n" in said


@pytest.mark.needs_symlinks
def test_a_symlink_to_a_moved_file_is_pointed_out(project):
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")

    assert "lead nowhere: CLAUDE.md" in convert(project, "AGENTS.md", TEXT, "--move")[2]


@pytest.mark.needs_git
@pytest.mark.parametrize(("path", "is_private"), [("CLAUDE.local.md", True), ("CLAUDE.md", False)])
def test_text_that_git_ignored_does_not_become_public_unannounced(project, path, is_private):
    project.write({".gitignore": "*.local.md\n"})

    assert (f"git ignores {path}" in convert(project, path, TEXT)[2]) == is_private


@pytest.mark.parametrize(("glob", "is_in_doubt"), [("src/**", True), ("web/src/**", False)])
def test_the_patterns_of_a_rule_in_a_subfolder_are_kept_and_questioned(project, glob, is_in_doubt):
    front, _, said = convert(project, f"web/{RULE}", f"---\nglobs: {glob}\n---\n{TEXT}")

    assert front["paths"] == [glob]
    assert ("put web/ before it" in said) == is_in_doubt


@pytest.mark.parametrize("path", [".windsurf/rules/style.md", "copied/style.md"])
@pytest.mark.parametrize(
    ("trigger", "added", "remark"),
    [
        ("manual", {"disable-model-invocation": True}, "only when called by name"),
        ("always_on", {}, "the original text applied always"),
        ("glob", {"paths": ["*.ts"]}, "only for matching files"),
        ("model_decision", {}, "only on demand"),
    ],
)
def test_a_windsurf_rules_trigger_decides_how_the_skill_is_loaded(project, path, trigger, added, remark):
    front, _, said = convert(project, path, f"---\ntrigger: {trigger}\ndescription: Style.\nglobs: *.ts\n---\n{TEXT}")

    assert {key: front[key] for key in front.keys() - {"name", "description", "metadata"}} == added
    assert remark in said
    assert "left out:" not in said


def test_a_trigger_that_windsurf_does_not_have_is_named(project):
    _, _, said = convert(project, ".windsurf/rules/style.md", f"---\ntrigger: on_save\n---\n{TEXT}")

    assert "left out: trigger: on_save" in said


@pytest.mark.parametrize("start", ["# Widths", "Widths"])
def test_a_comment_at_the_top_is_not_the_subject(project, start):
    project.write({"rule.md": f"<!-- markdownlint-disable MD013 -->\n{start}\n\nMeasure them.\n"})

    project.run("new", "widths", "--from", "rule.md")

    assert 'description: "Widths. Use when' in project.read("widths/SKILL.md")
