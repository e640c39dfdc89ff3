"""Each row is a base, ours, theirs, and for those that merge, the result."""

import pytest

from skillkit.merge.conflicts import OnConflict
from tests.support.merging import merge_texts, merged

NEVER = "## Never\n\n- Commit secrets\n- Skip review\n- Delete tags\n"
FORCE = "- Force-push to main\n"
FENCE = "```bash\ncd app\nmake\nmake test\nmake install\n```\n"
TABLE = "| Key | Use |\n|---|---|\n| a | first one |\n| b | second one |\n"
STEPS = "1. Measure it\n2. Cut it\n3. Glue it\n"
A, B, C = "## Alpha\n\nFirst text.\n", "\n## Beta\n\nSecond words.\n", "\n## Gamma\n\nThird part.\n"
RULED = "Oak is hard.\n\n---\n\nPine bends a lot.\n\n---\n\nAsh burns well.\n"


def both(base, our_edit, their_edit):
    """A row in which each side makes one replacement, and the result has both."""
    return base, base.replace(*our_edit), base.replace(*their_edit), base.replace(*our_edit).replace(*their_edit)


ADD_FORCE = ("tags\n", "tags\n" + FORCE)
RULES = "<rules>\n\n- Use tabs\n- Run the tests\n</rules>\n"
INDEPENDENT = {
    "a fence far below a tag": both(
        "<rules>\n- Use tabs\n- Be brief\n- Test it\n</rules>\n", ("it\n", "it\n```\nmake\n```\n"), ("tabs", "spaces")
    ),
    "a list that starts one higher": (
        "3. Cut it\n",
        "4. Cut it\n",
        "3. Cut it\n4. Dry\n",
        "4. Cut it\n5. Dry\n",
    ),
    "steps numbered with zeros": both("01. Measure it\n02. Cut it\n", ("Measure", "Weigh"), ("Cut it", "Saw through")),
    "a new item above a closing tag": both(RULES, ("tests\n", "tests\n- Sign commits\n"), ("Run the", "Run all")),
    "neighbouring steps": both(STEPS, ("Measure", "Weigh"), ("Cut it", "Saw through")),
    "neighbouring rows": both(TABLE, ("first", "1st"), ("second", "2nd")),
    "a new row below an edited one": (
        TABLE,
        TABLE + "| c | x |\n",
        *(TABLE.replace("second", "2nd") + row for row in ("", "| c | x |\n")),
    ),
    "nested items": both("- Tools\n  - a saw\n  - a file\n", ("saw", "big saw"), ("file", "fine file")),
    "an item and a new one below it": both("- Use 600dp\n", ("dp\n", "dp\n  - Or less\n"), ("600", "840")),
    "a sentence below an edited line": both("Use 600dp.\n", (".\n", ".\nask design.\n"), ("600", "840")),
    "a sentence below an edited step": both(STEPS, ("Glue it\n", "Glue it\nAsk first.\n"), ("Glue", "Tape")),
    "lower case below an item that ends as before": both(
        "- See the full guide\n", ("guide\n", "guide\nask design\n"), ("See", "Read")
    ),
    "a paragraph below an edited one": both("Use 600dp.\n", (".\n", ".\n\nMine.\n"), ("Use 600dp", "Go wide")),
    "a paragraph and a new section": (A, A + "\nMine.\n", A + B, A + "\nMine.\n" + B),
    "a paragraph below a deleted one": ("One.\n\nTwo.\n", "One.\n\nTwo.\n\nMine.\n", "One.\n", "One.\n\nMine.\n"),
    "an item below a deleted one": both(NEVER, ADD_FORCE, ("- Delete tags\n", "")),
    "two deletions": both(NEVER, ("- Skip review\n", ""), ("- Delete tags\n", "")),
    "far lines of a paragraph": both("a b\nc d\ne f\n", ("a b", "a x"), ("e f", "e y")),
    "far lines of a fence": both(FENCE, ("app", "src"), ("install", "dist")),
    "a fence gets a language": both(
        FENCE.replace("bash", ""), ("install\n", "install\nls\n"), ("```\ncd", "```sh\ncd")
    ),
    "a heading gets capitals and a number": both(NEVER, ADD_FORCE, ("Never", "2. **NEVER**")),
    "a step's heading gets another number": both(NEVER.replace("Never", "Step 2: Git"), ADD_FORCE, ("2", "3")),
    "a heading gets a filler": both(NEVER.replace("Never", "Gotcha"), ADD_FORCE, ("Gotcha", "Common gotchas")),
    "a retitled section loses a line": both(NEVER, ("- Skip review\n", ""), ("Never", "Avoid")),
    "the title changes": both("# Git\n\n" + NEVER, ADD_FORCE, ("# Git", "# Version control")),
    "the title grows": both("# Git\n\nRead.\n", ("Read.\n", "Read.\n\nMine.\n"), ("# Git", "# Git at work")),
    "a title is added": both(NEVER, ADD_FORCE, ("## Never", "# Git\n\n## Never")),
    "a label is reworded": both(
        "Do these steps:\n\n" + STEPS, ("Glue it\n", "Glue it\n4. Dry\n"), ("steps", "steps now")
    ),
    "a link's definition": both("Text.\n\n[a]: x.md\n\nEnd.\n", ("x.md", "y.md"), ("End", "The end")),
    "blank lines at the end": ("- a\n- b\n", "- a x\n- b\n\n", "- a\n- b y\n", "- a x\n- b y\n\n"),
    "a section is moved and edited": (
        A + B + C,
        A + B + C.replace("part", "bit"),
        C[1:] + "\n" + A + B,
        C[1:].replace("part", "bit") + "\n" + A + B,
    ),
    "both sides move one section, and one moves another": (
        A + B + C,
        C[1:] + B + "\n" + A,
        C[1:].replace("part", "bit") + "\n" + A + B,
        C[1:].replace("part", "bit") + B + "\n" + A,
    ),
    "a section with an empty heading": both("##\n\nOne.\n\nTwo.\n", ("One", "Mine"), ("Two", "Theirs")),
    "more edited sections than are compared one by one": both(
        "".join(f"## Case{number}x\n\nOne.\n\nTwo.\n\n" for number in range(201)), ("One", "Mine"), ("Two", "Theirs")
    ),
    "steps are renumbered": (
        STEPS,
        "1. Plan\n2. Measure it\n3. Cut it\n4. Glue it\n",
        "1. Measure it\n2. Cut it well\n3. Glue it\n4. Dry\n",
        "1. Plan\n2. Measure it\n3. Cut it well\n4. Glue it\n5. Dry\n",
    ),
    "a renumbered step is deleted": (
        STEPS,
        "1. Plan\n2. Measure it\n3. Cut it\n4. Glue it\n",
        "1. Measure it\n2. Cut it\n",
        "1. Plan\n2. Measure it\n3. Cut it\n",
    ),
    "items that are empty or start with a fence": both(
        "-\n- ```\n  x\n  ```\n- a\n- b\n", ("- a", "- a x"), ("- b", "- b y")
    ),
    "steps all numbered 1": both("1. a\n1. b\n", ("a", "a x"), ("b", "b y")),
    "steps that start at 5": both("5. a\n6. b\n", ("a", "a x"), ("b", "b y")),
    "one side took the other's item and added more": (NEVER, NEVER + FORCE, *[NEVER + FORCE + "- Lie\n"] * 2),
    "one side took the other's paragraph and added more": (A, A + "\nMine.\n", *[A + "\nMore.\n\nMine.\n"] * 2),
    "one side took the other's sentence and edited": (A, A + "Mine.\n", *[A.replace("First", "1st") + "Mine.\n"] * 2),
    "an entry between rulers gets a note, and is edited and gets another above it": both(
        RULED, ("lot.\n", "lot.\n\nMine.\n"), ("Pine bends", "Elm rots.\n\n---\n\nPine twists and bends")
    ),
    "a new subsection and a new section": ("# T\n", "# T\n" + B, "# T\n\n### Deep\n", "# T\n\n### Deep\n" + B),
}

