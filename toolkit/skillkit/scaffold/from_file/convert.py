"""Converting the file that `new --from` names (the original) into a skill, and telling the user what that changes."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from skillkit.agents.instruction_files import (
    ALWAYS_KEY,
    BY_NAME_KEY,
    SCOPE_KEY,
    SPECIAL_SYNTAX,
    TRIGGER_KEY,
    TRIGGERS,
    Loading,
    list_agents_reading_key,
)
from skillkit.base import paths, yamltree
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.symlinks import is_link
from skillkit.base.text import collapse_to_line, count, detect_newline, join_truncated, make_printable
from skillkit.base.tree import File, Tree
from skillkit.git.repository import Repository
from skillkit.git.working_tree import find_ignored_files, find_repository_root
from skillkit.project.project import Project
from skillkit.project.records import GenerationRecord
from skillkit.scaffold import retrofit
from skillkit.scaffold.from_file.links import Body, prepare_body, remove_section
from skillkit.scaffold.from_file.original import Original, drop_comments
from skillkit.scaffold.identity import quote_value
from skillkit.skill.cost import count_listing_chars, estimate_tokens
from skillkit.skill.document import DESCRIPTION_CHARS, SKILL_MD, Document, read_document
from skillkit.transaction.plan import Delete, Put, Step
from skillkit.transaction.seen import Seen

# In `[message]`, the brackets are part of the hint, though YAML takes them for a list.
_ALWAYS_TEXT = ("argument-hint",)
_LINE_CHARS = 200
_MOST_LISTED = 20


class Converted(NamedTuple):
    """The new skill's files, the `steps` that take the text out of the original, and what to tell the user."""

    tree: Tree
    steps: Sequence[Step]
    notes: Sequence[str]
    warnings: Sequence[str]


def convert(project: Project, original: Original, folder: Path, record: GenerationRecord) -> Converted:
    """Make a skill from the file that `--from` names.

    The skill has that file's text, plus the frontmatter keys, required sections and files that the template adds.

    The text never goes through the template, so nothing in it can be taken for Jinja.
    """
    description = str(record.answers.get("description") or draft_description(original))
    body, newline = prepare_body(original, project.root, folder), detect_newline(original.page.text)
    front = _write_frontmatter(original, folder.name, description).replace("\n", newline)
    gap = "" if body.text.startswith(("\n", "\r\n")) else newline
    # Whatever the original's encoding, agents read only UTF-8, and some miss frontmatter after a byte-order mark.
    ours = Tree({SKILL_MD: File.from_bytes((front + gap + body.text).encode())})
    if flaw := read_document(ours).unreadable:
        message = f"the keys of {original.shown} can't be carried over: {flaw.message}"
        raise SkillkitError(message, flaw.hint, code=ErrorCode.BAD_FILE)
    required_sections = [title for policy in project.policies for title in policy.sections]
    tree = retrofit.add_missing_parts(ours, record.render, required_sections)
    document = read_document(tree)
    return Converted(
        tree,
        [_plan_removal(original, folder)] if original.move else [],
        list(_list_notes(original, document)),
        list(_list_warnings(project, original, document, body)),
    )


def _plan_removal(original: Original, folder: Path) -> Step:
    """Return the step that deletes the original, or takes the section out of it."""
    seen = Seen.from_file(original.file)
    if not original.section:
        return Delete(original.path, seen, backup=True)
    rest = remove_section(original, original.section, folder)
    return Put(original.path, File.from_bytes(original.encoding.encode(rest)), seen, backup=True)


def read_description(original: Original) -> str | None:
    """Return the description in the original file's frontmatter.

    Return None if only one section is converted, since that description is about the whole file.
    """
    entry = None if original.section else original.keys.get("description")
    return (entry.prose or None) if entry else None


def draft_description(original: Original) -> str:
    """Return a description made from the text's first words, for the author to rewrite."""
    first_words = re.search(r"\w.*", drop_comments(original.text))
    subject = original.title or (first_words[0] if first_words else original.path.stem)
    subject = make_printable(collapse_to_line(subject, _LINE_CHARS)).rstrip(".:")
    if original.globs:
        occasion = f"working on {join_truncated(original.globs)}"
    elif original.title:
        occasion = f'the task involves "{subject}"'
    else:
        occasion = "the user asks for that"
    return collapse_to_line(f"{subject}. Use when {occasion}.", DESCRIPTION_CHARS)


