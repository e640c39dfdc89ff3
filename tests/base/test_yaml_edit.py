import pytest

from skillkit.base.tree import File
from skillkit.base.yaml_edit import append_item, delete_key, set_value
from skillkit.base.yamltree import YamlError
from skillkit.skill.document import parse_document

with_either_line_end = pytest.mark.parametrize("newline", ["\n", "\r\n"])


@with_either_line_end
@pytest.mark.parametrize(
    ("before", "path", "after"),
    [
        ("a: old  # Why.\nb: 2\n", "a", "a: new  # Why.\nb: 2\n"),
        ("a:  # Why.\n", "a", "a: new  # Why.\n"),
        ("a:  # One.\n  - x  # Two.\n  - y  # Three.\n", "a", "# One.\n# Two.\na: new  # Three.\n"),
        ("a: |\n  # A heading\n  text\nb: 2\n", "a", "a: new\nb: 2\n"),
        ('a:\n  - "x # y"\n  - z\n', "a", "a: new\n"),
        ("# Nothing yet.\n", "a.b", "# Nothing yet.\na:\n  b: new\n"),
        ("b: 2\n# The end.", "a", "b: 2\n# The end.\na: new\n"),
        ("  b: 2\n...\n", "a", "  b: 2\n  a: new\n...\n"),
        ("a:\n    c: 3  # Why.\n# Next.\nd: 4\n", "a.b", "a:\n    c: 3  # Why.\n    b: new\n# Next.\nd: 4\n"),
        ("a: {d: 4}\n", "a.b.c", "a: {b: {c: new}, d: 4}\n"),
    ],
)
def test_setting_a_value_changes_nothing_else(before, path, after, newline):
    assert set_value(before.replace("\n", newline), path.split("."), "new") == after.replace("\n", newline)


@with_either_line_end
@pytest.mark.parametrize(
    ("before", "path", "after"),
    [
        ("a: 1\nb: 2\n", "a", "b: 2\n"),
        ("a: 1\n", "b.c", "a: 1\n"),
        ("a:\n  b:\n    - x  # One.\n    - y  # Two.\n  c: 3\n", "a.b", "a:\n  # One.\n  # Two.\n  c: 3\n"),
        ("a:\n  b: |\n    text\nc: 3\n", "a.b", "c: 3\n"),
        ("a: {b: 2, c: 3}\n", "a.b", "a: {c: 3}\n"),
        ("a: {b: 2, c: 3}\n", "a.c", "a: {b: 2}\n"),
        ("# Ours.\na: 1\n", "a", "# Ours.\n"),
    ],
)
def test_deleting_a_key_keeps_its_comments(before, path, after, newline):
    assert delete_key(before.replace("\n", newline), path.split(".")) == after.replace("\n", newline)


@with_either_line_end
@pytest.mark.parametrize(
    ("before", "item", "after"),
    [
        ("b: 2\n", "x", "b: 2\na: [x]\n"),
        ("a: ~\n", {"k": "1", "m": "2"}, "a:\n  - k: 1\n    m: 2\n"),
        ("a: [w]  # Why.\n", "x", "a: [w, x]  # Why.\n"),
        ("a:\n- w  # Why.\n# Next.\nb: 2\n", "x", "a:\n- w  # Why.\n- x\n# Next.\nb: 2\n"),
        ("{a: []}\n", {"k": "1"}, "{a: [{k: 1}]}\n"),
    ],
)
def test_an_appended_item_follows_the_layout_of_its_list(before, item, after, newline):
    assert append_item(before.replace("\n", newline), ["a"], item) == after.replace("\n", newline)


@pytest.mark.parametrize(
    "edit",
    [
        lambda: set_value("a: &both {k: 1}\nb: *both\n", ["a", "k"], "2"),
        lambda: delete_key("a: &both {k: 1, m: 2}\nb: *both\n", ["a", "k"]),
        lambda: append_item("a: &both\n  - 1\nb: *both\n", ["a"], "2"),
        lambda: set_value("a: text\n", ["a", "k"], "2"),
        lambda: append_item("a: text\n", ["a"], "2"),
        lambda: append_item("? b\n<<:\n", ["a"], "2"),
    ],
)
def test_an_edit_that_would_change_another_value_is_refused(edit):
    with pytest.raises(YamlError):
        edit()


def test_editing_frontmatter_leaves_the_encoding_and_other_peoples_mistakes_alone():
    text = "---\r\nname: x\r\ndescription: Use when: asked.\r\n{}---\r\nBody: text\r\n"
    plain, licensed = (text.format(line).encode("utf-16") for line in ("", "license: MIT\r\n"))

    assert parse_document(File.from_bytes(plain)).with_value(["license"], "MIT") == licensed
    assert parse_document(File.from_bytes(licensed)).without_key(["license"]) == plain
