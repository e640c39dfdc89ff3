import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillkit.base.tree import File, Tree
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.merge.trees import Base, merge
from tests.support.merging import merge_texts, merged, tree

FRONTMATTER = {
    "neighbours": ("a: 1\nb: 1\n", "a: 2\nb: 1\n", "a: 1\nb: 2\n", "a: 2\nb: 2\n"),
    "both add": ("a: 1\n", "a: 1\nb: 1\n", "a: 1\nc: 1\n", "a: 1\nc: 1\nb: 1\n"),
    "comments and order": ("a: 1\nb: 1\n", "# why\nb: 1\na: 1 # so\n", "a: 1\nb: 2\n", "# why\nb: 2\na: 1 # so\n"),
    "our comment, their value": ("a: 1\n", "a: 1 # so\n", "a: 2\n", "# so\na: 2\n"),
    "nested, reindented": (
        "m:\n  a: 1\n",
        "m:\n    a: 1\n    b: 1\n",
        "m:\n  a: 2\n  c: 1\n",
        "m:\n    a: 2\n    c: 1\n    b: 1\n",
    ),
    "only they reorder": ("a: 1\nb: 1\n", "a: 2\nb: 1\nc: 1\n", "b: 1\na: 1\n", "b: 1\nc: 1\na: 2\n"),
    "only they reindent": (
        "m:\n    a: |\n      x\n    # so\n    b: 1\n",
        "m:\n    a: |\n      x\n    # so\n    b: 2\n",
        "m:\n  a: |\n    x\n  # so\n  b: 1\n",
        "m:\n  a: |\n    x\n  # so\n  b: 2\n",
    ),
    "a line of spaces in a text that they reindent": (
        "m:\n  a: |\n    x\n      \n    y\n",
        "m:\n  a: |\n    x\n      \n    z\n",
        "m:\n    a: |\n      x\n        \n      y\n",
        "m:\n    a: |\n      x\n        \n      z\n",
    ),
    "flow": ("m: {a: 1, b: 1}\n", "m: {a: 2, b: 1}\n", "m: {a: 1, b: 2}\n", "m:\n  a: 2\n  b: 2\n"),
    "both add a mapping": ("a: 1\n", "a: 1\nm:\n  x: 1\n", "a: 1\nm:\n  y: 1\n", "a: 1\nm:\n  y: 1\n  x: 1\n"),
    "same value": ("a: 1\nb: 1\n", "a: 'x'\nb: 1\n", "a: x\nb: 2\n", "a: 'x'\nb: 2\n"),
    "block scalar": ("a: |\n  x\nb: 1\n", "a: |\n  y\nb: 1\n", "a: |\n  x\nb: 2\n", "a: |\n  y\nb: 2\n"),
    "they delete": ("a: 1\nb: 1\n", "a: 2\nb: 1\n", "a: 1\n", "a: 2\n"),
    "alias": (
        "a: &x 1\nm:\n  k: *x\n  p: 1\n  q: 1\n",
        "a: &x 1\nm:\n  k: *x\n  p: 2\n  q: 1\n",
        "a: &x 1\nm:\n  k: *x\n  p: 1\n  q: 2\n",
        "a: &x 1\nm:\n  k: *x\n  p: 2\n  q: 2\n",
    ),
    "a list against a string": ("t:\n  - Read\n", "t:\n  - Read\n  - Bash\n", "t: Read Grep\n", None),
    "items of a list": ("t:\n- a\n- b\n", "t:\n- x\n- b\n", "t:\n- a\n- y\n", "t:\n- x\n- y\n"),
    "an item that would stand twice": ("t:\n- a\n- b\n", "t:\n- x\n- a\n- b\n", "t:\n- a\n- b\n- x\n", None),
    "a comment below a list": ("t:\n- a\n- b\n", "t:\n- a\n- b\n  # c\n", "t:\n- y\n- b\n", "t:\n- y\n- b\n  # c\n"),
    "far lines of one text": ("a: |\n  x\n  y\n  z\n", "a: |\n  1\n  y\n  z\n", "a: |\n  x\n  y\n  3\n", None),
    "each deletes a nested key": ("m:\n  a: 1\n  b: 1\n", "m:\n  b: 1\n", "m:\n  a: 1\n", "m:\n"),
    "an unquoted colon": ("a: x: y\nb: 1\n", "a: x: z\nb: 1\n", "a: x: y\nb: 2\n", "a: x: z\nb: 2\n"),
    "a key that would stand twice": ("a: x: y\nb: 1\n", "k: 1\na: x: y\nb: 1\n", "a: x: y\nb: 1\nk: 2\n", None),
    "a new alias to a changed value": ("a: &x 1\nb: 1\n", "a: &x 1\nb: *x\n", "a: &x 2\nb: 1\n", None),
    "unreadable": ("a: [\nb: 1\nc: 1\n", "a: [[\nb: 1\nc: 1\n", "a: [\nb: 1\nc: 2\n", "a: [[\nb: 1\nc: 2\n"),
    "both change an item": ("t:\n- a\n", "t:\n- x\n", "t:\n- y\n", None),
    "their comment on a mapping": ("m:\n  a: 1\n", "m:\n  a: 2\n", "m: # so\n  a: 1\n", "m: # so\n  a: 2\n"),
    "our comment on a mapping": ("m:\n  a: 1\n", "m: # so\n  a: 1\n", "m:\n  a: 2\n", "m: # so\n  a: 2\n"),
    "our quotes, their value": ("a: x\n", "a: 'x'\n", "a: y\n", "a: y\n"),
    "our nested comment": ("m:\n  a: 1\n", "m:\n  a: 1 # so\n", "m:\n  a: 2\n", "m:\n  # so\n  a: 2\n"),
    "both change": ("a: 1\n", "a: 2\n", "a: 3\n", None),
    "edit against delete": ("a: 1\nb: 1\n", "a: 1\nb: 2\n", "a: 1\n", None),
}
BODIES = {
    "neighbouring steps": ("- 1\n- 2\n", "- one\n- 2\n", "- 1\n- two\n", "- one\n- two\n"),
    "no final newline": ("1\n\n2", "one\n\n2", "1\n\ntwo", "one\n\ntwo"),
    "our line ends": ("- 1\n- 2\n", "- one\r\n- 2\r\n", "- 1\n- two\n", "- one\r\n- two\r\n"),
    "a new section after our text": ("1\n", "1\nmine\n", "1\n\n## New\nx\n", "1\nmine\n\n## New\nx\n"),
    "their line before our section": ("1\n", "1\n\n## Mine\nx\n", "1\n2\n", "1\n2\n\n## Mine\nx\n"),
    "our line stays in its section": (
        "Use a\n",
        "Use a\nMine\n",
        "Use b\n\n## Never\nx\n",
        "Use b\nMine\n\n## Never\nx\n",
    ),
    "a line for a deleted section": ("1\n## A\na\n", "1\n## A\na\nmine\n", "1\n", None),
    "one section in two places": ("1\n## A\n2\n3\n", "1\n## S\nx\n## A\n2\n3\n", "1\n## A\n2\n3\n## S\ny\n", None),
    "both rename a heading": ("## A\n\n1\n\n2\n", "## B\n\n1\n\n2\n", "## B\n\n1\n\ntwo\n", "## B\n\n1\n\ntwo\n"),
    "the same new section": ("1\n", "1\n\n## New\nmine\n", "1\n\n## New\nx\n", None),
    "two additions at one place": ("1\n", "1\nmine\n", "1\ntheirs\n", None),
    "markers as content": tuple(f"<<<<<<< a\n- {a}\n- {b}\n" for a, b in ("12", "x2", "1y", "xy")),
    "binary": ("\0\n1\n2\n", "\0\nx\n2\n", "\0\n1\ny\n", None),
}