def _list_carried_keys(original: Original) -> dict[str, str]:
    """Return the frontmatter keys that the skill takes over from the original, other than its name and description.

    Each maps to the YAML that follows its colon.
    """
    carried = {}
    for key, entry in original.keys.items():
        if key in original.kind.shared_keys:
            is_yaml = entry.node is not None and key not in _ALWAYS_TEXT and entry.written[0].isspace()
            carried[key] = entry.written if is_yaml else f" {quote_value(entry.text)}"
    if original.loading is Loading.FOR_FILES:
        carried[SCOPE_KEY] = "".join(f"\n  - {quote_value(glob)}" for glob in original.globs)
    if original.loading is Loading.BY_NAME:
        carried[BY_NAME_KEY] = " true"
    return carried


def _list_dropped_keys(original: Original, name: str) -> list[str]:
    """Return the original's frontmatter keys that have no equivalent in a skill, with their values."""
    understood = {"description", ALWAYS_KEY, original.kind.scope_key, *original.kind.shared_keys}
    if TRIGGER_KEY in original.keys and original.keys[TRIGGER_KEY].text in TRIGGERS:
        understood.add(TRIGGER_KEY)
    return [
        f"{key}: {collapse_to_line(entry.text, _LINE_CHARS)}"
        for key, entry in original.keys.items()
        if key not in understood and (key, entry.text) != ("name", name)
    ]


def _write_frontmatter(original: Original, name: str, description: str) -> str:
    keys = {
        "name": f" {yamltree.format_scalar(name)}",
        "description": f" {quote_value(description)}",
        **_list_carried_keys(original),
    }
    return "---\n" + "".join(f"{key}:{value}\n" for key, value in keys.items()) + "---\n"


def _list_notes(original: Original, skill: Document) -> Iterator[str]:
    """Yield notes on how much context the skill saves, when agents load it, and what happens to the original file."""
    yield _describe_saving(original, count_listing_chars(skill))
    if original.loading is Loading.FOR_FILES:
        readers = " and ".join(list_agents_reading_key(SCOPE_KEY))
        yield f"{readers} use the skill only for the files in `{SCOPE_KEY}`; other agents go by the description alone"
    if original.loading is Loading.BY_NAME:
        yield (
            f"`{BY_NAME_KEY}` makes the skill load only when a user calls it by name; "
            "delete that key to let agents choose it"
        )
    what = f'"{original.section.title}" in {original.shown}' if original.section else original.shown
    if original.move:
        yield f"--move deletes {what}, and keeps a backup"
    else:
        risk = "" if original.loading is Loading.UNKNOWN else ", so agents may load the text twice until you delete it"
        yield f"{what} was left as it is{risk}"


def _list_warnings(project: Project, original: Original, skill: Document, body: Body) -> Iterator[str]:
    """Yield a warning for each thing that no longer works as it did in the original."""
    if original.loading in (Loading.ALWAYS, Loading.FOR_FILES):
        when = "always" if original.loading is Loading.ALWAYS else "to every matching file"
        yield (
            f"the original text applied {when}, but a skill applies only when an agent picks it; "
            "a rule that must never be missed is better left out of skills"
        )
    if original.folder and (others := [glob for glob in original.globs if not glob.startswith(f"{original.folder}/")]):
        yield (
            f"the rule was for {original.folder}, but the patterns in `{SCOPE_KEY}` start at the project's root; "
            f"if {join_truncated(others)} is relative to {original.folder}, put {original.folder}/ before it"
        )
    if skill.description == draft_description(original):
        yield (
            "agents pick a skill by its description, and this description was only taken from the start of the text; "
            "rewrite it"
        )
    if dropped := _list_dropped_keys(original, skill.name or ""):
        yield f"a skill has no equivalent of these keys, so they were left out: {'; '.join(dropped)}"
    for pattern, reason in SPECIAL_SYNTAX.items():
        if found := dict.fromkeys(collapse_to_line(each, 60) for each in re.findall(pattern, body.text)):
            yield f"the text still has {join_truncated(found)}, but {reason}"
    yield from _warn_about_linked_files(project, body)
    if _is_ignored_by_git(original.path):
        yield f"git ignores {original.shown}, so check that its text is meant for everyone before you commit the skill"
    if original.move:
        yield from _warn_about_dangling_links(project, original)


