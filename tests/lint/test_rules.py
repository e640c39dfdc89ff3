import os

import pytest

from tests.support.skills import GITHUB_TOKEN, LFS_POINTER, PRIVATE_KEY, SCRIPT, skill_md, write_skill
from tests.support.system import TELLS_CASE_APART

CONFLICT = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> other\n"
HIDDEN = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")

# The rule, its severity and line, the skill's fields and files, and a part of the message or hint.
FAULTS = [
    ("name-mismatch", "error", 2, {}, {"SKILL.md": skill_md("other")}, "the folder is 'x'"),
    ("description-missing", "error", 3, {"description": "''"}, {}, "no description"),
    ("description-too-long", "error", 3, {"description": "Use when " + "ż" * 1016}, {}, "1,025 characters"),
    ("field-invalid", "error", 4, {"front": f"compatibility: {'x' * 501}\n"}, {}, "501"),
    ("yaml-syntax", "error", 4, {"front": "license:\xa0MIT\n"}, {}, "no-break space"),
    ("yaml-syntax", "error", 4, {"front": "license:MIT\n"}, {}, "a space is missing"),
    ("conflict-markers", "error", 7, {"body": "<<<<<<< HEAD\nours\n>>>>>>> other\n"}, {}, "merge conflict"),
    ("field-invalid", "error", 4, {"front": "metadata: text\n", "version": None}, {}, "mapping"),
    ("unknown-key", "warning", 4, {"front": "licence: MIT\n"}, {}, "did you mean license?"),
    ("unknown-key", "warning", 4, {"front": "unallowed-tools: Bash\n"}, {}, "did you mean disallowed-tools?"),
    ("unknown-key", "warning", 4, {"front": "not-user-invocable: true\n"}, {}, "move it under metadata"),
    ("unknown-key", "warning", 4, {"front": "alowed-tools: Bash\n"}, {}, "did you mean allowed-tools?"),
    ("missing-path", "warning", 8, {"body": "```html\n<!-- scripts/a.js -->\n```"}, {}, "scripts/a.js"),
    ("missing-path", "warning", 7, {"body": "<!-- old --> Run `scripts/a.py` <!-- new -->"}, {}, "scripts/a.py"),
    ("secret", "error", 7, {"body": GITHUB_TOKEN[:-8] + "abcd1234"}, {}, "GitHub"),
    ("vendor-key-type", "warning", 4, {"front": "argument-hint: [file]\n"}, {}, "must be text"),
    ("vendor-key-type", "warning", 4, {"front": "user-invocable: 'no'\n"}, {}, "true or false"),
    ("required-skill-missing", "error", 6, {"metadata": "requires-skills: x gone"}, {}, "requires gone"),
    ("nested-skill", "warning", 1, {}, {"inner/SKILL.md": skill_md("inner")}, "inside the skill"),
    ("broken-link", "error", 8, {"body": "\n[a](guide.md)"}, {}, "guide.md doesn't exist"),
    ("broken-link", "error", 9, {"body": "[a][b]\n\n[b]: <no such.md>"}, {}, "no such.md"),
    ("broken-link", "error", 7, {"body": "![a](Logo.png)"}, {"logo.png": "x"}, "letter case"),
    ("broken-link", "warning", 1, {"body": "[a](a.md)"}, {"a.md": "[b](b.md)"}, "b.md"),
    ("missing-path", "warning", 7, {"body": "Run the script at scripts/cleanup.py."}, {}, "scripts/cleanup.py"),
    ("absolute-path", "warning", 7, {"body": "[a](/etc/notes.md)"}, {}, "absolute"),
    ("absolute-path", "warning", 7, {"body": "Run `/Users/ann/x/scripts/a.py`"}, {}, "absolute"),
    ("missing-path", "warning", 9, {"body": "```sh\ncd build\nscripts/a.sh\n```"}, {}, "scripts/a.sh doesn't"),
    ("missing-path", "warning", 7, {"body": "见 references/a.md获取详情"}, {}, "references/a.md doesn't"),
    (
        "broken-link",
        "error",
        16,
        {"body": "<example>\nUser: hi\n```\n[a](a.md)\n\nb\n```\n</example>\n\n[c](c.md)"},
        {},
        "c.md",
    ),
    ("missing-path", "warning", 7, {"body": "`references/Vue.js指南.md`"}, {}, "Vue.js指南.md doesn't"),
    ("backslash-path", "warning", 7, {"body": "`go.bat assets\\gone.json`"}, {}, "write assets/gone.json"),
    ("backslash-path", "warning", 7, {"body": "Run go.bat. Read assets\\a.md"}, {"assets/a.md": "A"}, "assets/a.md"),
    ("backslash-path", "warning", 8, {"body": "Run `go.bat`, then\nscripts\\a.py"}, {}, "write scripts/a.py"),
    ("backslash-path", "warning", 7, {"body": "[a](docs\\a.md)"}, {"docs/a.md": "x"}, "write docs/a.md"),
    ("link-leaves-skill", "warning", 7, {"body": "[a](../other/SKILL.md)"}, {}, "outside the skill"),
    ("unused-resource", "warning", 1, {}, {"scripts/a.sh": SCRIPT + "# usage: a.sh"}, "nothing refers"),
    ("python-syntax", "warning", 2, {"body": "scripts/a.py"}, {"scripts/a.py": "x = 1\nprint 'a'\n"}, "doesn't parse"),
    ("file-not-portable", "error", 1, {}, {"Notes.md": "a", "notes.md": "b"}, "macOS"),
    ("file-not-portable", "error", 1, {}, {"aux.md": "a"}, "Windows"),
    ("file-not-portable", "error", 1, {}, {"a:b.md": "a"}, "Windows"),
    ("lfs-pointer", "error", 1, {}, {"logo.png": LFS_POINTER}, "git lfs pull"),
    ("placeholder", "warning", 8, {"body": "\n- TODO: write this"}, {}, "1 placeholder"),
    ("description-no-trigger", "warning", 3, {"description": "Resizes UI components."}, {}, "Use when"),
    (
        "body-too-long",
        "warning",
        10,
        {"body": "# T\n## A\nx\n## Big\n" + "x" * 20_000},
        {},
        '"Big" (20,007 characters), "A"',
    ),
    ("broken-link", "error", 8, {"body": "<context>\n    Read [it](gone.md).\n</context>\n"}, {}, "gone.md"),
    ("broken-link", "error", 8, {"body": "</context>\n    Read [it](gone.md).\n"}, {}, "gone.md"),
    ("secret", "error", 7, {"body": "glpat-" + "k8Zq3Vt7Xw1Rb5Nm9Ly2_do_not_share"}, {}, "GitLab"),
    ("body-too-long", "warning", 7, {"body": "x\n" * 501}, {}, "501 lines"),
    ("secret", "error", 2, {}, {"notes.txt": f"\ntoken = {GITHUB_TOKEN}"}, "ghp_******** looks like a GitHub token"),
    ("secret", "error", 3_000_001, {}, {"big.txt": "x\n" * 3_000_000 + GITHUB_TOKEN}, "GitHub"),
    ("private-key", "error", 8, {"body": "Key:\n" + PRIVATE_KEY}, {}, "private key"),
    ("hidden-unicode", "error", 7, {"body": "Hi" + HIDDEN}, {}, "'obey'"),
    ("hidden-unicode", "error", 7, {"body": "a\u202eb"}, {}, "U+202E"),
    ("conflict-markers", "error", 7, {"body": CONFLICT}, {}, "merge conflict"),
    ("conflict-markers", "warning", 8, {"body": f"```\n{CONFLICT}```"}, {}, "merge conflict"),
    ("pipe-to-shell", "warning", 7, {"body": "`curl -fsS https://example.com/i | sudo bash`"}, {}, "piped"),
    ("pipe-to-shell", "warning", 7, {"body": 'sh -c "$(wget -O- https://example.com/i)"'}, {}, "piped"),
]
FALSE_ALARMS = [
    ({"body": "<example>\n```js\nlet a\n\nhandlers[name](event)\n```\n</example>\n"}, {}),
    ({"body": "Cite as [Title](URL), [Title](url) or [PR]([link]).\n\nFill in:\n[Severity]: High\n"}, {}),
    ({"body": "glpat-" + "my-personal-access-token or glpat-" + "REPLACE_WITH_REAL_TOKEN."}, {}),
    ({"body": "Run `scripts\\a.bat assets\\c.json`."}, {"scripts/a.bat": "echo", "assets/c.json": "{}"}),
    ({"body": "```bat\ntype assets\\c.json\n```"}, {"assets/c.json": "{}"}),
    ({"body": "Read scripts/../assets/c.json."}, {"assets/c.json": "{}"}),
    ({"body": "Run `scripts\\build.bat release`."}, {"scripts/build.bat": "echo"}),
    ({"front": "disallowed-tools: Bash\nbackground: true\n"}, {}),
    ({"body": "AKIA" + "A1B2C3D4E5F6G7H8 ghp_" + "aBcDeFgHiJkLmNoPqRsTuVwXyZ0123456789"}, {}),
    ({"body": "AIza" + "AAAA_BBBB-CCCC_DDDD-EEEE_FFFF-GGGGG glpat-" + "QQQQ-ZZZZ_KKKK-7777_MMMM"}, {}),
    ({"body": "sk_" + "live_" + "a1b2c3d4e5f6" * 2}, {}),
    ({"body": "Go. <!-- was scripts/old.py -->\n\n<!--\nreferences/a.md\n\n/home/ann/x/scripts/a.py\n-->\n"}, {}),
    ({"body": "Run scripts/main.ts"}, {"scripts/main.ts": "import './alert.js'", "scripts/alert.ts": ""}),
    ({"front": "argument-hint: '[file]'\nuser-invocable: false\n", "metadata": "internal: true"}, {}),
    ({"body": "`[a](gone.md)` and\n\n```md\n[b](references/gone.md)\n```\n\n    [c](gone.md)\n"}, {}),
    ({"body": "- item\n\n  ~~~\n  [b](gone.md)\n  ~~~\n\n<!-- [c](gone.md) -->\n\\[d](gone.md)"}, {}),
    (
        {"body": "[a]({baseDir}/x.md) [b]($HOME/x) [c](https://example.com/scripts/x.py) [d](#top) [e](mailto:a@b.c)"},
        {},
    ),
    (
        {"body": "[a](references/a%20b.md#x) [d](references/)"},
        {"references/a b.md": "[up](references/c.md)", "references/c.md": "c"},
    ),
    (
        {"body": "Run scripts/a.py"},
        {"scripts/a.py": "import helper", "scripts/helper.py": "", "scripts/__init__.py": ""},
    ),
    ({"body": "Run `python -m scripts.helper`"}, {"scripts/helper.py": ""}),
    ({"body": "Edit app/scripts/build.js and scripts/*.py"}, {}),
    ({"body": 'token="abc123def456" https://user:pass@example.com AKIAIOSFODNN7EXAMPLE ghp_' + "x" * 36}, {}),
    ({"body": "-----BEGIN RSA PRIVATE KEY-----\n...\n-----END RSA PRIVATE KEY-----"}, {}),
    ({"body": "👩\u200d💻 ⚠\ufe0f \U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"}, {}),
    ({"body": "Title\n=======\n\nSearch for TODO comments.\n\n```py\n# TODO: example\n```\n`curl x | jq .`"}, {}),
    ({"description": "Erstellt Berichte und prüft die Daten."}, {}),
    ({"description": "调整界面组件的大小。"}, {}),
]


