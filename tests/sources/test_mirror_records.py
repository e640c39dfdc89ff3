"""A source's own lock and export record say where the skills that it installed came from."""

import pytest

pytestmark = pytest.mark.needs_git


def test_a_damaged_export_record_does_not_hide_what_the_lock_beside_it_says(project, author, upstream):
    author.run("install", upstream.url)
    (author.root / ".skillkit-export.json").write_text("{")

    project.run("install", author.root)

    assert project.lock["ui-flows/resize"]["first-source"]["location"] == upstream.url
