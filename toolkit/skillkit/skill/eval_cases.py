"""A skill's eval cases: the tasks in `evals/evals.json` that `skillkit eval` gives an agent, and how to grade them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skillkit.base import paths
from skillkit.skill.cases import EVALS_FILE, PLACEHOLDER_PROMPT, CasesError, read_entries

_SHAPE = 'write {"evals": [{"id": 1, "prompt": "...", "assertions": ["..."], "checks": [{"reply": "PATTERN"}]}]}'
_ID_KEYS = ("id", "name", "eval_name")
_STATEMENT_LISTS = ("assertions", "expectations", "expected_behavior")
_STATEMENT_KEYS = ("text", "assertion", "description")
_MATCHING_TYPE = re.compile(r"(?i)contain|regex|match|equal|exact|(starts|ends).?with|min.?count")
_TRIGGER_KEYS = ("should_trigger", "expected_skill")
_KNOWN_KEYS = {
    "description",
    *_ID_KEYS,
    "prompt",
    "question",
    "query",
    *_STATEMENT_LISTS,
    *_TRIGGER_KEYS,
    "expected_output",
    "files",
    "checks",
}
_CHECK_FORMS = ({"file"}, {"file", "matches"}, {"reply"}, {"run"})


@dataclass(frozen=True, slots=True)
class Check:
    """A test of an agent's work that needs no model.

    A check with a `command` passes if that exits 0. In any other check, `file` must exist, and `pattern` must be found
    in that file, or in the agent's reply if there is no `file`.
    """

    file: str | None = None
    pattern: str | None = None
    command: str | None = None

    def __str__(self) -> str:
        if self.command is not None:
            return f"`{self.command}` exits 0"
        return f"{self.file} exists" if self.pattern is None else f"{self.file or 'the reply'} matches {self.pattern}"


@dataclass(frozen=True, slots=True)
class EvalCase:
    """One task. `files` are its inputs as the case names them, and `statements` are for a model to judge.

    `ignored_keys` are the keys that skillkit doesn't know, which may be misspelt or meant for another tool.
    """

    id: int | str
    prompt: str
    files: Sequence[str]
    statements: Sequence[str]
    checks: Sequence[Check]
    line: int
    ignored_keys: Sequence[str]

    @property
    def rubric(self) -> list[str]:
        """The case's checks and then its statements, worded as a report shows them."""
        return [*map(str, self.checks), *self.statements]

    @property
    def is_placeholder(self) -> bool:
        return self.prompt == PLACEHOLDER_PROMPT


def parse_eval_cases(data: bytes) -> list[EvalCase]:
    """Return the cases in the content of an `evals/evals.json`. Raises `CasesError` if one can't be understood.

    A case that only says which skill to pick is one for `skillkit test`, and is left out.
    """
    cases: dict[str, EvalCase] = {}
    for entry in read_entries(EVALS_FILE, data, prompt_word="prompt", shape=_SHAPE):
        try:
            case = _parse_case(entry.fields, entry.prompt, entry.number, entry.line)
            if not (case.statements or case.checks):
                if any(key in entry.fields for key in _TRIGGER_KEYS):
                    continue
                keys = ", ".join(entry.fields)
                raise ValueError(
                    f"has no checks, assertions, expectations or expected_output; its only keys are {keys}"
                )
            texts = (*case.statements, *(check.pattern or "" for check in case.checks))
            if not case.is_placeholder and any(text.startswith("TODO: ") for text in texts):
                raise ValueError("still has a TODO placeholder among its assertions or checks")
            if cases.setdefault(str(case.id), case) is not case:
                raise ValueError(f"has the id {case.id}, which an earlier case has too")
        except ValueError as error:
            raise CasesError(EVALS_FILE, entry.line, f"case {entry.number} {error}", _SHAPE) from None
    return list(cases.values())


def _parse_case(fields: Mapping[str, Any], prompt: str, number: int, line: int) -> EvalCase:
    case_id = next((fields[key] for key in _ID_KEYS if fields.get(key) is not None), number)
    if type(case_id) not in (int, str):
        raise ValueError("has an id that is neither a whole number nor text")
    files = [_require_text(path, "a file that is not a path") for path in _read_list(fields, "files")]
    checks = [_parse_check(check) for check in _read_list(fields, "checks")]
    statements = list(dict.fromkeys(_read_statements(fields)))
    # `expected_output` sums up the other statements, so grading it too would count them twice.
    if not statements and fields.get("expected_output"):
        statements = [_require_text(fields["expected_output"], "an expected_output that is not text")]
    ignored_keys = [key for key, value in fields.items() if value and key not in _KNOWN_KEYS]
    return EvalCase(case_id, prompt, files, statements, list(dict.fromkeys(checks)), line, ignored_keys)


def _read_list(fields: Mapping[str, Any], key: str) -> list[Any]:
    """Return the list at `key`. A single value counts as a list of one."""
    value = fields.get(key) or []
    return value if isinstance(value, list) else [value]


def _read_statements(fields: Mapping[str, Any]) -> Iterator[str]:
    for list_key in _STATEMENT_LISTS:
        for item in _read_list(fields, list_key):
            text = _read_statement_object(item) if isinstance(item, dict) else item
            yield _require_text(text, f'an item in `{list_key}` that is neither a sentence nor {{"text": "..."}}')


def _read_statement_object(item: Mapping[str, Any]) -> object:
    """Return the statement in an assertion that is written as an object, or None if it has none.

    Raises `ValueError` if the object's only text is something to search for, as in
    `{"type": "not_contains", "text": "sorry"}`. A judge that took that text for a statement would give a verdict that
    is meaningless, or the opposite of what the author meant.
    """
    keys = [key for key in _STATEMENT_KEYS if key in item]
    if "text" in item and _MATCHING_TYPE.search(str(item.get("type"))) and not {"value", "pattern"} & item.keys():
        keys.remove("text")
        if not keys:
            raise ValueError(
                f"has an assertion of the type {item['type']}, whose text may be a pattern rather than a sentence; "
                "make it a check, or remove its type"
            )
    return item[keys[0]] if keys else None


def _parse_check(check: object) -> Check:
    if not isinstance(check, dict) or set(check) not in _CHECK_FORMS:
        raise ValueError('has a check that is none of {"file"}, {"file", "matches"}, {"reply"} and {"run"}')
    values = {key: _require_text(value, f"a check whose `{key}` is empty or not text") for key, value in check.items()}
    file, pattern = values.get("file"), values.get("matches", values.get("reply"))
    if file is not None and not paths.is_safe(file := file.replace("\\", "/").removeprefix("./")):
        raise ValueError(
            f"checks {file!r}, which is not a file's path, or is outside the project that the agent works in"
        )
    try:
        re.compile(pattern or "")
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"has the pattern `{pattern}`, which is not a regular expression ({error})") from None
    return Check(file, pattern, values.get("run"))


def _require_text(value: object, problem: str) -> str:
    """Return `value` if it is valid, non-empty text.

    Otherwise raise a `ValueError` with the message "has `problem`".
    """
    if not isinstance(value, str) or not value.strip() or re.search("[\0\ud800-\udfff]", value):
        raise ValueError(f"has {problem}")
    return value
