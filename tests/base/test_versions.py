from itertools import pairwise

import pytest

from skillkit.base.errors import UsageError
from skillkit.base.versions import Range, is_lower, parse_version


@pytest.mark.parametrize(
    ("text", "highest"),
    [
        ("^1.2", "v1.10.0"),
        ("~1.2", "1.2.5"),
        ("^0.1", "v0.1.9"),
        ("1.2.0", "v1.2"),
        ("1.2.x", "1.2.5"),
        (">=1, <1.3", "1.2.5"),
        ("<0.2 || ^2", "v2.0.0"),
        ("*", "v2.0.0"),
        (">=3.0.0-rc.1", "v3.0.0-rc.2"),
        ("^3", None),
    ],
)
def test_a_range_picks_the_highest_matching_tag(text, highest):
    tags = ["v0.1.9", "v0.2.0", "v1.2", "1.2.5", "v1.10.0", "v2.0.0", "v3.0.0-rc.2", "nightly"]

    assert Range.parse(text).find_highest(tags) == highest


@pytest.mark.parametrize(
    ("text", "allowed", "refused"),
    [
        ("!=1.2.*", "1.1.9 1.3.0", "1.2 1.2.5"),
        ("<=1.x", "0.9 1.1.0 1.99", "2.0.0 2.0.0-rc.1"),
        (">1.x", "2.0.0", "1.0.1 1.9"),
        ("<1.X", "0.9", "1.0"),
        (">=1.2.*", "1.2 3", "1.1.9"),
        (">*", "", "0 1.0"),
        ("^1", "1.0 v1.3.0 1.3.0+build.5", "v1.3.0-1 1.4.0-SNAPSHOT 2.0"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("^0.x", "0.0.1 0.9", "1.0"),
        ("~1", "1.0 1.9", "2.0"),
        ("1.2.3 - 2.3", "1.2.3 2.3.9", "1.2.2 2.4"),
        ("1.2.3", "1.2.3+linux v1.2.3", "1.2.3-1 1.2.4"),
        ("<=1.2.3", "1.2.3+linux", "1.2.4"),
        ("^1.2.3-beta.2", "1.2.3-beta.11 1.2.3-rc 1.2.3 1.3", "1.2.3-beta.1 1.2.4-beta.3"),
        ("^1 || 2.0.0-rc.1", "1.5 2.0.0-rc.1", "1.5.0-rc.1 2.0.0"),
        (">=2.0.0-0 <2.0.0", "2.0.0-next.4", "2.0.0"),
    ],
)
def test_ranges_read_as_in_semver(text, allowed, refused):
    assert list(filter(Range.parse(text).allows, f"{allowed} {refused}".split())) == allowed.split()


@pytest.mark.parametrize(
    ("text", "allowed", "refused"),
    [
        ("1.0", "1 1.0 v1.0.0", "1.0.1"),
        ("v1.2", "1.2", "1.2.5"),
        (">1.2", "1.2.1", "1.2.0"),
        (">=1,<3", "1.0 2.9", "0.9 3.0 3.0rc1"),
        ("~=1.2", "1.2 1.9", "1.1 2.0"),
        ("~=1.2.3", "1.2.9", "1.3"),
        ("== 1.2.3.4", "1.2.3.4", "1.2.3 1.2.3.5"),
        ("^2024.01", "2024.1 2024.01.15 2024.10.15-2", "2025.01"),
        (">=1.0rc1", "1.0rc2 1.0.0-rc.1 1.0.0-RC1 1.0 1.0.post1", "1.0b2"),
    ],
)
def test_short_long_and_python_style_versions_have_ranges_too(text, allowed, refused):
    assert list(filter(Range.parse(text).allows, f"{allowed} {refused}".split())) == allowed.split()


@pytest.mark.parametrize(
    "ascending",
    [
        "1.0.0-2 1.0.0-10 1.0.0-alpha 1.0.0-alpha.1 1.0.0-alpha.beta 1.0.0-beta.2 1.0.0-beta.11 1.0.0-rc.1 1.0.0",
        "1.0.dev1 1.0a1.dev1 1.0a1 1.0b1 1.0rc9 1.0.0-rc10 1.0 1.0.post1 1.0.0.1 1.9 1.10",
        "2024.01.15 2024.01.15-1 2024.01.15-2 2024.2.1 20240301",
    ],
)
def test_versions_are_ordered(ascending):
    for low, high in pairwise(ascending.split()):
        assert is_lower(low, high)
        assert not is_lower(high, low)


@pytest.mark.parametrize(("text", "tag"), [("1.0.0", "v1.0.0"), ("~1.0", "v1.0"), ("^1", "v1.1"), ("1", "v1")])
def test_a_short_tag_that_may_move_is_not_taken_if_it_could_leave_the_range(text, tag):
    assert Range.parse(text).find_highest(["v1", "v1.0", "v1.0.0", "v1.1", "v1.1.0"]) == tag


def test_a_build_is_not_lower_than_another_but_can_be_asked_for():
    builds = ["1.0.0+9", "1.0.0+10"]

    assert not is_lower(*builds)
    assert Range.parse("^1").find_highest(builds) == "1.0.0+10"
    assert Range.parse("1.0").find_highest(["1.0.0", *builds]) == "1.0.0"
    assert Range.parse("1.0.0+9").find_highest(builds) == "1.0.0+9"


@pytest.mark.parametrize("text", [None, "", "nightly", "2024-01-15", "1.0+", "1.0.0-a..b", "1.0.0-" + "9" * 5000])
def test_other_text_is_no_version(text):
    assert parse_version(text) is None


@pytest.mark.parametrize("text", ["", "latest", "^", "1 ||", ">=1 <", "1.x.3", "=>1", "1 - "])
def test_other_text_is_no_range(text):
    with pytest.raises(UsageError, match="not a version range"):
        Range.parse(text)


@pytest.mark.needs_git
def test_install_passes_over_a_numbered_prerelease(project, upstream):
    upstream.release("ui-flows/resize/SKILL.md", "600dp", "840dp", "v1.3.0-1")

    project.run("install", upstream.url, "--version", "^1")

    assert project.lock["ui-flows/resize"]["tag"] == "v1.0.0"
