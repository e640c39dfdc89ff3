"""Validating the YAML files that people write. One definition, a `Shape`, checks a file and gives its JSON Schema."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, Protocol

from skillkit.base import yamltree
from skillkit.base.errors import ErrorCode, SkillkitError, did_you_mean
from skillkit.base.frozen import frozen
from skillkit.base.markers import RESOLVE_HINT, has_markers
from skillkit.base.text import UndecodableError, decode
from skillkit.base.yamltree import Items, Node, Scalar, Table


class MismatchError(Exception):
    def __init__(self, node: Node, message: str, hint: str) -> None:
        super().__init__(message)
        self.line = node.line
        self.hint = hint


class Shape(Protocol):
    """What a YAML value must look like.

    `read` validates a node and returns its value. Its error messages refer to the node as `name`. `to_json_schema`
    returns the JSON Schema.
    """

    def read(self, node: Node, name: str) -> Any: ...

    def to_json_schema(self) -> dict[str, Any]: ...


@frozen
class TextShape:
    """The shape of a scalar that is read as text, and never as a number or a bool.

    `validate` returns what is wrong with a value, or None if the value is valid.
    """

    example: str
    validate: Callable[[str], str | None] | None = None

    def read(self, node: Node, name: str) -> str:
        hint = f"write it like {self.example}"
        if not isinstance(node, Scalar) or not node.text.strip():
            raise MismatchError(node, f"{name} must be one piece of text", hint)
        if not node.text.strip().replace("\u3000", " ").isprintable():  # Japanese keyboards type this wide space.
            raise MismatchError(node, f"{name} has an invisible character in {node.text!a}", "type it again")
        if node.plain and node.text[0] in "\u201c\u2018\u201e":
            raise MismatchError(node, f"{name} has curly quotes around {node.text}", 'use straight quotes (")')
        if self.validate and (problem := self.validate(node.text.strip())):
            raise MismatchError(node, f"{name}: {node.text!r} {problem}", hint)
        return node.text.strip()

    def to_json_schema(self) -> dict[str, Any]:
        return {"type": "string", "minLength": 1}


@frozen
class ChoiceShape:
    options: Sequence[str]

    def read(self, node: Node, name: str) -> str:
        text = node.text if isinstance(node, Scalar) else ""
        if text not in self.options:
            hint = did_you_mean(text, self.options, f"use one of {', '.join(self.options)}")
            raise MismatchError(node, f"{name} can't be {text!r}" if text else f"{name} must be one word", hint)
        return text

    def to_json_schema(self) -> dict[str, Any]:
        # Editors that follow YAML 1.1 read a bare `off` as false.
        return {"enum": [*self.options, *([False] if "off" in self.options else [])]}


class CountShape:
    def read(self, node: Node, name: str) -> int:
        if not isinstance(node, Scalar) or not re.fullmatch(r"[1-9][0-9_]{0,15}(?<!_)", node.text.replace("__", "!")):
            raise MismatchError(node, f"{name} must be a whole number above zero", "write digits only, like 8000")
        return int(node.text)

    def to_json_schema(self) -> dict[str, Any]:
        return {"type": "integer", "minimum": 1}


class YesOrNo:
    def read(self, node: Node, name: str) -> bool:
        text = node.text.lower() if isinstance(node, Scalar) else ""
        if text not in ("true", "false"):
            raise MismatchError(node, f"{name} must be true or false", "write one of those two words")
        return text == "true"

    def to_json_schema(self) -> dict[str, Any]:
        return {"type": "boolean"}


class AnswerShape:
    """The shape of an answer to a template's question. Any value is accepted, and Copier converts it later."""

    def read(self, node: Node, name: str) -> Any:
        return yamltree.unwrap(node)

    def to_json_schema(self) -> dict[str, Any]:
        return {}


@frozen
class ListOf:
    item: Shape

    def read(self, node: Node, name: str) -> tuple[Any, ...]:
        if not isinstance(node, Items):
            raise MismatchError(node, f"{name} must be a list", "write it like [first, second]")
        return tuple(self.item.read(item, name) for item in node.items)

    def to_json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": self.item.to_json_schema()}


@frozen
class OneOrMore:
    """A list of at least one item. A single item needs no brackets.

    An empty list is refused, since the way to say "all" is to leave the key out.
    """

    item: Shape

    def read(self, node: Node, name: str) -> tuple[Any, ...]:
        items = (self.item.read(node, name),) if isinstance(node, Scalar) else ListOf(self.item).read(node, name)
        if not items:
            raise MismatchError(node, f"{name} is an empty list", f"put something in it, or leave {name} out")
        return items

    def to_json_schema(self) -> dict[str, Any]:
        return {"anyOf": [self.item.to_json_schema(), ListOf(self.item).to_json_schema() | {"minItems": 1}]}


