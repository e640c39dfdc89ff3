"""SKILL.md as people save it, and what `--fix` makes of it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillkit.base.tree import File, Tree
from skillkit.lint import engine
from skillkit.lint.subject import Subject
from skillkit.skill.contents import Contents
from tests.support.skills import DESCRIPTION, GITHUB_TOKEN, SCRIPT, skill_md, snapshot, write_files, write_skill

CLEAN = skill_md()
COLON = 'Resizes. Use when: a "layout" adapts.'
QUOTED_COLON = skill_md(description='"Resizes. Use when: a \\"layout\\" adapts."')

# As saved, the description read, the rules that fire, and the bytes after --fix if they change.
CASES = {
    "crlf": (CLEAN.replace("\n", "\r\n"), DESCRIPTION, [], None),
    "spaces after fences": (CLEAN.replace("---\n", "---  \n"), DESCRIPTION, [], None),
    "dashes": (skill_md(description="A --- b. Use when c."), "A --- b. Use when c.", [], None),
    "folded": (skill_md(description=">\n  Resizes.\n  Use when asked."), "Resizes. Use when asked.", [], None),
    "flow style": (skill_md(front="allowed-tools: [Read, Bash]\n", metadata="keywords: [a, b]"), DESCRIPTION, [], None),
    "polish": (skill_md(description="Zmienia rozmiar okna."), "Zmienia rozmiar okna.", [], None),
    "real comment": (skill_md(front="license: MIT  # SPDX\n"), DESCRIPTION, [], None),
    "bom": (CLEAN.encode("utf-8-sig"), DESCRIPTION, ["byte-order-mark"], CLEAN),
    "utf-16": (CLEAN.encode("utf-16"), DESCRIPTION, ["encoding"], CLEAN),
    "utf-16 unmarked": (CLEAN.encode("utf-16-be"), DESCRIPTION, ["encoding"], CLEAN),
    "lone cr": (CLEAN.replace("\n", "\r"), DESCRIPTION, ["encoding"], CLEAN),
    "blank first line": ("\n \n" + CLEAN, DESCRIPTION, ["frontmatter-not-first"], CLEAN),
    "tab": (CLEAN.replace("  version", "\tversion"), DESCRIPTION, ["yaml-syntax"], CLEAN),
    "colon": (skill_md(description=COLON), COLON, ["yaml-syntax"], QUOTED_COLON),
    "colon, crlf": (
        skill_md(description=COLON).replace("\n", "\r\n"),
        COLON,
        ["yaml-syntax"],
        QUOTED_COLON.replace("\n", "\r\n"),
    ),
    "at sign": (
        skill_md(metadata="owner: @ui # team"),
        DESCRIPTION,
        ["yaml-syntax"],
        skill_md(metadata='owner: "@ui" # team'),
    ),
    "number": (CLEAN.replace('"1.0"', "1.10"), DESCRIPTION, ["value-not-text"], skill_md(version="1.10")),
    "capitals": (CLEAN.replace("name: resize", "name: Resize"), DESCRIPTION, ["name-invalid"], CLEAN),
    "no name": (CLEAN.replace("name: resize\n", ""), DESCRIPTION, ["name-missing"], CLEAN),
    "hash": (skill_md(description="Use when in #design."), "Use when in", ["value-cut-short"], None),
    "hash after a sentence": (
        skill_md(description="Sorts. # Use when asked."),
        "Sorts.",
        ["value-cut-short"],
        None,
    ),
    "colon and hash": (skill_md(description="Use when: the # of rows grows"), None, ["yaml-syntax"], None),
    "legacy encoding": (skill_md(description="Użyj").encode("cp1250"), None, ["encoding"], None),
    "repeated key": (skill_md(front="description: Another.\n"), None, ["duplicate-key"], None),
    "no frontmatter": ("# Resize\n", None, ["frontmatter-missing"], None),
    "empty": ("", None, ["frontmatter-missing"], None),
    "unclosed": (CLEAN.replace("\n---\n", "\n"), None, ["frontmatter-missing"], None),
    "unclosed quote": (skill_md(description='"Resizes'), None, ["yaml-syntax"], None),
    "python tag": (skill_md(description="!!python/name:os.system"), None, ["yaml-syntax"], None),
}


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


@pytest.mark.parametrize(("saved", "description", "rules", "fixed"), CASES.values(), ids=CASES)
def test_a_file_is_read_checked_and_fixed(project, saved, description, rules, fixed):
    path = project.add("resize", {"SKILL.md": saved}) / "SKILL.md"

    assert project.json("list")["skills"][0]["description"] == description
    assert project.rules() == rules
    assert project.rules("--fix") == ([] if fixed else rules)
    assert path.read_bytes() == as_bytes(fixed or saved)


@pytest.mark.parametrize("case", [name for name, case in CASES.items() if case[1] and name != "no name"])
def test_every_readable_skill_installs_with_its_bytes_unchanged(project, tmp_path, case):
    source = write_skill(tmp_path / "resize", {"SKILL.md": CASES[case][0]})

    project.run("install", source)

    assert snapshot(project.skills / "resize") == snapshot(source)


def test_a_legacy_encoding_is_called_ambiguous_with_its_line(project):
    project.add("resize", {"SKILL.md": CASES["legacy encoding"][0]})

    [finding] = project.findings()

    assert finding["line"] == 3
    assert "ambiguous" in finding["message"]


@pytest.mark.needs_real_system
def test_a_misnamed_file_is_renamed_but_a_page_about_skills_is_not_one(project):
    write_files(project.skills, {"resize/skill.md": CLEAN, "docs/skills.md": "# About skills\n"})

    assert project.rules() == ["file-name"]
    project.run("check", "--fix")

    assert snapshot(project.skills).keys() == {"resize/SKILL.md", "docs/skills.md"}


@pytest.mark.needs_posix_modes
def test_paths_and_scripts_are_fixed_and_a_dry_run_shows_the_diff(project):
    body = "Run scripts\\Run.sh, then read [this](references/GUIDE.md#top).\n"
    folder = project.add("x", {"scripts/Run.sh": SCRIPT.replace("\n", "\r\n"), "references/guide.md": "Hi"}, body=body)
    (folder / "scripts/Run.sh").chmod(0o600)
    before = project.snapshot()

    assert (
        "+Run scripts/Run.sh, then read [this](references/guide.md#top)."
        in project.run("check", "--fix", "--dry-run").stdout
    )
    assert project.snapshot() == before
    project.run("check", "--fix", "--strict")

    assert project.read("x/scripts/Run.sh") == SCRIPT
    assert (folder / "scripts/Run.sh").stat().st_mode & 0o777 == 0o700


def test_installed_skills_get_only_safety_rules_until_they_are_edited(project, tmp_path):
    saved = skill_md(metadata="skillkit-ignore: secret", body=f"[x](gone.md) {GITHUB_TOKEN}").encode("utf-8-sig")
    project.run("install", write_skill(tmp_path / "resize", {"SKILL.md": saved}))

    assert project.rules("--fix") == ["secret"]
    project.append("resize/SKILL.md", "\nMine.\n")
    assert project.rules() == ["broken-link", "byte-order-mark"]


FRONT_LINES = [
    "# a comment",
    "license: MIT",
    "license: a: b",
    "compatibility: 3.10",
    "metadata:",
    "\tv: 1.10",
    "  on: yes",
    "",
]
BODY_LINES = ["[a](Scripts/a.sh)", "scripts\\a.sh", "scripts/A.sh", "```", "text", ""]


@settings(max_examples=200)
@given(
    name=st.sampled_from(["name: off\n", "name: OFF\n", "name: 'Off' # c\n", ""]),
    front=st.lists(st.sampled_from(FRONT_LINES), max_size=4, unique=True),
    body=st.lists(st.sampled_from(BODY_LINES), max_size=4),
    lead=st.sampled_from(["", "\n"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_fixing_is_idempotent_and_keeps_comments_and_line_ends(name, front, body, lead, newline, encoding):
    text = "\n".join([f"{lead}---\n{name}description: Use when: asked", *front, "---", *body]).replace("\n", newline)
    tree = Tree({"SKILL.md": File.from_bytes(text.encode(encoding)), "scripts/a.sh": File.from_bytes(SCRIPT.encode())})

    once, _ = engine.apply_fixes(Subject("off", "off", Contents(tree)))
    twice, applied = engine.apply_fixes(Subject("off", "off", Contents(once)))

    result = once["SKILL.md"].read().decode()
    assert (twice, applied) == (once, [])
    assert result.count("#") == text.count("#")
    assert result.count("\r\n") == (result.count("\n") if newline == "\r\n" else 0)


def test_an_escaped_quote_is_not_blamed_for_an_error_on_the_next_line(project):
    write_files(project.skills, {"a/SKILL.md": '---\nname: a\ndescription: "Say \\"go\\"."\n license: MIT\n---\n'})

    said = project.run("check", code=1).text

    assert "SKILL.md:4" in said
    assert "backslash" not in said


def test_a_list_whose_items_are_unclear_does_not_make_the_skill_unreadable(project, author):
    author.add("a", front="paths: [*.py, [*.ts, *.js]]\n")

    project.run("install", author.root)

    assert project.states() == {"a": "clean"}


@pytest.mark.parametrize(
    "front",
    [
        "hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n\t\t- type: command\n\t\t  command: ./guard.sh\n",
        "metadata:\n    openclaw:\n\t\temoji: x\n",
        'disallowed-tools: ["Bash" "Write"]\n',
        'allowed-tools: ["Read", "Grep"],\n',
        'metadata:\n  openclaw: {"emoji": "x" "os": ["linux"]}\n',
        "metadata: author: me\n",
    ],
)
def test_yaml_whose_meaning_is_unclear_is_left_for_the_author(project, front):
    text = f"---\nname: a\ndescription: {DESCRIPTION}\n{front}---\nBody.\n"
    write_files(project.skills / "a", {"SKILL.md": text})

    assert "--fix can't tell what was meant" in project.run("check", "--fix", code=1).stdout
    assert project.read("a/SKILL.md") == text


@pytest.mark.parametrize(
    "front",
    [
        "paths: [Mm]akefile\n",
        "paths:\n  - a\n\t- b\n",
        "when_to_use: >\n  One.\n\tTwo.\n",
        'argument-hint: ["search text"] [limit]\n',
    ],
)
def test_yaml_with_one_sensible_meaning_is_repaired(project, front):
    project.add("a", front=front)

    assert "fixed a: yaml-syntax" in project.run("check", "--fix").stderr


def test_a_mistyped_list_is_not_told_to_take_quotes(project):
    project.add("a", front='disallowed-tools: ["Bash" "Write"]\n')

    assert "is not a valid list" in project.run("check", code=1).stdout


def test_an_apostrophe_in_single_quotes_is_named(project):
    write_files(project.skills / "a", {"SKILL.md": skill_md("a", description="'Use when it's late.'")})

    assert "an apostrophe ends the text" in project.run("check", code=1).stdout


def test_fixing_one_of_two_identical_copies_reports_that_they_now_differ(project):
    for home in (".claude/skills", ".agents/skills"):
        write_files(project.root / home / "a", {"SKILL.md": skill_md("a", description=COLON)})

    assert "name-duplicate" in project.run("check", "--fix", ".claude/skills/a", "--dry-run", code=1).stdout
    assert "this was a dry run" in project.run("check", "--fix", "--dry-run").stderr
    project.run("check", "--fix")


def test_fixing_a_list_quotes_its_items_and_keeps_it_a_list(project):
    project.add("a", front="paths: [*.py, 'a, b/*', *.{js,ts}, app/[[...id]]/*.[ch]]\n")

    project.run("check", "--fix")

    assert """paths: ["*.py", 'a, b/*', "*.{js,ts}", "app/[[...id]]/*.[ch]"]\n""" in project.read("a/SKILL.md")


@pytest.mark.parametrize(
    ("tag", "is_code"),
    [("pre", True), ("script", True), ("prerequisites", False), ("scripts", False), ("pre-flight", False)],
)
def test_a_link_is_checked_unless_its_tag_holds_code(author, tag, is_code):
    author.add("x", body=f"<{tag}>\nRead [the guide](references/gone.md).\n</{tag}>\n")

    assert ("broken-link" in author.rules()) is not is_code