@pytest.mark.parametrize(
    ("rule", "severity", "line", "fields", "files", "said"), FAULTS, ids=[fault[0] for fault in FAULTS]
)
def test_a_fault_gives_one_finding(project, rule, severity, line, fields, files, said):
    if rule == "file-not-portable" and not TELLS_CASE_APART:
        pytest.skip("needs a disk that can hold any name")
    project.add("x", files, **fields)

    [finding] = project.json("check", code=int(severity == "error"))["findings"]

    assert (finding["rule"], finding["severity"], finding["line"]) == (rule, severity, line)
    assert said in f"{finding['message']} {finding['hint']}"


@pytest.mark.parametrize(("fields", "files"), FALSE_ALARMS)
def test_what_only_looks_wrong_gives_none(project, fields, files):
    project.add("x", files, **fields)

    assert project.findings() == []


def test_one_name_in_two_categories_or_folders_names_both(project):
    project.add("a/x")
    write_skill(project.root / ".claude/skills/x", body="Other steps.")

    assert [finding["message"] for finding in project.findings()] == [
        "the name x is also used by .claude/skills/x",
        "the name x is also used by .agent/skills/a/x",
    ]
    assert project.rules("a/x") == ["name-duplicate"]


def test_similar_descriptions_and_a_long_listing_are_found_across_skills(project):
    common = "Use when a layout must adapt to the size of the window on "
    project.add("phones", description=common + "phones.")
    project.add("tablets", description=common + "tablets.")
    for number in range(8):
        project.add(f"s{number}", description=f"Use when {str(number) * 1000}")

    assert project.rules() == ["description-similar", "listing-too-long"]
    assert "description-similar" in project.rules("phones")


