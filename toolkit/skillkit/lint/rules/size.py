"""Rules about how much context skills take."""

from collections.abc import Iterator, Sequence

from skillkit.base.findings import Severity
from skillkit.base.hints import Command, Hint
from skillkit.base.text import find_line_number
from skillkit.lint.rule_decorators import Problem, RuleGroup, project_rule, rule
from skillkit.lint.subject import Context, SkillSummary, Subject
from skillkit.project.policy import find_tightest_budget
from skillkit.skill.cost import BODY_CHARS, BODY_LINES, LISTING_CHARS


@rule("body-too-long", RuleGroup.SIZE, Severity.WARNING)
def body_is_short(skill: Subject) -> Iterator[Problem]:
    """An agent loads the whole body when it uses the skill, so the body should stay within 20,000 characters and 500
    lines.

    Going over a policy's `budget.body-chars` is an error.
    """
    document = skill.document
    body = document.body.replace("\r\n", "\n").strip("\n")
    limit, policy = find_tightest_budget(skill.context.policies, "body-chars") or (BODY_CHARS, None)
    if len(body) > limit:
        excess = f"{len(body):,} characters, over the budget of {limit:,}"
    elif (lines := body.count("\n") + 1) > BODY_LINES:
        excess, policy = f"{lines:,} lines, over the budget of {BODY_LINES}", None
    else:
        return
    # The level 1 heading is the title. Its section holds nearly everything, so it is no use to suggest moving it.
    parts = [section for section in skill.body.sections if section.level > 1] or skill.body.sections
    top_level = min((section.level for section in parts), default=0)
    largest = sorted((part for part in parts if part.level == top_level), key=lambda part: part.start - part.end)[:3]
    named = ", ".join(f'"{section.title}" ({section.end - section.start:,} characters)' for section in largest)
    message = f"the body has {excess}" + (f"; its largest sections are {named}" if named else "")
    titles = [section.title for section in skill.body.sections]
    hint = (
        Hint("try ", Command("split", skill.folder_name, "--section", largest[0].title))
        if largest and titles.count(largest[0].title) == 1
        else "move detail into references/"
    )
    line = largest[0].line if largest else find_line_number(document.text, document.body_start)
    yield Problem(line, message, hint, severity=Severity.ERROR if policy else None, policy=policy)


@project_rule("listing-too-long", RuleGroup.SIZE, Severity.WARNING)
def listing_fits(skills: Sequence[SkillSummary], context: Context) -> Iterator[Problem]:
    """The names and descriptions of all skills should fit in 8,000 characters. They are part of every prompt, and
    agents drop what doesn't fit. If a policy sets `budget.listing-chars`, that limit applies instead, and going over it
    is an error.
    """
    limit, policy = find_tightest_budget(context.policies, "listing-chars") or (LISTING_CHARS, None)
    for skill, message in find_listing_excess(skills, limit, "the budget"):
        hint = Hint("shorten the longest descriptions, or remove skills; ", Command("list"), " shows each one's cost")
        yield Problem(
            skill.description_line,
            message,
            hint,
            severity=Severity.ERROR if policy else None,
            policy=policy,
            skill=skill,
        )


def find_listing_excess(
    skills: Sequence[SkillSummary], limit: int, limit_name: str
) -> Iterator[tuple[SkillSummary, str]]:
    """Yield the best skill to shorten and a message, if all skills' names and descriptions together exceed `limit`."""
    size = sum(len(skill.name) + len(skill.description) for skill in skills)
    if size > limit:
        longest = max(skills, key=lambda skill: (skill.is_editable, len(skill.description)))
        yield longest, f"all names and descriptions come to {size:,} characters, over {limit_name} of {limit:,}"
