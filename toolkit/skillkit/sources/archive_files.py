"""A template or an organisation's standards in an archive, such as a release's asset."""

from skillkit.base.errors import UsageError
from skillkit.base.volume import Kind, ListedVolume
from skillkit.formats.unpack import read_archive
from skillkit.skill.exclusions import reason_by_name
from skillkit.sources.archive import ArchiveSource
from skillkit.sources.source import Files, Reader
from skillkit.sources.transport import refuse_web_page


class ArchiveFilesSource(ArchiveSource):
    """An archive that can also be read for files other than skills."""

    def read_files(self, reader: Reader, version_range: str | None = None, pin: str | None = None) -> Files:
        shown = self.origin.location
        if version_range:
            raise UsageError(f"{shown} has no version tags to match {version_range}", "drop --version")
        file = self.context.transport.get(self.address.url)
        if self.origin.is_remote:
            refuse_web_page(file, shown, "an archive")
        archive = read_archive(file, shown, self.context.spool)
        kinds = dict.fromkeys(archive.files, Kind.FILE) | dict.fromkeys(archive.links, Kind.LINK)
        volume = ListedVolume(kinds, archive.files.__getitem__)
        # Most archives wrap everything in one folder, but standards may also be nothing but `templates/`.
        tops = [(name, kind) for name, kind in volume.entries("").items() if not reason_by_name(name)]
        is_wrapped = len(tops) == 1 and tops[0][1] is Kind.FOLDER
        tree = (reader(volume, tops[0][0]) if is_wrapped else None) or reader(volume, "")
        return Files(self.origin, shown, tree, f"sha256:{file.sha256}")