@pytest.mark.needs_git
@pytest.mark.parametrize("texts", FRONTMATTER.values(), ids=FRONTMATTER)
def test_frontmatter_merges_by_key(texts):
    base, ours, theirs, expected = (text and f"---\n{text}---\nBody\n" for text in texts)

    assert merged(base, ours, theirs) == expected
    assert merged(base, ours, theirs, "references/a.md") == expected


@pytest.mark.needs_git
def test_a_choice_in_frontmatter_decides_only_that_key():
    template = "---\na: {}\ntools:\n  - Read\n{}b: {}\n---\nBody\n".format
    texts = template(1, "", 1), template(2, "  - Bash\n", 1), template(1, "  - Grep\n", 2)

    assert merged(*texts) is None
    assert merged(*texts, on_conflict=OnConflict.OURS) == template(2, "  - Bash\n", 2)
    assert merged(*texts, on_conflict=OnConflict.THEIRS) == template(2, "  - Grep\n", 2)
    assert merged(*texts, on_conflict=OnConflict.BOTH) == template(2, "  - Bash\n  - Grep\n", 2)


def test_frontmatter_may_be_added_but_not_deleted_under_an_edit():
    assert merged("Old\n", "---\na: 1\n---\nOld\n", "New\n") == "---\na: 1\n---\nNew\n"
    assert merged("---\na: 1\n---\nOld\n", "---\na: 2\n---\nOld\n", "Old\n") is None


