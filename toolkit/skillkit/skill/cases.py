"""Reading a skill's trigger cases, which are requests for which an agent should, or should not, pick the skill.

`eval_cases.py` reads the tasks that measure whether the skill helps.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from skillkit.base import jsonfile
from skillkit.base.frozen import frozen
from skillkit.base.text import UndecodableError, decode, find_line_number
from skillkit.base.tree import Tree
from skillkit.skill import ids

CASES_FILE = "evals/eval_queries.json"
EVALS_FILE = "evals/evals.json"
PLACEHOLDER_PROMPT = "TODO: a task that this skill should help with, as a user would type it"
_STARTER_QUERIES = (
    {"query": "TODO: a request that this skill is for, as a user would type it", "should_trigger": True},
    {"query": "TODO: a request that sounds similar, and that this skill is not for", "should_trigger": False},
)
_STARTER_EVAL = {
    "id": 1,
    "prompt": PLACEHOLDER_PROMPT,
    "files": [],
    "assertions": ["TODO: something that is true of a good result, for a model to judge"],
    "checks": [{"reply": "TODO: a regular expression that a good reply matches"}],
}

# Only the first of these groups that a skill has is read. One group has two files, since the Agent Skills guide
# splits the cases into a training set and a validation set.
_PLACES = (
    (CASES_FILE,),
    ("evals/trigger-evals.json",),
    ("evals/trigger_eval.json",),
    ("eval_queries.json",),
    ("evals/train_queries.json", "evals/validation_queries.json"),
    (EVALS_FILE,),
)
_LIST_KEYS = ("queries", "evals", "cases")
_QUERY_KEYS = ("query", "prompt", "question")
_OUTPUT_KEYS = ("expected_output", "expectations", "expected_behavior", "assertions", "checks")
_BOOLEANS = {"true": True, "false": False}
_SHAPE = 'write a list of {"query": "...", "should_trigger": true}'


@frozen
class Case:
    query: str
    should_trigger: bool
    path: str
    line: int

    @property
    def is_placeholder(self) -> bool:
        return self.query in (PLACEHOLDER_PROMPT, *(starter["query"] for starter in _STARTER_QUERIES))


class CaseEntry(NamedTuple):
    """One object in a file of cases. `number` counts from 1."""

    number: int
    line: int
    prompt: str
    fields: Mapping[str, Any]


class CasesError(Exception):
    """A file of cases can't be understood."""

    def __init__(self, path: str, line: int, message: str, hint: str = _SHAPE) -> None:
        super().__init__(message)
        self.path, self.line, self.message, self.hint = path, line, message, hint


def make_starter_cases(skill_name: str) -> dict[str, bytes]:
    """Return the starter files of cases for `test` and for `eval`, by their paths in the skill."""
    documents = {CASES_FILE: _STARTER_QUERIES, EVALS_FILE: {"skill_name": skill_name, "evals": [_STARTER_EVAL]}}
    return {path: f"{json.dumps(document, indent=2)}\n".encode() for path, document in documents.items()}


def is_file_of_cases(path: str) -> bool:
    """Return whether this path in a skill is one of those where test cases are kept."""
    return any(path in group for group in _PLACES)


def rename_in_cases(tree: Tree, old: str, new: str) -> Tree:
    """Return a skill's files with its name changed in its cases.

    A case that still expected the old name would count as one for which the skill must not be chosen.
    """
    mention = rf'("(?:expected_skill|skill_name)"\s*:\s*"(?:[^"\n]*/)?){re.escape(old)}"'
    for path in filter(is_file_of_cases, list(tree)):
        with suppress(UndecodableError):  # `check` reports such a file.
            text, encoding = decode(tree[path].read())
            if (renamed := re.sub(mention, rf'\g<1>{new}"', text)) != text:
                tree = tree.with_files({path: tree[path].with_content(encoding.encode(renamed))})
    return tree


def read_cases(read: Callable[[str], bytes | None], skill_name: str) -> list[Case]:
    """Return all of a skill's trigger cases, including repeats and placeholders.

    `read` returns a file's bytes, or None if there is no such file.
    """
    for group in _PLACES:
        files = {path: data for path in group if (data := read(path)) is not None}
        if files:
            cases = [case for path, data in files.items() for case in _parse_cases(path, data, skill_name)]
            _require_agreement(cases)
            return cases
    return []