@pytest.mark.parametrize(
    ("target", "skill_id", "fields", "files", "said"),
    [
        ("claude-upload", "claude-helper", {}, {}, "'claude' in a name"),
        ("claude-upload", "x", {"description": "Use when <b>."}, {}, "< and >"),
        ("claude-upload", "x", {"front": "model: big\n"}, {}, "the key model"),
        ("claude-upload", "x", {}, {f"d/{n}.txt": "" for n in range(199)}, "200 files"),
        ("openai-upload", "x", {}, {"d/skill.md": ""}, "accepts only one"),
        ("gemini", "a/x", {}, {}, "too many folders deep"),
        ("codex", "x", {"front": "model: big\n"}, {}, "ignores the key"),
        ("claude-code", "x", {"front": f"when_to_use: {'x' * 1536}\n"}, {}, "1,536"),
    ],
)
def test_a_target_adds_its_own_limits(project, target, skill_id, fields, files, said):
    project.add(skill_id, files, **fields)

    assert project.findings() == []
    assert [said in finding["message"] for finding in project.findings("--target", target)] == [True]


@pytest.mark.parametrize("path", ["scripts/run.sh", "scripts/run.py", "references/guide.md", "assets/data.json"])
def test_a_stray_nul_does_not_hide_a_secret(project, path):
    project.add("x", {path: f"# \0\ntoken={GITHUB_TOKEN}\n"})

    found = [each for each in project.findings() if each["rule"] in ("secret", "hidden-unicode")]

    assert [(each["rule"], each["line"]) for each in found] == [("secret", 2)]
    assert "1 secret would be shared" in project.run("pack", "--no-check", code=1).stderr