CONFLICTS = {
    "a new sentence as a line and as a paragraph": (A, A + "Use pnpm.\n", A + "\nUse pnpm.\n"),
    "a new sentence below a line and inside it": (A, A + "Use it.\n", A.replace("text.", "text. Use it. Go.")),
    "the section is replaced": (NEVER, NEVER + FORCE, "## Always\n\n- Sign commits\n"),
    "the section is turned round": both(NEVER, ADD_FORCE, ("Never", "Always")),
    "a heading gains a word": both(NEVER.replace("Never", "Do"), ADD_FORCE, ("Do", "Do not")),
    "a heading's emoji": both(NEVER.replace("Never", "❌ Style"), ADD_FORCE, ("❌", "✅")),
    "a heading's comparison": both(NEVER.replace("Never", "API < 30"), ADD_FORCE, ("<", ">=")),
    "a heading's language": both(NEVER.replace("Never", "C++"), ADD_FORCE, ("C++", "C#")),
    "a heading that is a version": both(NEVER.replace("Never", "1.0"), ADD_FORCE, ("1.0", "2.0")),
    "a heading that opens with a version": both(NEVER.replace("Never", "1.x users"), ADD_FORCE, ("1.x", "2.x")),
    "a heading that opens with a code": both(NEVER.replace("Never", "404 errors"), ADD_FORCE, ("404", "500")),
    "a step's text gets the next number": (
        "## Step 1\n\nBuild it.\n",
        "## Step 1\n\nBuild it.\n\nUse our flags.\n",
        "## Step 1\n\nAsk first.\n\n## Step 2\n\nBuild it.\n",
    ),
    "a label's emoji": both(NEVER.replace("## Never", "❌ Examples:"), ADD_FORCE, ("❌", "✅")),
    "a long label names something else": both(
        NEVER.replace("## Never", "If the build runs on Linux, do these:"), ADD_FORCE, ("Linux", "Windows")
    ),
    "a sentence below one that is turned round": both("Never do this.\n", (".\n", ".\nLie.\n"), ("Never", "Always")),
    "a sentence below one that is replaced": both(
        "Load it with Glide.\n", (".\n", ".\nPin that to 4.1.\n"), ("Load it with Glide", "Images are cached")
    ),
    "a sentence is continued and gets another end": both(
        "Push to the main branch\n", ("branch\n", "branch\nof the fork\n"), ("branch", "branch daily")
    ),
    "an underlined heading": both(NEVER.replace("## Never", "Never\n---"), ADD_FORCE, ("Never", "Always")),
    "the section above is turned round": both(
        NEVER.replace("Never", "Never\n\n### Git"), ADD_FORCE, ("Never", "Always")
    ),
    "the first of two top headings": both("# Never\n\n## Git\n\n- No tags\n\n# End\n", ADD_FORCE, ("Never", "Always")),
    "the title is turned round": both(NEVER[1:], ADD_FORCE, ("Never", "Always")),
    "a heading is put above the list": both(NEVER, ADD_FORCE, ("- Commit", "## Always\n\n- Commit")),
    "a heading is put into the list": both(NEVER, ADD_FORCE, ("- Delete", "\n## Always\n\n- Delete")),
    "a fence is opened above": both(NEVER, ADD_FORCE, ("- Commit", "```\n- Commit")),
    "a fence is left open": (A, A + "\nMine.\n", A.replace("First", "```\nFirst")),
    "a new fence is left open": (A, A + B, A + "\n```\nls\n"),
    "the list is replaced": (NEVER, NEVER + FORCE, "## Never\n\n- Eat\n- Sleep\n"),
    "the list gets another bullet": both(NEVER, ADD_FORCE, ("- ", "* ")),
    "the label is turned round": both(
        NEVER.replace("## Never", "Never do any of these:"), ADD_FORCE, ("Never", "Always")
    ),
    "a label keeps one word": both(
        NEVER.replace("## Never", "Rules for Linux:"), ADD_FORCE, ("for Linux", "on Windows")
    ),
    "the only item is moved from above ours": ("- a\n" + B, "- a\n- Mine\n" + B, B[1:] + "\n- a\n"),
    "the first item is moved from above ours": ("- a\n- b\n" + B, "- a\n- Mine\n- b\n" + B, "- b\n" + B + "\n- a\n"),
    "a bold label is replaced": both(NEVER.replace("## Never", "**Linux**"), ADD_FORCE, ("Linux", "Windows")),
    "the item above is replaced": both("- Linux\n  - a\n  - b\n", ("b\n", "b\n  - c\n"), ("Linux", "Windows")),
    "the fence becomes prose": (FENCE, FENCE.replace("install\n", "install\n# use our proxy\nset\n"), "Run make.\n"),
    "the fence changes language": both(FENCE, ("install\n", "install\nls\n"), ("bash", "powershell")),
    "neighbouring lines of a fence": both(FENCE, ("cd app", "cd src"), ("make\n", "make -j\n")),
    "a list inside a fence": both(f"```\n{STEPS}```\n", ("Measure", "Weigh"), ("Cut", "Saw")),
    "neighbouring lines of a paragraph": both("Do not\npush to main.\n", ("Do not", "Always"), ("main", "forks")),
    "a sentence is continued": both("Push to main\n", ("main\n", "main\nif you must\n"), ("Push", "Never push")),
    "an edit and two new sentences": ("Go on.\n", "Go on.\nMine.\n", "Go on now.\nTheirs.\n"),
    "the table's columns change": (TABLE, TABLE + "| c | third |\n", TABLE.replace("Use", "Avoid")),
    "an item is edited and deleted": (
        NEVER,
        NEVER.replace("review", "the review"),
        NEVER.replace("- Skip review\n", ""),
    ),
    "an item amid deleted ones": (
        NEVER,
        NEVER.replace("review\n", "review\n" + FORCE),
        "## Never\n\n- Commit secrets\n",
    ),
    "a replacement and an addition": (NEVER, NEVER + FORCE, NEVER.replace("- Delete tags\n", "- Eat\n- Sleep\n")),
    "an item is moved and deleted": (
        NEVER + B,
        NEVER.replace("- Delete tags\n", "") + B,
        NEVER.replace("- Delete tags\n", "") + B + "\n- Delete tags\n",
    ),
    "both put a heading above one text": (
        A,
        A.replace("First", "## Mine\n\nFirst"),
        A.replace("First", "## Other\n\nFirst"),
    ),
    "a note below an entry between rulers that is deleted": (
        RULED,
        RULED + "\nMine.\n",
        RULED.replace("\n---\n\nAsh burns well.\n", ""),
    ),
    "a note above an entry between rulers that is deleted": (
        RULED,
        "Mine.\n\n" + RULED,
        RULED.replace("Oak is hard.\n\n---\n\n", ""),
    ),
    "a section is moved and deleted": (A + B + C, A + B, C[1:] + "\n" + A + B),
}


