"""Deciding which of a source's skills the user means."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.text import count, join_truncated
from skillkit.project.origin import SourceKind
from skillkit.project.skills import unknown_skill
from skillkit.skill.document import SKILL_MD
from skillkit.sources.offer import Snapshot, SourceSkill

Picker = Callable[[Sequence[SourceSkill]], Sequence[SourceSkill]]


def _offered(snapshot: Snapshot) -> list[SourceSkill]:
    """The source's skills, or a refusal that names any near miss."""
    if not snapshot.offers:
        detail = f" ({snapshot.warnings[0]})" if snapshot.warnings else ""
        where = paths.join(str(snapshot.origin), snapshot.origin.path if snapshot.origin.kind is SourceKind.GIT else "")
        raise SkillkitError(
            f"there are no skills in {where}{detail}",
            f"a skill is a folder with a {SKILL_MD}",
            code=ErrorCode.NO_SKILLS,
        )
    return list(snapshot.offers)


def choose(
    snapshot: Snapshot, words: Sequence[str], *, everything: bool, picker: Picker | None = None
) -> list[SourceSkill]:
    offers = _offered(snapshot)
    if words:
        chosen = {offer.where: offer for word in words for offer in _matching(word, offers, snapshot)}
        return without_lone_collisions(list(chosen.values()))
    is_hopeless = all(offer.problem and offer.problem.code != ErrorCode.COLLISION for offer in offers)
    if everything or len(offers) == 1 or is_hopeless or snapshot.origin.kind is SourceKind.ARCHIVE:
        return offers
    if picker is None:
        message = f"{snapshot.origin} has {count(len(offers), 'skill')}: {join_truncated(offer.id for offer in offers)}"
        raise UsageError(message, "choose with -s SKILL or --all; --list shows them", code=ErrorCode.CHOICE_NEEDED)
    return without_lone_collisions(picker(offers))


def _matching(word: str, offers: Sequence[SourceSkill], snapshot: Snapshot) -> list[SourceSkill]:
    word = word.replace("\\", "/").removesuffix("/")
    found = (
        [offer for offer in offers if word in (offer.id, offer.where)]
        or [offer for offer in offers if offer.name == word]
        or [offer for offer in offers if word == "*" or offer.id.startswith(word + "/")]
    )
    for skipped in (warning for warning in snapshot.warnings if not found and f"({word})" in warning):
        raise SkillkitError(skipped, "ask the catalogue's owner to publish it again")
    if not found:
        raise unknown_skill(word, [offer.id for offer in offers], str(snapshot.origin))
    return found


def without_lone_collisions(chosen: Sequence[SourceSkill]) -> list[SourceSkill]:
    """Two skills of one name collide only if both are chosen."""
    colliding = [offer.name for offer in chosen if offer.problem and offer.problem.code == ErrorCode.COLLISION]
    alone = {name for name in colliding if colliding.count(name) == 1}
    return [replace(offer, problem=None) if offer.name in alone else offer for offer in chosen]
