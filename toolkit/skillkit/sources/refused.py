"""A source that may not be read."""

from skillkit.base.errors import SkillkitError
from skillkit.project.lock import Locked
from skillkit.sources.address import Address
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Files, Reader, Snapshot, Source, SourceContext


class RefusedSource(Source):
    """Like one that is unreachable, it fails when it is read, so that skills from other sources go ahead."""

    def __init__(self, address: Address, context: SourceContext, refusal: SkillkitError) -> None:
        super().__init__(address, context)
        self._refusal = refusal

    def resolve(self, version_range: str | None) -> Snapshot:
        raise self._refusal

    def load_locked(self, entry: Locked) -> list[SourceSkill]:
        raise self._refusal

    def read_files(self, reader: Reader, version_range: str | None = None, pin: str | None = None) -> Files:
        raise self._refusal