@pytest.mark.needs_git
@pytest.mark.parametrize("row", INDEPENDENT.values(), ids=INDEPENDENT)
def test_independent_changes_merge_whichever_side_made_which(row):
    base, ours, theirs, expected = row

    assert merged(base, ours, theirs, "a.md") == expected
    assert merged(base, theirs, ours, "a.md") == expected


@pytest.mark.parametrize("row", CONFLICTS.values(), ids=CONFLICTS)
def test_a_merge_that_may_be_wrong_is_a_conflict_that_keeping_both_does_not_resolve(row):
    base, ours, theirs = row[:3]

    for on_conflict in (OnConflict.SKIP, OnConflict.BOTH):
        assert merged(base, ours, theirs, "a.md", on_conflict) is None
        assert merged(base, theirs, ours, "a.md", on_conflict) is None


@pytest.mark.parametrize("name", ["the section is replaced", "the section is turned round", "the fence becomes prose"])
def test_taking_a_side_takes_its_whole_section_or_fence_and_the_rest_still_merges(name):
    base, ours, theirs = CONFLICTS[name][:3]
    mine, others = C.replace("Third", "My"), B.replace("Second", "Their")
    texts = base + B + C, ours + B + mine, theirs + others + C

    assert merged(*texts, "a.md", OnConflict.OURS) == ours + others + mine
    assert merged(*texts, "a.md", OnConflict.THEIRS) == theirs + others + mine
    marked = f"<<<<<<< yours\n{ours}=======\n{theirs}>>>>>>> upstream\n"
    assert merged(*texts, "a.md", OnConflict.MARKERS) == marked + others + mine