def test_a_secret_is_never_printed(project):
    project.add("x", body=f"[a](gone.md) {GITHUB_TOKEN}")

    for style in ("text", "json", "github", "sarif"):
        assert GITHUB_TOKEN[4:] not in project.run("check", "--format", style, code=1).text


@pytest.mark.needs_posix
def test_a_fifo_is_never_opened(project):
    os.mkfifo(project.add("x") / "pipe")

    assert "pipe (not a regular file)" in project.run("pack").stdout


@pytest.mark.parametrize(
    ("start", "length"),
    [
        ("AK" + "IA", 16),
        ("glpat" + "-", 20),
        ("AI" + "za", 35),
        ("npm" + "_", 36),
        ("sk_" + "live_", 24),
        ("sk-" + "proj-", 40),
        ("xoxb" + "-1234567891-", 24),
        ("https://hooks.slack.com/" + "services/T12345678/B12345678/", 24),
    ],
)
def test_each_vendors_shape_is_found_after_any_text(project, start, length):
    project.add("x", body=f"Zażółć 🚀 {start}{('Q7ZK3W9BTR' * 4)[:length]}")

    assert project.rules() == ["secret"]


@pytest.mark.parametrize("others", [{}, {".skillignore": "references/\n", "references/other.md": "Other.\n"}])
def test_a_link_to_a_missing_file_is_an_error_even_if_its_folder_is_left_out(project, others):
    (project.add("x", others, body="See [x](references/x.md).\n") / "references").mkdir(exist_ok=True)

    [finding] = project.findings()

    assert (finding["severity"], finding["message"]) == ("error", "references/x.md doesn't exist")
    project.run("pack", code=1)


def test_a_real_openssh_key_is_not_taken_for_a_made_up_one(project, make_key):
    """Its first line has long runs of the letter A."""
    key, _ = make_key()
    project.add("x", body="Sign in with this:\n\n" + key.read_text())

    assert project.rules() == ["private-key"]


def test_a_byte_order_mark_inside_the_frontmatter_is_named_as_the_cause(project):
    project.write({".agent/skills/x/SKILL.md": skill_md("x").replace("\n", "\n\ufeff", 1)})

    assert "the line starts with an invisible byte-order mark" in project.run("check", code=1).text