def test_markers_never_overwrite_an_earlier_upstream_file():
    ours = tree({"a": "\0mine", "a.upstream": "notes"})

    result = merge(Base.from_tree(tree({"a": "\0"})), ours, tree({"a": "\0new"}), Choices(OnConflict.MARKERS))

    assert result.tree == tree({"a": "\0mine", "a.upstream": "notes", "a.upstream.upstream": "\0new"})


@pytest.mark.parametrize(("base", "ours", "theirs", "expected"), BODIES.values(), ids=BODIES)
def test_text_merges_by_line_with_git_or_without(base, ours, theirs, expected, monkeypatch):
    assert merged(base, ours, theirs, "a.md") == expected
    monkeypatch.setenv("PATH", "")
    assert merged(base, ours, theirs, "a.md") == expected


@pytest.mark.parametrize("side", [OnConflict.OURS, OnConflict.THEIRS])
def test_taking_a_side_decides_only_the_lines_that_clash(side):
    texts = ("1. a\n2. b\n3. c\n", "1. ours\n2. ours\n3. c\n", "1. a\n2. theirs\n3. theirs\n")
    base, ours, theirs = (tree({"a.md": text}) for text in texts)

    assert merge(Base.from_tree(base), ours, theirs, Choices(side)).tree == tree(
        {"a.md": f"1. ours\n2. {side}\n3. theirs\n"}
    )


def test_our_mode_and_their_content_combine():
    ours = Tree({"a": File.from_bytes(b"1", executable=True)})

    assert merge(Base.from_tree(tree({"a": "1"})), ours, tree({"a": "2"}), Choices()).tree["a"] == File.from_bytes(
        b"2", executable=True
    )


@pytest.mark.parametrize(
    ("on_conflict", "paths"),
    [(OnConflict.OURS, ["a"]), (OnConflict.THEIRS, ["a/b"]), (OnConflict.MARKERS, ["a", "a.upstream/b"])],
)
def test_a_file_against_a_folder_is_a_conflict(on_conflict, paths):
    result = merge(Base.from_tree(Tree()), tree({"a": "1"}), tree({"a/b": "2"}), Choices(on_conflict))

    assert (list(result.tree), len(result.conflicts)) == (paths, 1)


TEXTS = st.text(alphabet="ab#!:- \n\0", max_size=20)
TREES = st.dictionaries(st.sampled_from(["SKILL.md", "a.md", "s/b.sh"]), TEXTS).map(tree)