@pytest.mark.parametrize("their_place", ["the same", "another"])
def test_of_a_section_that_both_added_only_the_chosen_one_stays(their_place):
    always, never = "\n## Pushing\n\nAlways push.\n", "\n## Pushing\n\nNever push.\n"
    ours = A + B + always
    theirs = A + B + never if their_place == "the same" else A + never + B

    assert merged(A + B, ours, theirs, "a.md", OnConflict.BOTH) is None
    assert merged(A + B, ours, theirs, "a.md", OnConflict.OURS) == ours
    assert merged(A + B, ours, theirs, "a.md", OnConflict.THEIRS) == theirs


@pytest.mark.parametrize(("choice", "ending"), [(OnConflict.OURS, ""), (OnConflict.THEIRS, B + "More.\n")])
def test_a_section_that_was_moved_and_deleted_clashes_alone(choice, ending):
    last = "\n## Delta\n\nFourth bit.\n"
    ours, theirs = A + C.replace("Third", "My") + last, A + C + last.replace("Fourth", "Their") + B + "More.\n"

    result = merged(A + B + C + last, ours, theirs, on_conflict=choice)

    assert result == A + C.replace("Third", "My") + last.replace("Fourth", "Their") + ending


def test_two_new_sections_may_have_the_same_text():
    ours, theirs = "\n## Windows\n\nNot supported.\n", "\n## FreeBSD\n\nNot supported.\n"

    assert merged(A, A + ours, A + theirs) == A + ours + theirs


