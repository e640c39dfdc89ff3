"""Turning an ordinary skill into a Copier template, for `template new --from` and for `new -t SKILL`.

Only the name, the title and the description become questions. The rest is rendered as it was saved, except for the keys
that record the skill's history.
"""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from skillkit.base import yamltree
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import collapse_to_line
from skillkit.base.tree import File, Tree
from skillkit.base.yamltree import YamlError
from skillkit.project.installers import gh
from skillkit.scaffold.identity import find_entry
from skillkit.skill import ids
from skillkit.skill.cases import EVALS_FILE
from skillkit.skill.document import SKILL_MD, Document, parse_document, read_document
from skillkit.skill.markdown import Markdown

_FOLDER = "skill"
_SUMMARY_CHARS = 70
_JINJA_OPENING = re.compile(r"\{[{%#]")

_CONFIG = """\
_description: {summary}
_subdirectory: {folder}
_templates_suffix: {suffix}
_envops:
  undefined: jinja2.StrictUndefined
  newline_sequence: {newline}

# The skill that this template was made from. An answer that is left as it was keeps its original layout.
original:
  type: yaml
  when: false
  default:
    name: {name}
    title: {title}
    description: {description}

name:
  type: str
  help: The skill's name, in lowercase letters, digits and hyphens
  default: {default_name}
description:
  type: str
  help: What does the skill do, and when should it be used?
  default: {default_description}
"""
_TITLE_QUESTION = """\
title:
  type: str
  help: What is its title?
  default: "{{ original.title if name == original.name else name | replace('-', ' ') | capitalize }}"
"""
_NAME = "{{ name if name | from_yaml is string else name | to_json }}"

# The start and end of some text, and the Jinja that takes its place.
_Blank = tuple[int, int, str]


def make_template_files(skill: Tree, shown: str) -> Tree:
    """Return the files of a Copier template that renders `skill`. `shown` is the skill's folder, for messages."""
    skill = _drop_history_keys(skill)
    document = read_document(skill)
    text, body_start = document.written, document.written_body_start
    name_span, description_span = (find_entry(text, key, body_start) for key in ("name", "description"))
    if not name_span or not description_span:
        flaw = document.unreadable
        message = f"{shown}/{SKILL_MD}:{flaw.line}: {flaw.message}" if flaw else f"{shown}/{SKILL_MD} can't be read"
        hint = flaw.hint if flaw else "give it frontmatter with a `name:` line and a `description:` line"
        raise SkillkitError(message, hint, code=ErrorCode.UNREADABLE_SKILL)
    around_name = _split_cases_at_name(skill[EVALS_FILE], document.name) if EVALS_FILE in skill else []
    is_all_crlf = all(each.count("\r\n") == each.count("\n") == each.count("\r") for each in (text, *around_name))
    title_span = _find_title(text, body_start)

    def escape(literal: str) -> str:
        # Jinja writes the same line end everywhere. Unless every line ends in CRLF, it is set to write LF, and each CR
        # is written as a Jinja expression so that it is kept.
        return _escape(literal) if is_all_crlf else '{{ "\\r" }}'.join(map(_escape, literal.split("\r")))

    as_written = escape(text[slice(*description_span)])
    new_description = " {{ description | to_json(ensure_ascii=False) }}"
    blanks = [
        _make_name_blank(text, name_span, document),
        (
            *description_span,
            f"{{% if description == original.description %}}{as_written}{{% else %}}{new_description}{{% endif %}}",
        ),
        *([(*title_span, "{{ title }}")] if title_span else []),
    ]
    pieces, done = [], 0
    for start, end, jinja in sorted(blanks):
        pieces += [escape(text[done:start]), jinja]
        done = end
    rendered = {SKILL_MD: "".join(pieces) + escape(text[done:])}
    if around_name:
        rendered[EVALS_FILE] = '"{{ name }}"'.join(map(escape, around_name))

    suffix = _choose_suffix(skill)
    files = {_escape_path(path): file for path, file in skill.items() if path not in rendered}
    files |= {path + suffix: skill[path].with_content(jinja.encode()) for path, jinja in rendered.items()}
    title = text[slice(*title_span)] if title_span else ""
    config = _make_config(document, title, suffix, "\r\n" if is_all_crlf else "\n")
    return Tree(files).move_into(_FOLDER).with_files({"copier.yml": File.from_bytes(config.encode())})


