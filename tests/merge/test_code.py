import pytest

from skillkit.merge.conflicts import OnConflict
from tests.support.merging import merge_texts, merged

pytestmark = pytest.mark.needs_git

KEEP, TMP = "if keep:\n    log(p)\n", "if tmp:\n    warn(p)\n"
GIT_CONFLICTS = {
    "clean.py": (KEEP + TMP, KEEP + TMP + "    rmtree(p)\n", KEEP),
    "run.sh": ("DIR=out\nrm -r out\n", "OUT=out\nrm -r out\n", "DIR=out\nrm -r $DIR\n"),
    "list.txt": ("- a\n- b\n", "- x\n- b\n", "- a\n- y\n"),
}
LOOP = "for x in y:\n    a()\n    b()\n    c()\n"
BROKEN_LOOP = (LOOP, LOOP + "    break\n", LOOP.replace("for x in y", "if y"))
# git merges each of these without a conflict.
BROKEN = {
    "a.py": (*BROKEN_LOOP, "not valid Python"),
    "tool": (*("#!/usr/bin/env python3\n" + text for text in BROKEN_LOOP), "not valid Python"),
    "a.json": (
        '{\n"a": 1,\n"b": 1\n}\n',
        '{\n"k": 1,\n"a": 1,\n"b": 1\n}\n',
        '{\n"a": 1,\n"b": 1,\n"k": 2\n}\n',
        "k twice",
    ),
    "a.yml": ("- a: !Ref 1\n  b: 1\n", "- a: !Ref 1\n  k: 1\n  b: 1\n", "- a: !Ref 1\n  b: 1\n  k: 2\n", "k twice"),
    "a.yaml": ("a: &x 1\nb: 1\nc: 1\n", "a: &x 1\nb: 1\nc: *x\n", "a: 1\nb: 1\nc: 1\n", "not valid YAML"),
    "deep.yaml": (
        *(
            f"first:\n{keys}next: [&x {{}}, *x]\nlast: {{}}\n"
            for keys in ("  a: 1\n", "  k: 1\n  a: 1\n", "  a: 1\n  k: 2\n")
        ),
        "k twice",
    ),
    "a.toml": ("a = 1\nb = 1\n", "k = 1\na = 1\nb = 1\n", "a = 1\nb = 1\nk = 2\n", "not valid TOML"),
}


@pytest.mark.parametrize("path", GIT_CONFLICTS)
def test_what_git_calls_a_conflict_in_a_script_is_one(path):
    base, ours, theirs = GIT_CONFLICTS[path]

    assert merged(base, ours, theirs, path) is None
    assert merged(base, ours, theirs, path, OnConflict.BOTH) is None
    assert merged(base, ours, theirs, path, OnConflict.OURS) == ours
    assert merged(base, ours, theirs, path, OnConflict.THEIRS) == theirs


@pytest.mark.parametrize("path", BROKEN)
def test_a_clean_merge_that_breaks_a_file_is_a_conflict(path):
    base, ours, theirs, reason = BROKEN[path]

    (conflict,) = merge_texts(base, ours, theirs, path).conflicts

    assert reason in conflict.reason
    assert merged(base, ours, theirs, path, OnConflict.OURS) == ours
    assert merged(base, ours, theirs, path, OnConflict.THEIRS) == theirs


def test_a_broken_merge_shows_only_the_lines_between_the_first_and_last_difference():
    texts = (f"# top\n# more\n{text}# less\n# end\n" for text in BROKEN["a.toml"][:3])

    (conflict,) = merge_texts(*texts, "a.toml").conflicts

    assert conflict.lines == "<<<<<<< yours\nk = 1\na = 1\nb = 1\n=======\na = 1\nb = 1\nk = 2\n>>>>>>> upstream\n"


@pytest.mark.parametrize("flaw", ["{{ jinja: [\n", "k: 1\nk: 2\n"])
def test_a_flaw_that_one_side_has_already_does_not_stop_a_merge(flaw):
    base = "a: 1\nb: 1\nc: 1\n"
    flawed, other = base + flaw, base.replace("a: 1", "a: 2")

    assert merged(base, flawed, other, "a.yaml") == merged(base, other, flawed, "a.yaml") == other + flaw


def test_both_additions_are_kept_only_if_the_file_survives_it():
    assert merged("a: 1\n", "a: 1\nb: 1\n", "a: 1\nc: 1\n", "a.yaml", OnConflict.BOTH) == "a: 1\nb: 1\nc: 1\n"
    texts = "a: 1\n", "a: 1\nb: 1\n", "a: 1\nb: 2\n"
    assert merged(*texts, "a.yaml", OnConflict.BOTH) is None
    assert not merge_texts(*texts, "a.yaml").conflicts[0].clashes[0].allows_both


@pytest.mark.parametrize(("path", "template"), [("a.py", "{}"), ("a.md", "```python\n{}```\n")])
def test_both_additions_are_not_kept_if_ours_would_take_theirs_out_of_its_block(path, template):
    base, in_block, after = map(template.format, (KEEP, KEEP + "    save(p)\n", KEEP + TMP))

    assert merged(base, after, in_block, path, OnConflict.BOTH) is None
    assert merged(base, in_block, after, path, OnConflict.BOTH) == template.format(KEEP + "    save(p)\n" + TMP)


def test_lines_that_look_like_markers_are_content():
    base = "=" * 7 + "\n" + "<" * 71 + " x\na\nb\nc\n"

    assert merged(base, base.replace("a", "1"), base.replace("c", "3"), "a.rst") == base.replace("a", "1").replace(
        "c", "3"
    )


@pytest.mark.parametrize(("path", "template"), [("a.sh", "{}"), ("a.md", "```\n{}```\n")])
def test_without_git_code_is_not_merged_and_the_conflict_says_why(path, template, monkeypatch):
    monkeypatch.setenv("PATH", "")

    (conflict,) = merge_texts(*map(template.format, ("a\nb\nc\n", "x\nb\nc\n", "a\nb\ny\n")), path).conflicts

    assert "needs git" in conflict.reason


def test_keeping_both_does_not_repeat_an_addition_that_upstream_took_in():
    base, theirs = "make\n", "make\n./deploy.sh\necho done\n"

    assert merged(base, base + "./deploy.sh\n", theirs, "run.sh", OnConflict.BOTH) == theirs


def test_keeping_both_keeps_a_line_that_upstream_added_to_another_function():
    base, ours, theirs = "def a():\n    work()\n", "    return True\n", "\n\ndef b():\n    return True\n"

    assert merged(base, base + ours, base + theirs, "a.py", OnConflict.BOTH) == base + ours + theirs