def _describe_saving(original: Original, listed: int) -> str:
    """Return a sentence on how much context the skill saves.

    `listed` is the number of characters in the skill's name and description.
    """
    size = len(original.text.strip().replace("\r\n", "\n"))
    verb = "saves" if original.move else "would save"
    amounts = f"{size:,} characters were loaded {original.loading.value}, and the skill's listing has {listed:,}"
    if original.loading is Loading.UNKNOWN:
        return f"context: no agent is known to load {original.shown} by itself, so there may be nothing to save"
    if original.loading not in (Loading.ALWAYS, Loading.FOR_FILES):
        return f"context: this {original.kind.title} was loaded {original.loading.value}, so the skill saves nothing"
    if size <= listed:
        return f"context: {amounts}, so it saves nothing"
    saved = f"{count(size - listed, 'character')} (about {count(estimate_tokens(size - listed), 'token')})"
    if original.loading is Loading.ALWAYS:
        return f"context: {amounts}, so moving it {verb} {saved} in each request that doesn't use the skill"
    return (
        f"context: {amounts}, so moving it {verb} at most {saved} in a request about matching files, "
        "and nothing in other requests"
    )


def _warn_about_linked_files(project: Project, body: Body) -> Iterator[str]:
    if existing := [project.show(path) for path in body.linked if os.path.exists(path)]:
        yield (
            f"links to {join_truncated(existing, _MOST_LISTED)} were repaired, but lead out of the skill; "
            "before you share it, copy those files into the skill"
        )
    if missing := [project.show(path) for path in body.linked if not os.path.exists(path)]:
        yield f"the text links to files that don't exist: {join_truncated(missing, _MOST_LISTED)}"
    if body.references:
        listed = join_truncated(body.references, _MOST_LISTED)
        yield (
            f"most agents don't load the file that {listed} refers to in a skill; "
            "write a sentence that says when to read it"
        )


def _is_ignored_by_git(path: Path) -> bool:
    repository = find_repository_root(path.parent)
    return repository is not None and bool(find_ignored_files(repository, [paths.make_relative(path, repository)]))


def _warn_about_dangling_links(project: Project, original: Original) -> Iterator[str]:
    """Yield warnings about the pages and symlinks that still point to the moved text.

    Only the files that git lists are searched, and the symlinks beside the original.
    """
    name = original.path.name
    if original.section:
        if pages := _find_pages_with_words(project, original, [f"{name}#{old}" for old in original.anchors_in_skill]):
            yield f"links to that section of {name} are still in {join_truncated(pages)}"
        changed = {f"{name}#{old}": new for old, new in original.anchors_left_behind.items() if old != new}
        if changed and (pages := _find_pages_with_words(project, original, list(changed))):
            changes = join_truncated(f"{old} becomes #{new}" for old, new in changed.items())
            yield f"repeated headings are renumbered ({changes}), so correct the links in {join_truncated(pages)}"
        return
    if pages := _find_pages_with_words(project, original, [name]):
        yield f"{name} is still mentioned in {join_truncated(pages)}"
    if links := _find_symlinks_to(project, original.path):
        yield f"with {original.shown} gone, these symlinks lead nowhere: {join_truncated(links)}"


def _find_pages_with_words(project: Project, original: Original, words: list[str]) -> list[str]:
    """Return the project's other Markdown pages that contain any of the words."""
    pages = [project.root / path for path in Repository(project.root).find_files_with_words(words, ["*.md", "*.mdc"])]
    return [project.show(page) for page in pages if page != original.path]


def _find_symlinks_to(project: Project, target: Path) -> list[str]:
    """Return the project's symlinks to a file. CLAUDE.md, for example, is often a symlink to AGENTS.md."""
    files = [project.root / path for path in Repository(project.root).list_files(with_untracked=True)]
    links = filter(is_link, sorted({*files, *target.parent.iterdir()}))
    return [project.show(link) for link in links if paths.resolve(link) == target]
