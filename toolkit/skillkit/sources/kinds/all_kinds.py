"""The register of every kind of source.

To add a kind, subclass `Source` in a module of this folder, add a `SourceKind` in `project/origin.py` and a case below,
and recognise what users type for it in `sources/parse_address.py`.
"""

from typing import TYPE_CHECKING

from skillkit.project.origin import SourceKind
from skillkit.sources.address import Address
from skillkit.sources.source import Source, SourceContext

if TYPE_CHECKING:
    from skillkit.sources.guess import SourceOpener


def create_source(address: Address, context: SourceContext, opener: "SourceOpener") -> Source:
    """Create the source for an address.

    Each kind's module is imported only when it is used, which keeps start-up short.
    """
    if not address.is_exact:
        from skillkit.sources.guess import GuessedSource

        return GuessedSource(address, context, opener)
    match address.origin.kind:
        case SourceKind.FOLDER:
            from skillkit.sources.kinds.folder import FolderSource

            return FolderSource(address, context)
        case SourceKind.ARCHIVE:
            from skillkit.sources.kinds.archive import ArchiveSource

            return ArchiveSource(address, context)
        case SourceKind.FILE:
            from skillkit.sources.kinds.skill_file import SkillFileSource

            return SkillFileSource(address, context)
        case SourceKind.GIT:
            from skillkit.sources.kinds.git.source import GitSource

            return GitSource(address, context, opener.open_remote(address))
        case SourceKind.CATALOGUE:
            from skillkit.sources.kinds.catalogue import CatalogueSource

            return CatalogueSource(address, context)
        case SourceKind.BUILT_IN:
            from skillkit.sources.kinds.built_in import BuiltInSource

            return BuiltInSource(address, context)