@given(TREES, TREES, st.sampled_from(OnConflict))
def test_merging_with_an_unchanged_side_gives_the_other_side(base, changed, on_conflict):
    for ours, theirs in ((base, changed), (changed, base), (changed, changed)):
        result = merge(Base.from_tree(base), ours, theirs, Choices(on_conflict))
        assert (result.tree, list(result.conflicts)) == (changed, [])


LINES = ["a: 0", "b: 0", "c: 0", *(f"- {word}" for word in ("red", "green", "blue", "black", "white"))]
REPEATED = "- test"
EDITS = st.lists(
    st.sampled_from(["keep", "keep", "change", "delete", "insert"]), min_size=len(LINES), max_size=len(LINES)
)
# Few of these edits clash, so that most merges are clean and their lines can be counted.
REPEATS = st.lists(st.sampled_from(["keep", "keep", "repeat"]), min_size=len(LINES), max_size=len(LINES))


def edited(edits, side):
    """A SKILL.md, and the lines that are new in it."""
    slots, new = [], []
    for number, (line, edit) in enumerate(zip(LINES, edits, strict=True)):
        bullet = "- " if line.startswith("-") else ""
        fresh = f"{line} {side}" if edit == "change" else f"{bullet}{side}{number}: new"
        if edit in ("change", "insert"):
            new.append(fresh)
        if edit == "repeat":
            slots.append(f"{line}\n{REPEATED}\n" if bullet else f"{line}\n")
            continue
        slots.append({"keep": f"{line}\n", "change": f"{fresh}\n", "delete": "", "insert": f"{line}\n{fresh}\n"}[edit])
    return "---\n" + "".join(slots[:3]) + "---\n" + "".join(slots[3:]), new


@pytest.mark.slow
@settings(max_examples=200)
@given(EDITS, EDITS)
def test_a_merge_never_drops_a_one_sided_change(our_edits, their_edits):
    (base, _), (ours, our_lines), (theirs, their_lines) = (
        edited(["keep"] * 8, ""),
        edited(our_edits, "ours"),
        edited(their_edits, "theirs"),
    )

    result = merge_texts(base, ours, theirs, on_conflict=OnConflict.MARKERS)

    lines = result.tree["SKILL.md"].read().decode().splitlines()
    assert all(lines.count(line) == 1 for line in our_lines + their_lines)
    if not result.conflicts:
        for line, *edits in zip(LINES, our_edits, their_edits, strict=True):
            assert (line in lines) == {"change", "delete"}.isdisjoint(edits)


@settings(max_examples=150)
@given(REPEATS, REPEATS)
def test_a_merge_keeps_every_copy_of_a_line_that_the_sides_add_in_several_places(our_edits, their_edits):
    either = ["repeat" if "repeat" in pair else "keep" for pair in zip(our_edits, their_edits, strict=True)]
    base, ours, theirs, expected = (edited(each, "")[0] for each in (["keep"] * 8, our_edits, their_edits, either))
    is_the_same_addition = ours.count(REPEATED) == theirs.count(REPEATED) == 1

    assert merged(base, ours, theirs) == (ours if is_the_same_addition else expected)


@settings(max_examples=100)
@given(EDITS, st.lists(st.booleans(), min_size=len(LINES), max_size=len(LINES)))
def test_changes_to_different_keys_and_items_merge_without_a_conflict(edits, is_ours):
    edits = ["change" if edit != "keep" else edit for edit in edits]
    our_edits = [edit if mine else "keep" for edit, mine in zip(edits, is_ours, strict=True)]
    their_edits = ["keep" if mine else edit for edit, mine in zip(edits, is_ours, strict=True)]
    base, ours, theirs = (edited(*each)[0] for each in ((["keep"] * 8, ""), (our_edits, "x"), (their_edits, "x")))

    assert merged(base, ours, theirs) == edited(edits, "x")[0]