def find_old_name_mentions(skill: Tree, old_name: str) -> Iterator[str]:
    """Yield `path:line` for each line where a copied skill still has `@old_name`, `/old_name` or `skills/.../old_name`.

    The name doesn't count as a plain word, or inside a URL.
    """
    mention = re.compile(rb"(?:(?<![\w.])[@/]|skills/(?:[\w-]+/)*)" + re.escape(old_name.encode()) + rb"(?![\w-])")
    for path, file in skill.items():
        if not file.is_binary and old_name.encode() in (content := file.read()):
            for number, line in enumerate(content.split(b"\n"), 1):
                if mention.search(re.sub(rb"https?://\S+", b"", line)):
                    yield f"{path}:{number}"


def _drop_history_keys(skill: Tree) -> Tree:
    """Return a skill's files without `metadata.renamed-from` and without the keys that `gh skill` added.

    With those keys, a copy would be mistaken for the original.
    """
    if SKILL_MD not in skill:
        return skill
    file = gh.strip_record(skill[SKILL_MD])
    if (document := parse_document(file)).find_node("metadata.renamed-from"):
        with suppress(YamlError):
            file = file.with_content(document.without_key(("metadata", "renamed-from")))
    return skill.with_files({SKILL_MD: file})


def _find_title(text: str, body_start: int) -> tuple[int, int] | None:
    """Return the start and end of the words in the body's first heading, if that is a top-level heading."""
    first = next(iter(Markdown(text, body_start).sections), None)
    start = text.find(first.title, first.start, first.content_start) if first and first.level == 1 else -1
    return (start, start + len(first.title)) if first and first.title and start >= 0 else None


def _make_name_blank(text: str, span: tuple[int, int], document: Document) -> _Blank:
    """Return where the name is in the frontmatter, and the Jinja to put in its place.

    Quotes around the name, and a comment after it, stay.
    """
    start = text.find(document.name, *span) if document.name else -1
    if not document.name or start < 0:
        return *span, f" {_NAME}"
    return start, start + len(document.name), "{{ name }}" if text[start - 1] in "\"'" else _NAME


def _split_cases_at_name(file: File, name: str | None) -> list[str]:
    """Split a file of test cases around the value of its `"skill_name"`, and return the texts before and after it.

    Return an empty list unless the file is valid UTF-8 and has that key with the value `name` exactly once.
    """
    parts = re.split(rf'("skill_name"\s*:\s*){re.escape(json.dumps(name))}', file.read().decode(errors="replace"))
    if len(parts) != 3 or "\ufffd" in parts[0] + parts[2]:
        return []
    return [parts[0] + parts[1], parts[2]]


def _make_config(document: Document, title: str, suffix: str, newline: str) -> str:
    name, description = document.name or "", collapse_to_line(document.description or "")
    values = {
        "summary": collapse_to_line(description.partition(". ")[0].removesuffix("."), _SUMMARY_CHARS),
        "newline": newline,
        "name": name,
        "title": title,
        "description": description,
        "default_name": ids.slugify(name),
        "default_description": _escape(description),
    }
    config = _CONFIG.format(
        folder=_FOLDER, suffix=suffix, **{key: yamltree.quote_scalar(value) for key, value in values.items()}
    )
    return config + (_TITLE_QUESTION if title else "")


def _choose_suffix(paths: Iterable[str]) -> str:
    """Return a suffix to mark the files that Jinja renders. It is one that none of the skill's own files has."""
    suffixes = itertools.chain([".jinja", ".j2"], (f".jinja{number}" for number in itertools.count(2)))
    return next(suffix for suffix in suffixes if not any(f"{suffix}/" in f"{path}/" for path in paths))


def _escape(text: str) -> str:
    """Return Jinja that renders as exactly `text`. Only the lines that look like Jinja are changed."""

    def escape_line(match: re.Match[str]) -> str:
        line = match[0]
        # At the very end, a `{` would join the Jinja that follows it.
        if not _JINJA_OPENING.search(line + "{" if match.end() == len(text) else line):
            return line
        if "endraw" in line:
            return line.replace("{", "{{ '{' }}")
        return f"{{% raw %}}{line}{{% endraw %}}"

    return re.sub(r"[^\r\n]+", escape_line, text)


def _escape_path(path: str) -> str:
    return path.replace("{", "{{ '{' }}") if _JINJA_OPENING.search(path) else path