@frozen
class MapOf:
    key: Shape
    value: Shape

    def read(self, node: Node, name: str) -> dict[str, Any]:
        entries = reversed(list(_require_table(node, name).list_entries()))
        read = {
            self.key.read(key, f"a key of {name}"): self.value.read(value, f"`{key.text}`") for key, value in entries
        }
        return dict(reversed(read.items()))

    def to_json_schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "propertyNames": self.key.to_json_schema(),
            "additionalProperties": self.value.to_json_schema(),
        }


@frozen
class ObjectShape:
    """A mapping with known keys, each with a shape and a description.

    A key with no value counts as absent.

    If there is a `shorthand` key, it is required, and a bare scalar stands for its value. With `needs_values`, a key
    without a value is an error. Use that where an absent key means "all", so that a forgotten value can't select
    everything. The keys in `mandatory` must be given.
    """

    fields: Mapping[str, tuple[Shape, str]] = field(default_factory=dict)
    shorthand: str | None = None
    needs_values: bool = False
    mandatory: tuple[str, ...] = ()

    def read(self, node: Node, name: str) -> dict[str, Any]:
        if self.shorthand and isinstance(node, Scalar):
            return {self.shorthand: self.fields[self.shorthand][0].read(node, name)}
        values: dict[str, Any] = {}
        for key, value in _require_table(node, name).list_entries():
            if key.text not in self.fields:
                hint = did_you_mean(key.text, self.fields, f"the keys are {', '.join(self.fields)}")
                raise MismatchError(key, f"{key.text!r} is not a key of {name}", hint)
            key_name = f"`{key.text}`"
            if not (isinstance(value, Scalar) and value.kind == "null"):
                values.setdefault(key.text, self.fields[key.text][0].read(value, key_name))
            elif self.needs_values and key.text not in self._mandatory_keys:
                raise MismatchError(key, f"{key_name} has no value", f"give it one, or leave {key_name} out")
        for missing in (each for each in self._mandatory_keys if each not in values):
            raise MismatchError(node, f"`{missing}` is missing under {name}", f"add `{missing}:` and its value here")
        return values

    @property
    def _mandatory_keys(self) -> tuple[str, ...]:
        return (self.shorthand, *self.mandatory) if self.shorthand else self.mandatory

    def to_json_schema(self) -> dict[str, Any]:
        no_value = [] if self.needs_values else [{"type": "null"}]
        properties = {
            key: {"description": description, "anyOf": [shape.to_json_schema(), *no_value]}
            for key, (shape, description) in self.fields.items()
        }
        table: dict[str, Any] = {"type": "object", "properties": properties, "additionalProperties": False}
        if self._mandatory_keys:
            table["required"] = list(self._mandatory_keys)
        return {"anyOf": [self.fields[self.shorthand][0].to_json_schema(), table]} if self.shorthand else table


def _require_table(node: Node, name: str) -> Table:
    if not isinstance(node, Table):
        raise MismatchError(node, f"{name} must be lines of key: value", "put a space after each colon")
    return node


def load(data: bytes, shown: str, shape: ObjectShape, name: str) -> tuple[dict[str, Any], Table | None]:
    """Validate a YAML file against `shape`. Return its values, and its nodes for callers that need line numbers."""
    if has_markers(data):
        raise SkillkitError(f"{shown} has merge conflict markers", RESOLVE_HINT, code=ErrorCode.INVALID_SETTINGS)
    try:
        root = yamltree.parse(decode(data)[0])
        for key, first in yamltree.find_repeated_keys(root):
            raise MismatchError(key, f"`{key.text}` is already set on line {first.line}", "keep one of the two")
        return (shape.read(root, name), _require_table(root, name)) if root else ({}, None)
    except (UndecodableError, MismatchError) as error:
        raise SkillkitError(f"{shown}:{error.line}: {error}", error.hint, code=ErrorCode.INVALID_SETTINGS) from None
    except yamltree.YamlError as error:
        line, cause, hint = yamltree.explain(error, decode(data)[0])
        raise SkillkitError(f"{shown}:{line}: not valid YAML: {cause}", hint, code=ErrorCode.INVALID_SETTINGS) from None
