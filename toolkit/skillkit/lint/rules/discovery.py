"""Rules about whether a model will pick the skill."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from skillkit.base.findings import Severity
from skillkit.base.text import count
from skillkit.base.yamltree import Table
from skillkit.lint.rule_decorators import Problem, RuleGroup, project_rule, rule
from skillkit.lint.subject import Context, SkillSummary, Subject

_PLACEHOLDER_IN_PAGE = r"(?m)(?:^[ \t]*(?:(?:[-*>]|#+|\d+\.)[ \t]+(?:\[ \] )?)?\[?|\| )TODO:"
# A word must follow "TODO:", so that a script which searches for TODOs doesn't match. In comments, only the starter
# files' own TODO counts.
_PLACEHOLDER_IN_CODE = r"(?m)^(?![ \t]*+\*)(?:(?!#|//|/\*).)*?\bTODO: \w|TODO: put the job here"
_PLACEHOLDER_VALUE = r"\bTODO:|^\W*(TODO|TBD|FIXME)\b"
_TRIGGER = (
    r"\b(when(ever)?|if|while|before|after|during|trigger\w*|invoke\w*|activate\w*|asks?|asked|requests?"
    r"|(use[ds]?|useful|ideal|best|appl(y|ies))( (this|the|it|only|skill))* (for|to|on|in|with|as))\b"
)
_ENGLISH = (
    r"\b(the|and|of|with|this|that|from|into|your|you|for|it|its|an|\w{3,}(ing|ly|izes?)|\w+ (files|components|tests)"
    r"|(help|create|generate|make|build|write|run|check|review|convert|provide|manage|handle|add|format|deploy)s?)\b"
)
_NOT_ENGLISH = (
    r"\b(und|der|das|wenn|mit|les|des|une|pour|quand|para|los|las|que|cuando|quando|uma|het|een|voor|wanneer|och"
    r"|og|til|gdy|dla|kiedy|oraz|della|che|untuk|yang|dan|ve|bir)\b"
)
_WORD = r"\w+"
_SIMILAR = 0.8
_MOST_COMPARED = 8


@rule("placeholder", RuleGroup.DISCOVERY, Severity.WARNING)
def placeholders_are_filled(skill: Subject) -> Iterator[Problem]:
    """No `TODO:` from a template should be left in a skill's description, metadata, pages, scripts or JSON assets, or
    the agent takes it for an instruction. Your own TODO comments in a script are left alone, and so are the pages that
    `attach` imported.
    """
    document = skill.document
    metadata = document.find_node("metadata")
    keys = [f"metadata.{key.text}" for key, _ in metadata.pairs] if isinstance(metadata, Table) else []
    for key in ("description", *keys):
        if re.search(_PLACEHOLDER_VALUE, document.get_text(key) or ""):
            yield Problem(document.find_line(key), f"{key} is still a placeholder", "write the real value")
    for path, line, number in _count_placeholders(skill):
        if path not in skill.imported_files:
            message = f"{count(number, 'placeholder')} left to fill in"
            yield Problem(line, message, "replace each TODO, or delete it", path)


def _count_placeholders(skill: Subject) -> Iterator[tuple[str, int, int]]:
    """Yield each file that has placeholders, with the line of the first one and their number."""
    for path, page in skill.pages.items():
        if "TODO:" in page.text:
            found = re.compile(_PLACEHOLDER_IN_PAGE).finditer(page.text, page.start)
            if marks := [match.end() for match in found if not page.is_in_code(match.end() - 1)]:
                yield path, page.find_line_number(marks[0]), len(marks)
    for passage in skill.read_passages():
        if "TODO: " not in passage.text or passage.path in skill.pages:
            continue
        # Other assets are often templates, whose TODOs are for the agent to fill in.
        is_json_asset = passage.path.startswith("assets/") and passage.path.endswith(".json")
        marks = [match.start() for match in re.finditer(_PLACEHOLDER_IN_CODE, passage.text)]
        if marks and (passage.path.startswith("scripts/") or is_json_asset):
            yield passage.path, passage.find_line_number(marks[0]), len(marks)


@rule("description-no-trigger", RuleGroup.DISCOVERY, Severity.WARNING)
def description_says_when(skill: Subject) -> Iterator[Problem]:
    """The description should say when to use the skill, since a model picks a skill by its description. Only English
    descriptions are checked, and a skill that has `when_to_use` passes.
    """
    description = (skill.document.description or "").lower()
    if not description or re.search(_TRIGGER, description) or skill.document.get_text("when_to_use"):
        return
    in_latin_letters = all(character.isascii() for character in description if character.isalpha())
    if in_latin_letters and re.search(_ENGLISH, description) and not re.search(_NOT_ENGLISH, description):
        message = "the description doesn't say when to use the skill"
        yield Problem(skill.document.find_line("description"), message, 'add a sentence such as "Use when ..."')


@project_rule("description-similar", RuleGroup.DISCOVERY, Severity.WARNING)
def descriptions_differ(skills: Sequence[SkillSummary], context: Context) -> Iterator[Problem]:
    """Two descriptions should not share four fifths of their words, or a model can't choose between the skills."""
    # The skills that the user can fix go last, since a pair is reported on its later skill.
    written = (skill for skill in skills if not re.search(_PLACEHOLDER_VALUE, skill.description))
    for skill, twin in _find_similar_pairs(sorted(written, key=lambda skill: skill.is_editable)):
        if skill.name != twin.name:
            message = f"the description is nearly the same as that of {twin.id}"
            yield Problem(skill.description_line, message, "say in each what sets it apart", skill=skill)


def _find_similar_pairs(skills: Sequence[SkillSummary]) -> Iterator[tuple[SkillSummary, SkillSummary]]:
    """Yield each skill whose description is like that of an earlier skill, with that earlier skill.

    Similar descriptions must share one of their rarest words, so only such pairs are compared. For each word, only the
    last few skills that have it are tried, which keeps the time linear even if no word is rare.
    """
    vocabulary: dict[str, str] = {}
    word_lists = [
        tuple({vocabulary.setdefault(word, word) for word in re.findall(_WORD, skill.description.lower())})
        for skill in skills
    ]
    frequency = Counter(word for words in word_lists for word in words)
    rank = {word: index for index, word in enumerate(sorted(frequency, key=lambda word: (frequency[word], word)))}
    first_with_description: dict[str, int] = {}
    skills_by_rare_word: dict[str, list[int]] = {}
    for index, words in enumerate(word_lists):
        rarest = sorted(words, key=rank.__getitem__)[: int(len(words) * (1 - _SIMILAR) + 1e-9) + 1]
        to_compare = {other for word in rarest for other in skills_by_rare_word.get(word, [])[-_MOST_COMPARED:]}
        to_compare.add(first_with_description.setdefault(skills[index].description, index))
        own = set(words)
        for other in sorted(to_compare - {index}):
            shared = len(own.intersection(word_lists[other]))
            if words and shared >= _SIMILAR * (len(words) + len(word_lists[other]) - shared):
                yield skills[index], skills[other]
                break
        for word in rarest:
            skills_by_rare_word.setdefault(word, []).append(index)
