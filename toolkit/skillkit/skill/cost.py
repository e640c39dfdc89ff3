"""How much of an agent's context a skill takes, at each of the three stages at which agents load it."""

import codecs
from collections.abc import Iterable
from typing import NamedTuple

from skillkit.base.tree import File, Tree
from skillkit.skill.document import SKILL_MD, Document

CHARS_PER_TOKEN = 4
BODY_CHARS = 20_000
BODY_LINES = 500
LISTING_CHARS = 8_000


class Cost(NamedTuple):
    """Characters that an agent loads always (name and description), on activation (the body) and on demand."""

    always: int = 0
    on_activation: int = 0
    on_demand: int = 0


def measure_cost(document: Document, tree: Tree) -> Cost:
    """Count the characters that an agent loads from a skill at each stage."""
    on_demand = sum(count_characters(file) for path, file in tree.items() if path != SKILL_MD)
    return Cost(count_listing_chars(document), len(document.body) - document.body.count("\r\n"), on_demand)


def count_listing_chars(document: Document) -> int:
    """Count the characters that a skill adds to the list of skills, which an agent always has loaded."""
    return len(document.name or "") + len(document.description or "")


def sum_costs(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*((cost.always, cost.on_activation, cost.on_demand) for cost in costs), strict=True)))


def estimate_tokens(characters: int) -> int:
    return -(-characters // CHARS_PER_TOKEN)


def count_characters(file: File) -> int:
    """Count a file's characters. A binary file counts as none, since an agent uses it without reading it."""
    return 0 if file.is_binary else sum(map(len, codecs.iterdecode(file.read_chunks(), "utf-8", "replace")))
