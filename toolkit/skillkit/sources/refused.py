"""A source that may not be read."""

from skillkit.base.errors import SkillkitError
from skillkit.project.lock import LockEntry
from skillkit.sources.address import Address
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import FilesReader, Snapshot, Source, SourceContext, SourceFiles


class RefusedSource(Source):
    """A source that the project may not read. Reading it raises the `refusal`.

    The error waits until the source is read, as for an unreachable source, so that the command can still handle the
    skills from other sources.
    """

    def __init__(self, address: Address, context: SourceContext, refusal: SkillkitError) -> None:
        super().__init__(address, context)
        self._refusal = refusal

    def resolve(self, version_range: str | None) -> Snapshot:
        raise self._refusal

    def load_locked(self, entry: LockEntry) -> list[SourceSkill]:
        raise self._refusal

    def read_files(self, reader: FilesReader, version_range: str | None = None, pin: str | None = None) -> SourceFiles:
        raise self._refusal
