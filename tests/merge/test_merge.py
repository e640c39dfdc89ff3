import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillkit.base.tree import File, Tree
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.merge.trees import Base, merge


def tree(files):
    return Tree({path: File.of(text.encode(), executable=text.startswith("#!")) for path, text in files.items()})


def merged(base, ours, theirs, path="SKILL.md", on_conflict=OnConflict.SKIP):
    """The merged text, or None on a conflict."""
    result = merge(Base.of(tree({path: base})), tree({path: ours}), tree({path: theirs}), Choices(on_conflict))
    return None if result.conflicts else result.tree[path].read().decode()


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
    "both change": ("a: 1\n", "a: 2\n", "a: 3\n", None),
    "edit against delete": ("a: 1\nb: 1\n", "a: 1\nb: 2\n", "a: 1\n", None),
}
BODIES = {
    "neighbouring steps": ("1\n2\n", "one\n2\n", "1\ntwo\n", "one\ntwo\n"),
    "no final newline": ("1\n\n2", "one\n\n2", "1\n\ntwo", "one\n\ntwo"),
    "our line ends": ("1\n2\n", "one\r\n2\r\n", "1\ntwo\n", "one\r\ntwo\r\n"),
    "a new section after our text": ("1\n", "1\nmine\n", "1\n\n## New\nx\n", "1\nmine\n\n## New\nx\n"),
    "their line before our section": ("1\n", "1\n\n## Mine\nx\n", "1\n2\n", "1\n2\n\n## Mine\nx\n"),
    "our line stays in its section": ("a\n", "a\nmine\n", "b\n\n## Never\nx\n", "b\nmine\n\n## Never\nx\n"),
    "a line for a deleted section": ("1\n## A\na\n", "1\n## A\na\nmine\n", "1\n", None),
    "one section in two places": ("1\n## A\n2\n3\n", "1\n## S\nx\n## A\n2\n3\n", "1\n## A\n2\n3\n## S\ny\n", None),
    "both rename a heading": ("## A\n\n1\n\n2\n", "## B\n\n1\n\n2\n", "## B\n\n1\n\ntwo\n", "## B\n\n1\n\ntwo\n"),
    "the same new section": ("1\n", "1\n\n## New\nmine\n", "1\n\n## New\nx\n", None),
    "two additions at one place": ("1\n", "1\nmine\n", "1\ntheirs\n", None),
    "markers as content": ("<<<<<<< a\n1\n2\n", "<<<<<<< a\nx\n2\n", "<<<<<<< a\n1\ny\n", "<<<<<<< a\nx\ny\n"),
    "binary": ("\0\n1\n2\n", "\0\nx\n2\n", "\0\n1\ny\n", None),
}


@pytest.mark.parametrize("texts", FRONTMATTER.values(), ids=FRONTMATTER)
def test_frontmatter_merges_by_key(texts):
    base, ours, theirs, expected = (text and f"---\n{text}---\nBody\n" for text in texts)

    assert merged(base, ours, theirs) == expected


@pytest.mark.parametrize(("base", "ours", "theirs", "expected"), BODIES.values(), ids=BODIES)
def test_text_merges_by_line_with_git_or_without(base, ours, theirs, expected, monkeypatch):
    assert merged(base, ours, theirs, "a.md") == expected
    monkeypatch.setenv("PATH", "")
    assert merged(base, ours, theirs, "a.md") == expected


@pytest.mark.parametrize("side", [OnConflict.OURS, OnConflict.THEIRS])
def test_taking_a_side_decides_only_the_lines_that_clash(side):
    texts = ("1. a\n2. b\n3. c\n", "1. ours\n2. ours\n3. c\n", "1. a\n2. theirs\n3. theirs\n")
    base, ours, theirs = (tree({"a.md": text}) for text in texts)

    assert merge(Base.of(base), ours, theirs, Choices(side)).tree == tree({"a.md": f"1. ours\n2. {side}\n3. theirs\n"})


def test_our_mode_and_their_content_combine():
    ours = Tree({"a": File.of(b"1", executable=True)})

    assert merge(Base.of(tree({"a": "1"})), ours, tree({"a": "2"}), Choices()).tree["a"] == File.of(
        b"2", executable=True
    )


@pytest.mark.parametrize(
    ("on_conflict", "paths"),
    [(OnConflict.OURS, ["a"]), (OnConflict.THEIRS, ["a/b"]), (OnConflict.MARKERS, ["a", "a.upstream/b"])],
)
def test_a_file_against_a_folder_is_a_conflict(on_conflict, paths):
    result = merge(Base.of(Tree()), tree({"a": "1"}), tree({"a/b": "2"}), Choices(on_conflict))

    assert (list(result.tree), len(result.conflicts)) == (paths, 1)


TEXTS = st.text(alphabet="ab#!:- \n\0", max_size=20)
TREES = st.dictionaries(st.sampled_from(["SKILL.md", "a.md", "s/b.sh"]), TEXTS).map(tree)


@given(TREES, TREES, st.sampled_from(OnConflict))
def test_merging_with_an_unchanged_side_gives_the_other_side(base, changed, on_conflict):
    for ours, theirs in ((base, changed), (changed, base), (changed, changed)):
        result = merge(Base.of(base), ours, theirs, Choices(on_conflict))
        assert (result.tree, list(result.conflicts)) == (changed, [])


LINES = ["a: 0", "b: 0", "c: 0", *(f"line {number}" for number in range(5))]
EDITS = st.lists(
    st.sampled_from(["keep", "keep", "change", "delete", "insert"]), min_size=len(LINES), max_size=len(LINES)
)


def edited(edits, side):
    """A SKILL.md, and the lines that are new in it."""
    slots, new = [], []
    for number, (line, edit) in enumerate(zip(LINES, edits, strict=True)):
        fresh = f"{line} {side}" if edit == "change" else f"{side}{number}: new"
        new += [fresh] * (edit in ("change", "insert"))
        slots.append({"keep": f"{line}\n", "change": f"{fresh}\n", "delete": "", "insert": f"{line}\n{fresh}\n"}[edit])
    return "---\n" + "".join(slots[:3]) + "---\n" + "".join(slots[3:]), new


@settings(max_examples=200)
@given(EDITS, EDITS)
def test_a_merge_never_drops_a_one_sided_change(our_edits, their_edits):
    (base, _), (ours, our_lines), (theirs, their_lines) = (
        edited(["keep"] * 8, ""),
        edited(our_edits, "ours"),
        edited(their_edits, "theirs"),
    )

    result = merge(
        Base.of(tree({"SKILL.md": base})),
        tree({"SKILL.md": ours}),
        tree({"SKILL.md": theirs}),
        Choices(OnConflict.MARKERS),
    )

    lines = result.tree["SKILL.md"].read().decode().splitlines()
    assert all(lines.count(line) == 1 for line in our_lines + their_lines)
    for line, *edits in zip(LINES, our_edits, their_edits, strict=True) if not result.conflicts else ():
        assert (line in lines) == {"change", "delete"}.isdisjoint(edits)