def select_testable(cases: Sequence[Case]) -> list[Case]:
    """Return the cases that are worth running: each query once, and none of the starter file's placeholders."""
    return list({case.query: case for case in cases if not case.is_placeholder}.values())


def _parse_cases(path: str, data: bytes, skill_name: str) -> Iterator[Case]:
    for entry in read_entries(path, data):
        try:
            yield Case(entry.prompt, _read_should_trigger(entry.fields, skill_name), path, entry.line)
        except ValueError as error:
            raise CasesError(path, entry.line, f"case {entry.number} {error}") from None


def read_entries(path: str, data: bytes, *, prompt_word: str = "query", shape: str = _SHAPE) -> Iterator[CaseEntry]:
    """Yield the entries of a file of cases, or raise `CasesError`.

    `prompt_word` is what error messages call a case's request. `shape` is their hint, which shows the expected format.
    """
    try:
        text, _ = decode(data)
    except UndecodableError as error:
        raise CasesError(path, error.line, str(error), error.hint) from None
    position = 0
    for number, entry in enumerate(_parse_list(path, text, shape), start=1):
        fields = entry if isinstance(entry, dict) else {}
        prompt = next((fields[key] for key in _QUERY_KEYS if key in fields), None)
        position = _find_end_of_query(prompt, text, position)
        line = find_line_number(text, position)
        if not isinstance(prompt, str) or not prompt.strip():
            raise CasesError(path, line, f"case {number} has no {prompt_word}", shape)
        if any("\ud800" <= character <= "\udfff" for character in prompt):
            raise CasesError(path, line, f"case {number} has half of a surrogate pair in its {prompt_word}", shape)
        yield CaseEntry(number, line, prompt, fields)


def _parse_list(path: str, text: str, shape: str) -> list[Any]:
    try:
        document = json.loads(text, object_pairs_hook=jsonfile.refuse_repeated_keys)
    except json.JSONDecodeError as error:
        hint = "correct it; JSON has no comments, and no comma after a last item"
        message = f"the cases are not valid JSON ({jsonfile.describe_syntax_error(error)})"
        raise CasesError(path, error.lineno, message, hint) from None
    except ValueError as error:
        raise CasesError(path, 1, f"the cases can't be read: {error}", shape) from None
    except RecursionError:
        raise CasesError(path, 1, "the cases are nested too deeply", shape) from None
    if isinstance(document, dict):
        document = next((document[key] for key in _LIST_KEYS if key in document), None)
    if not isinstance(document, list):
        raise CasesError(path, 1, "the cases are not a list", shape)
    return document


def _find_end_of_query(query: object, text: str, start: int) -> int:
    """Return the offset at which a query ends in the file's text, or else the offset of the next object.

    This is needed for line numbers, since the JSON parser keeps no positions.
    """
    if isinstance(query, str):
        for written in (json.dumps(query, ensure_ascii=False), json.dumps(query)):
            if (found := text.find(written, start)) >= 0:
                return found + len(written)
    return max(text.find("{", start), start)


def _read_should_trigger(fields: Mapping[str, Any], skill_name: str) -> bool:
    if "should_trigger" in fields:
        written = str(fields["should_trigger"]).lower()
        if written not in _BOOLEANS:
            raise ValueError("has a should_trigger that is neither true nor false")
        return _BOOLEANS[written]
    if "expected_skill" in fields:
        if not isinstance(fields["expected_skill"], str | None):
            raise ValueError("has an expected_skill that is neither a name nor null")
        return ids.extract_name(fields["expected_skill"] or "") == skill_name
    # A case that tests the skill's output is a request for which the skill should be chosen.
    if any(key in fields for key in _OUTPUT_KEYS):
        return True
    raise ValueError("has no should_trigger")


def _require_agreement(cases: Sequence[Case]) -> None:
    """Raise an error if one query is listed both as a trigger and as not a trigger."""
    first_by_query: dict[str, Case] = {}
    for case in cases:
        first = first_by_query.setdefault(case.query, case)
        if first.should_trigger != case.should_trigger:
            message = f"the same query is at {first.path}:{first.line}, with the opposite should_trigger"
            raise CasesError(case.path, case.line, message, "keep one of the two")
