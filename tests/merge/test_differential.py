import ast
from collections import Counter

import pytest
import yaml

from skillkit.merge.conflicts import OnConflict
from tests.merge.differential import MARKDOWN, Case, faults, make_case, outcome

pytestmark = pytest.mark.needs_git


def test_every_line_of_merged_markdown_is_where_it_was_written_whichever_side_is_taken():
    counts = Counter()
    for seed in range(150):
        case = make_case("guide.md", seed)
        merged = case.by_skillkit()
        counts[outcome(merged, case.by_git())] += 1
        if merged is not None:
            assert list(faults(case, merged, is_clean=True)) == [], seed
            continue
        for side in (OnConflict.OURS, OnConflict.THEIRS):
            assert list(faults(case, case.by_skillkit(side), is_clean=False)) == [], (seed, side)

    # Refusing everything would pass the above.
    assert counts["both clean"] > 3 * counts["only git"]
    assert counts["only skillkit"] >= 15


def test_the_oracle_sees_what_git_misplaces():
    ours = MARKDOWN.replace("smoke test.\n", "smoke test.\n- Tell oursA.\n")
    case = Case("guide.md", MARKDOWN, ours, MARKDOWN.replace("## Never", "## Always"))

    assert any(faults(case, case.by_git(), is_clean=True))


@pytest.mark.parametrize(("path", "parse"), [("clean.py", ast.parse), ("release.yaml", yaml.safe_load)])
def test_code_gets_gits_merge_unless_that_breaks_it(path, parse):
    for seed in range(60):
        case = make_case(path, seed)
        merged, by_git = case.by_skillkit(), case.by_git()
        if merged is None and by_git is not None:
            assert by_git.count("shared:") > 1 or not _parses(parse, by_git), seed
        else:
            assert merged == by_git, seed


def _parses(parse, text):
    try:
        parse(text)
    except (SyntaxError, yaml.YAMLError):
        return False
    return True