@pytest.mark.parametrize(
    ("ours", "theirs", "reason"),
    [
        ({"a": "\0mine"}, {"a": "\0new"}, "binary"),
        ({"a": "\0mine"}, {}, "upstream deleted"),
        ({}, {"a": "\0new"}, "you deleted"),
    ],
)
def test_a_conflict_over_a_whole_file_takes_the_chosen_side(ours, theirs, reason):
    for side, expected in ((OnConflict.OURS, ours), (OnConflict.THEIRS, theirs)):
        result = merge(Base.from_tree(tree({"a": "\0"})), tree(ours), tree(theirs), Choices(side))

        (conflict,) = result.conflicts
        assert result.tree == tree(expected)
        assert (conflict.path, conflict.lines, result.merged_files) == ("a", "", [])
        assert reason in conflict.reason


def test_a_key_that_we_changed_and_they_deleted_goes_or_stays_as_chosen():
    base, ours, theirs = (f"---\na: 1\n{line}---\n" for line in ("b: 1\n", "b: 2\n", ""))

    for side, expected in ((OnConflict.OURS, ours), (OnConflict.THEIRS, theirs)):
        assert merged(base, ours, theirs, on_conflict=side) == expected
    for side, expected in ((OnConflict.OURS, theirs), (OnConflict.THEIRS, ours)):
        assert merged(base, theirs, ours, on_conflict=side) == expected


def test_only_files_with_changes_from_both_sides_count_as_merged():
    base = {"a.md": "- a\n- b\n", "b.md": "- a\n", "c.md": "- a\n"}
    ours, theirs = base | {"a.md": "- x\n- b\n", "b.md": "- x\n"}, base | {"a.md": "- a\n- y\n", "c.md": "- y\n"}

    assert merge(Base.from_tree(tree(base)), tree(ours), tree(theirs), Choices()).merged_files == ["a.md"]


def test_their_frontmatter_and_our_body_combine():
    assert merged("---\na: 1\n---\nOld\n", "---\na: 1\n---\nNew\n", "---\na: 2\n---\nOld\n") == "---\na: 2\n---\nNew\n"


@pytest.mark.parametrize("ours", ["Mine\n", ""])
def test_a_file_that_both_added_is_a_conflict_even_when_keeping_both(ours):
    result = merge(Base.from_tree(Tree()), tree({"a.md": ours}), tree({"a.md": "Theirs\n"}), Choices(OnConflict.BOTH))

    (clash,) = result.conflicts[0].clashes
    assert (clash.reason, clash.choice) == ("both sides added it", OnConflict.SKIP)


@pytest.mark.parametrize(
    ("ours", "theirs", "reason"),
    [
        ({"a": "x"}, {"a/b": "y"}, "you have a file there, and upstream has a folder"),
        ({"a/b": "y"}, {"a": "x"}, "you have a folder there, and upstream has a file"),
        ({"a": "x"}, {"a": "y" * (5 * 2**20 + 1)}, "both sides changed it, and it is over 5 MiB"),
    ],
    ids=["our-file", "our-folder", "too-large"],
)
def test_a_conflict_without_lines_says_exactly_what_is_wrong(ours, theirs, reason):
    (conflict,) = merge(Base.from_tree(tree({})), tree(ours), tree(theirs), Choices()).conflicts

    assert conflict.reason == reason


def test_an_item_that_both_added_in_different_places_clashes_only_in_its_key():
    def page(tools, version="1", team="a"):
        return (
            f"---\nversion: {version}\ntools:\n" + "".join(f"  - {tool}\n" for tool in tools) + f"team: {team}\n---\n"
        )

    result = merged(page("abc"), page("xabc", team="b"), page("abcx", version="2"), on_conflict=OnConflict.THEIRS)

    assert result == page("abcx", version="2", team="b")
