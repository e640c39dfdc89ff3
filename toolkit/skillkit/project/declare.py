"""Adding to `skills` and `skip` in the settings, while keeping people's comments and layout."""

from collections.abc import Sequence
from dataclasses import replace

from skillkit.base import yaml_edit, yamltree
from skillkit.base.errors import SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import decode
from skillkit.project.declaration import Declaration
from skillkit.project.settings import CANNOT_EDIT_SETTINGS, INITIAL_SETTINGS, parse_settings


def add_declaration(data: bytes | None, new: Declaration) -> bytes:
    """Return the settings file with `new` declared.

    An existing entry for the same source is extended or given the new range, unless that entry has a `when`. If the
    entry has another range and selects skills that `new` doesn't, it keeps its range, and `new` gets its own entry.
    """
    data = INITIAL_SETTINGS.encode() if data is None else data
    before = _parse_declarations(data)
    after = _merge_declaration(before, new)
    try:
        text, encoding = decode(data)
        for position, (old, changed) in enumerate(zip(before, after, strict=False)):
            if old != changed:
                text = _replace_entry(text, position, old, changed)
        if len(after) > len(before):
            text = yaml_edit.append_item(text, ["skills"], _format_fields(new))
        if _parse_declarations(text.encode()) == after:
            return encoding.encode(text)
    except (SkillkitError, yamltree.YamlError):
        pass
    entry = yaml_edit.format_flow_mapping(_format_fields(new))
    hint = Hint("add this under skills by hand, and run ", Command("sync"), f": - {entry}")
    raise SkillkitError(CANNOT_EDIT_SETTINGS, hint)


def add_skips(data: bytes | None, names: Sequence[str]) -> bytes:
    """Return the settings file with `names` added to `skip`."""
    text, encoding = decode(INITIAL_SETTINGS.encode() if data is None else data)
    try:
        for name in names:
            text = yaml_edit.append_item(text, ["skip"], yamltree.format_scalar(name))
    except yamltree.YamlError:
        hint = f"add {', '.join(names)} to `skip` by hand"
        raise SkillkitError(CANNOT_EDIT_SETTINGS, hint) from None
    return encoding.encode(text)


def _parse_declarations(data: bytes) -> list[Declaration]:
    return [replace(declaration, place="") for declaration in parse_settings(data).skills]


def _merge_declaration(declarations: Sequence[Declaration], new: Declaration) -> list[Declaration]:
    """Return the declarations with `new` merged into an entry for the same source and range, or else appended."""
    combined = [_give_way_to(new, each) if _has_same_source(each, new) else each for each in declarations]
    for number, each in enumerate(combined):
        if _has_same_source(each, new) and each.version == new.version:
            select = tuple(dict.fromkeys((*each.select, *new.select))) if each.select and new.select else ()
            combined[number] = replace(each, select=select)
            return combined
    return [*combined, new]


def _has_same_source(old: Declaration, new: Declaration) -> bool:
    """Return whether `old` is an unconditional declaration for the same source as `new`."""
    return not old.when and old.source.removeprefix("./").rstrip("/") == new.source.removeprefix("./").rstrip("/")


def _give_way_to(new: Declaration, old: Declaration) -> Declaration:
    """Return the declaration `old`, changed where possible so that it doesn't contradict the range of `new`.

    If `new` selects all the skills of `old`, the result has the new range. Otherwise the skills that `new` selects are
    removed from the result's `select` list. If `old` has no such list, it is unchanged, and the two may still disagree.
    """
    if old.version == new.version:
        return old
    rest = tuple(word for word in old.select if word not in new.select)
    if not new.select or (old.select and not rest):
        return replace(old, version=new.version)
    return replace(old, select=rest)


def _replace_entry(text: str, position: int, old: Declaration, new: Declaration) -> str:
    """Return the settings file with one declaration replaced.

    If the new one only selects more skills, the entry keeps its layout.
    """
    select_path = ("skills", position, "select")
    has_only_grown = old.version == new.version and old.select == new.select[: len(old.select)]
    if not (has_only_grown and isinstance(yaml_edit.find_node(text, select_path), yamltree.Items)):
        return yaml_edit.set_value(text, ("skills", position), yaml_edit.format_flow_mapping(_format_fields(new)))
    for word in new.select[len(old.select) :]:
        text = yaml_edit.append_item(text, select_path, yamltree.format_scalar(word))
    return text


def _format_fields(declaration: Declaration) -> dict[str, str]:
    """Return the keys of a declaration, each with its value as YAML."""
    fields = {"source": yamltree.format_scalar(declaration.source)}
    if declaration.select:
        fields["select"] = f"[{', '.join(map(yamltree.format_scalar, declaration.select))}]"
    if declaration.version:
        fields["version"] = yamltree.quote_scalar(declaration.version)
    if declaration.required:
        fields["required"] = "true"
    return fields
