"""What a source offers: skills, each with the id that it would get."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from skillkit.base import limits, paths
from skillkit.base.errors import ErrorCode, LimitError, SkillkitError
from skillkit.base.progress import track
from skillkit.base.tree import Tree
from skillkit.base.volume import Kind, ListedVolume, Volume
from skillkit.formats.archive import packed_skills
from skillkit.project.origin import Origin
from skillkit.project.settings import SETTINGS_FILE, parse_settings
from skillkit.skill import ids
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.discovery import Found, category_in, discover
from skillkit.skill.document import SKILL_MD, Document, misnamed, read_document
from skillkit.skill.exclusions import is_lfs_pointer, reason_by_name


@dataclass(frozen=True, slots=True)
class SourceSkill:
    """One skill in a source, or the `problem` that keeps it from being installed.

    A catalogue's offer has no `contents` until it is downloaded, and has a `pin` of its own.
    """

    id: str
    where: str
    description: str | None = None
    version: str | None = None
    requires: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    deprecated: str | None = None
    license: str | None = None
    problem: SkillkitError | None = None
    contents: Contents | None = None
    header: Document | None = None
    download: Callable[[], "SourceSkill"] | None = field(default=None, compare=False)
    pin: str | None = None
    newest: str | None = None

    @property
    def name(self) -> str:
        return ids.name_of(self.id)

    @property
    def tree(self) -> Tree:
        return self.contents.tree if self.contents else Tree()

    def downloaded(self) -> "SourceSkill":
        return self.download() if self.download else self


@dataclass(frozen=True)
class Snapshot:
    """A source at one moment. `pin` is its commit or digest; a folder has none, and each skill's digest serves."""

    origin: Origin
    offers: Sequence[SourceSkill]
    pin: str | None = None
    tag: str | None = None
    newest_tag: str | None = None
    signer: str | None = None
    warnings: Sequence[str] = ()

    @cached_property
    def _by_name(self) -> dict[str, list[SourceSkill]]:
        by_name: dict[str, list[SourceSkill]] = {}
        for offer in self.offers:
            by_name.setdefault(offer.name, []).append(offer)
        return by_name

    def named(self, name: str) -> list[SourceSkill]:
        return self._by_name.get(name, [])

    def pin_of(self, offer: SourceSkill) -> str:
        return offer.pin or self.pin or offer.tree.digest


def offer_of(
    category: str, folder_name: str, where: str, contents: Contents, document: Document | None = None
) -> SourceSkill:
    """Lenient with other people's skills: a readable name and description are all that it takes."""
    document = document or read_document(contents.tree)
    name = document.name if document.name and ids.is_valid_name(document.name) else None
    skill_id = paths.join(category, name or ids.slug(folder_name) or ids.slug(document.name or "") or "skill")
    return SourceSkill(
        id=skill_id,
        where=where,
        description=document.description,
        version=document.version,
        requires=document.requires,
        keywords=document.keywords,
        deprecated=document.deprecated,
        license=document.value("license"),
        problem=_problem(skill_id, where, contents, document),
        contents=contents,
        header=document.without_body(),
    )


def _problem(skill_id: str, where: str, contents: Contents, document: Document) -> SkillkitError | None:
    for path, fault in contents.faults.items():
        return SkillkitError(
            f"{paths.join(where, path)} {fault}", "ask its author to store a plain file", code=ErrorCode.BAD_FILE
        )
    if flaw := document.unreadable:
        file = f"{paths.join(where, SKILL_MD)}:{flaw.line}" if SKILL_MD in contents.tree else where or "."
        return SkillkitError(f"{file}: {flaw.message}", flaw.hint, code=ErrorCode.UNREADABLE_SKILL)
    for path, file_ in contents.tree.items():
        if is_lfs_pointer(file_):
            hint = "clone the source, run `git lfs pull`, and install from that folder"
            return SkillkitError(
                f"{paths.join(where, path)} is a Git LFS pointer, not the file itself", hint, code=ErrorCode.LFS
            )
    if not ids.is_safe_id(skill_id):
        return SkillkitError(f"{where} is in a category that can't be a folder here", "ask its author to rename it")
    return None


def offers_in(volume: Volume, start: str, root_name: str, above: str = "") -> list[SourceSkill]:
    """The skills at or below `start`. `above` is the way to the volume's root from a skills folder above it."""
    skills_folders = [paths.join(above, folder) for folder in _configured_folder(volume)]
    offers = []
    for found in track(discover(volume, [start]), "Reading"):
        category = category_in(paths.join(above, found.folder), skills_folders)
        offers.append(_read_offer(volume, found, category, found.folder.rpartition("/")[2] or root_name))
    return distinct(offers)


def _read_offer(volume: Volume, found: Found, category: str, folder_name: str) -> SourceSkill:
    if found.file_name != SKILL_MD:
        return offer_of(category, folder_name, found.folder, Contents(Tree()), misnamed(found.file_name))
    try:
        return offer_of(
            category, folder_name, found.folder, read_contents(volume, found.real_folder, exclude=found.exclude)
        )
    except SkillkitError as error:
        if type(error) not in (SkillkitError, LimitError):
            raise
        return SourceSkill(paths.join(category, ids.slug(folder_name) or "skill"), found.folder, problem=error)


def _configured_folder(volume: Volume) -> list[str]:
    """The source's own `skills-dir`, which is no part of its skills' categories."""
    if volume.entries("").get(SETTINGS_FILE) is not Kind.FILE:
        return []
    try:
        folder = parse_settings(volume.read(SETTINGS_FILE).head(limits.MIB)).skills_dir
    except SkillkitError:
        return []
    return [folder] if folder else []


def offers_in_archive(archive: Tree, shown: str, stem: str) -> list[SourceSkill]:
    if packed := packed_skills(archive, shown):
        offers = [
            offer_of(ids.category_of(key), ids.name_of(key), ids.name_of(key), read_contents(ListedVolume.of(tree), ""))
            for key, tree in packed.items()
        ]
        return distinct(offers)
    tops = {top for path in archive if not reason_by_name(top := path.partition("/")[0])}
    if len(tops) == 1 and (wrapper := tops.pop()) not in archive:
        archive, stem = archive.below(wrapper), wrapper
    return offers_in(ListedVolume.of(archive), "", stem)


def distinct(offers: Iterable[SourceSkill]) -> list[SourceSkill]:
    """Identical copies count once, as the first. Different skills of one name are each marked as a collision."""
    by_name: dict[str, list[SourceSkill]] = {}
    for offer in offers:
        namesakes = by_name.setdefault(offer.name, [])
        if not (offer.tree and any(other.tree == offer.tree for other in namesakes)):
            namesakes.append(offer)
    result = []
    for name, namesakes in by_name.items():
        sound = [offer for offer in namesakes if offer.problem is None]
        if len(sound) > 1:
            message = (
                f"{' and '.join(offer.where or '.' for offer in sound[:5])} are different skills, both named {name}"
            )
            collision = SkillkitError(message, "choose one by its id or folder, with -s", code=ErrorCode.COLLISION)
            namesakes = [offer if offer.problem else replace(offer, problem=collision) for offer in namesakes]
        result += namesakes
    return sorted(result, key=lambda offer: offer.id)