def test_a_section_that_was_moved_and_retitled_is_not_taken_for_deleted():
    last = "\n## Delta\n\nFourth bit.\n"
    ours, theirs = A + C + last + B, A + C + B.replace("## Beta", "### Other") + last

    assert merged(A + B + C + last, ours, theirs, on_conflict=OnConflict.OURS).count("Second words.") == 1


def test_new_lines_go_with_their_own_heading_when_both_sides_retitle():
    ours, theirs = NEVER.replace("Never", "NEVER") + FORCE, NEVER.replace("Never", "Always") + "- Sign\n"

    assert merged(NEVER, ours, NEVER.replace("Never", "Always"), "a.md", OnConflict.THEIRS).count("Force") == 0
    assert merged(NEVER, NEVER.replace("Never", "NEVER"), theirs, "a.md", OnConflict.OURS).count("Sign") == 0


def test_what_both_added_alike_in_different_places_stands_once():
    assert merged(A + B, A + B + C, A + C + B, "a.md") == A + B + C
    assert merged("- a\n- b\n", "- a\n- x\n- b\n", "- a\n- b\n- x\n", "a.md") == "- a\n- x\n- b\n"


def listed(words, line="- {}\n"):
    return "".join(map(line.format, words))


@pytest.mark.parametrize(("head", "line"), [("", "- {}\n"), ("| Step |\n|---|\n", "| {} |\n")], ids=["items", "rows"])
@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        ("abcd", "axbcd", "axbcxd", "axbcxd"),
        ("abcd", "axbcd", "abxcxd", "axbxcxd"),
        ("xabcd", "xaxbcd", "xabcxd", "xaxbcxd"),
    ],
)
def test_a_step_that_is_repeated_keeps_every_copy(base, ours, theirs, expected, head, line):
    base, ours, theirs, expected = (head + listed(words, line) for words in (base, ours, theirs, expected))

    assert merged(base, ours, theirs, "a.md") == expected
    assert merged(base, theirs, ours, "a.md") == expected


def test_keeping_both_keeps_a_step_that_upstream_added_twice():
    assert merged(*map(listed, ("a", "axy", "axzx")), "a.md", OnConflict.BOTH) == listed("axyzx")


def test_taking_upstreams_side_keeps_its_item_that_we_added_elsewhere_too():
    assert merged(*map(listed, ("abc", "axbc", "aybcx")), "a.md", OnConflict.THEIRS) == listed("aybcx")


def test_an_item_that_the_sides_moved_to_different_places_is_a_conflict():
    assert merged(*map(listed, ("xabcde", "abcxde", "abcdex")), "a.md") is None


def test_a_new_item_below_one_with_subitems_conflicts_if_that_moved_and_merges_if_it_was_deleted():
    tools = "- Tools\n  - a saw\n"
    base, ours = f"- Wood\n{tools}{B}{C}", f"- Wood\n{tools}- Mine\n{B}{C}"

    assert merged(base, ours, f"- Wood\n{B}\n{tools}", "a.md") is None
    assert merged(base, ours, f"- Wood\n{B}", "a.md") == f"- Wood\n- Mine\n{B}"


def test_new_sections_at_one_place_both_stay():
    assert merged(A, A + B, A + C, "a.md") == A + B + C


