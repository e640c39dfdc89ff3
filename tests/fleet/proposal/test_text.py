"""A skill's text stays text in a pull request, which fits the forge's limit."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skillkit.base import quoting
from skillkit.fleet.proposal.forges.connect import list_possible_sites
from skillkit.fleet.proposal.history import read_stamp
from skillkit.fleet.proposal.pull_request import MOST_BYTES, Description
from skillkit.fleet.sync_project import SyncedProject
from skillkit.fleet.sync_text import write_commit_message
from skillkit.transaction.plan import Action, Outcome, Plan

TRICKS = ["`", "```", "~~~", "\n", "\r", " ", "/merge", "@all", "closes #1", "GH-2", "<img>", "[a](https://b)", "!3"]
hostile = st.lists(st.sampled_from([*TRICKS, "<!-- /skillkit -->", "`" * 400, "\x1b", "\ud800", "a"])).map("".join)


@given(hostile)
def test_quoted_text_is_one_piece_of_code_that_refers_to_nothing(text):
    markdown = f"See {quoting.quote_code(text)} here.\n\n{quoting.quote_block(text)}\n\nEnd."

    tokens = MarkdownIt().parse(markdown)

    assert [token.type for token in tokens if token.nesting == 0] == ["inline", "fence", "inline"]
    assert [child.type for child in tokens[1].children] == ["text", "code_inline", "text"]
    assert not re.search(r"(?m)^/|[@#!]\w|GH-\d|://|<!--|\x1b", markdown)
    markdown.encode()


@given(hostile)
def test_a_word_in_a_commit_message_refers_to_nothing(text):
    assert not re.search(r"[\s@#!:\[<]", quoting.quote_word(text))


def test_a_long_commit_message_says_how_many_skills_it_leaves_out():
    changed = [Outcome(f"skill-{number}", Action.INSTALLED, "") for number in range(203)]

    message = write_commit_message([SyncedProject("shop", "", Plan(changed))])

    assert message.endswith("- installed: skill-199\n- and 3 more")


def test_a_long_description_loses_whole_sections_and_says_so():
    sections = [f"### {number}\n\n{quoting.quote_block('é' * 200)}" for number in range(500)]

    body = Description(sections, "abc").replace_in("A note.\n" * 1000)

    assert MOST_BYTES - 1000 < len(body.encode()) <= MOST_BYTES
    assert body.count("```text") == body.count("```\n") == 500 - int(re.search(r"room for (\d+) more", body)[1])
    assert body.count("A note.") == 1000


@pytest.mark.parametrize(
    ("url", "host", "path"),
    [
        ("https://ann:hunter2@GitHub.com/acme/shop.git", "github.com", "acme/shop"),
        ("git@github.com:acme/shop.git", "github.com", "acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop", "github.com", "acme/shop"),
        ("https://git.example.com:8443/group/team/shop/", "git.example.com:8443", "group/team/shop"),
    ],
)
def test_a_remotes_url_gives_the_forge_and_the_repository(url, host, path):
    site = list_possible_sites(url, Path.home())[-1]

    assert (site.host, site.path) == (host, path)


@pytest.mark.parametrize("url", ["/srv/git/shop.git", "file:///srv/git/shop.git", "C:/git/shop", "https://[x/a/b"])
def test_a_path_is_on_no_forge(url):
    assert list_possible_sites(url, Path.home()) == []


def test_version_1_of_the_stamp_and_of_the_markers_is_still_recognised():
    message = f"Sync agent skills\n\nSkillkit-Base: {'b' * 40}\nSkillkit-Stamp: 1-e230dad00fb50a827af5\n"
    body = "Above.\n\n<!-- skillkit 1 0123abcd -->\n\nOld.\n\n<!-- /skillkit -->\n\nBelow."

    assert read_stamp(message, "sync ", "a" * 40, ["b" * 40]) == ("Sync agent skills", "b" * 40, True)
    assert Description(["New."], "0123abcd").is_same_change_as(body)
    assert Description(["New."], "0123abcd").replace_in(body) == body.replace("Old.", "New.")