@pytest.mark.needs_git
@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        (NEVER, FORCE, "- Rebase\n", FORCE + "- Rebase\n"),
        (NEVER, FORCE + "- Lie\n", "- Lie\n- Rebase\n", FORCE + "- Lie\n- Rebase\n"),
        (STEPS, "4. Dry\n", "4. Paint\n", "4. Dry\n5. Paint\n"),
        (TABLE, "| c | x |\n", "| d | y |\n", "| c | x |\n| d | y |\n"),
        (A, "\nMine.\n", "\nOthers.\n", "\nMine.\n\nOthers.\n"),
        (A, "Mine.\n", "Others.\n", "Mine.\nOthers.\n"),
        (A, "\n## Step 2: Test\n", "\n## Step 2: Ship\n", "\n## Step 2: Test\n\n## Step 2: Ship\n"),
    ],
)
def test_two_additions_at_one_place_conflict_unless_both_are_kept(base, ours, theirs, expected):
    assert merged(base, base + ours, base + theirs, "a.md") is None
    assert merged(base, base + ours, base + theirs, "a.md", OnConflict.BOTH) == base + expected


@pytest.mark.parametrize(
    ("heading", "title"),
    [("## C#", "C#"), ("## --force", "--force"), ("  ## C# ##", "C#"), ("C#\n---", "C#"), ("#1 rule\n===", "#1 rule")],
)
def test_a_conflict_names_its_section_by_the_whole_title(heading, title):
    base = f"{heading}\n\nUse tabs.\n"

    (conflict,) = merge_texts(base, base.replace("tabs", "spaces"), base.replace("tabs", "both")).conflicts

    assert conflict.reason.endswith(f', under "{title}"')


@pytest.mark.parametrize("choice", [OnConflict.OURS, OnConflict.THEIRS])
def test_choosing_a_side_neither_loses_nor_repeats_a_moved_section(choice):
    ours, theirs = C[1:] + B, A.replace("First", "1st") + B + C

    result = merged(A + B + C, ours, theirs, "a.md", choice)

    assert result == (ours if choice is OnConflict.OURS else theirs)


def test_choosing_a_side_does_not_repeat_a_section_that_moved_to_another_parent():
    sub = "\n### Notes\n\nKeep it dry.\n"
    ours, theirs = A.replace("First", "1st") + sub + B, B[1:] + sub.replace("dry", "dry and warm")

    assert merged(A + sub + B, ours, theirs, "a.md", OnConflict.OURS).count("Keep it dry") == 1


def test_choosing_a_side_does_not_lose_a_section_that_was_edited_and_moved_to_another_parent():
    sub = "\n### Safety\n\nTake care.\n"
    theirs = A + B.replace("Second", "2nd") + sub.replace("care", "great care")

    assert merged(A + sub + B, A + sub, theirs, "a.md", OnConflict.OURS) == A + sub


def test_one_subheading_under_two_parents_is_not_taken_for_a_moved_section():
    python = "\n## Python\n\nUse pip.\n\n### Example\n\npip install x\n"
    node = "\n## Node\n\nUse npm.\n\n### Example\n\nnpm add y\n"
    mine, reworded = python.replace("Use pip", "Use our pip"), B.replace("Second", "2nd")

    result = merged(A + python + B + C, A + mine + B + C, A + reworded + C + node, "a.md", OnConflict.OURS)

    assert result == A + mine + reworded + C + node


def test_a_conflict_names_its_section_and_shows_only_what_clashes():
    (conflict,) = merge_texts(NEVER, NEVER + FORCE, NEVER + "- Rebase\n").conflicts

    assert conflict.reason == 'both sides added lines at the same place, under "Never"'
    assert conflict.lines == f"<<<<<<< yours\n{FORCE}=======\n- Rebase\n>>>>>>> upstream\n"


def test_markers_stand_below_the_blank_line_above_a_section():
    text = merged(A + B, A + B + "\nMine.\n", A, "a.md", OnConflict.MARKERS)

    assert text == f"{A}\n<<<<<<< yours\n{B[1:]}\nMine.\n=======\n>>>>>>> upstream\n"


def test_a_text_too_costly_to_parse_is_a_conflict():
    base = "First.\n" + "\n" * 100_001 + "Last.\n"

    (conflict,) = merge_texts(base, "Mine.\n\n" + base, base + "\nTheirs.\n").conflicts

    assert "too large" in conflict.reason


def test_keeping_both_new_items_does_not_double_a_closing_tag():
    ours, theirs = (RULES.replace("</", f"- {item}\n</") for item in ("Sign commits", "Update the docs"))

    assert merged(RULES, ours, theirs, on_conflict=OnConflict.BOTH) == ours.replace("</", "- Update the docs\n</")
