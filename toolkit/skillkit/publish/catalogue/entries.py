"""Building a catalogue's index from the one that is published and the project's skills. A version never changes."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import track
from skillkit.base.spool import Spool
from skillkit.base.text import join_truncated
from skillkit.base.tree import File, Tree
from skillkit.base.versions import Range, is_lower, is_same_version, parse_version
from skillkit.formats.archive import list_archive_entries
from skillkit.formats.index import (
    INDEX_FOLDER,
    INDEX_PATH,
    CatalogueEntry,
    Index,
    Publisher,
    Release,
    dump_index,
    parse_index,
)
from skillkit.project.skills import LocalSkill, make_unknown_skill_error
from skillkit.publish.catalogue.archives import Archives, find_archives
from skillkit.publish.catalogue.publisher import is_same_project, merge_publishers
from skillkit.publish.catalogue.site import layout
from skillkit.publish.catalogue.site.history import MOST_COMPARED, label_release
from skillkit.publish.catalogue.site.pages import PublishedSkill, SiteOptions, build_site
from skillkit.publish.prepare import PreparedSkill
from skillkit.skill import ids
from skillkit.skill.document import Document, read_document


class CatalogueBuilder:
    """Starts from the published catalogue, takes additions and removals, and then builds all of its files."""

    def __init__(self, folder: Path, shown: str, publisher: Publisher, take_over: Collection[str]) -> None:
        self._publisher = publisher
        self._take_over = take_over
        self._folder = folder
        self._shown = shown
        self._spool = Spool()
        self._archives = Archives(folder, shown, self._spool)
        index = _read_index(folder, shown)
        self._old_entries = {entry.name: entry for entry in index.entries}
        self._entries = dict(self._old_entries)
        self._withdrawn = {entry.name: entry for entry in index.withdrawn}
        self._owners = self._withdrawn | self._old_entries
        self._old_archives = {
            path
            for entry in (*index.withdrawn, *index.entries)
            for release in entry.releases
            for path in _list_archive_paths(entry.name, release)
        }
        self._project_urls: set[str] = set()  # The releases that match the project's skills as they are now.
        self._needing_new_version: list[PreparedSkill] = []
        self.versions: dict[str, str | None] = {}  # The version that each added skill has in the catalogue, by name.
        self.warnings: list[str] = []
        for name in take_over:
            self._require_published(name)

    def withdraw(self, name: str) -> None:
        """Stop offering a skill. The index keeps its releases as withdrawn, so that locks can still be restored."""
        self._require_published(name)
        self._require_ownership([name], self._owners)
        if entry := self._entries.pop(name, None):
            earlier = self._withdrawn[name].releases if name in self._withdrawn else ()
            self._withdrawn[name] = CatalogueEntry(
                name, "", entry.latest, (*earlier, *entry.releases), entry.category, publisher=entry.publisher
            )

    def delete(self, name: str) -> list[str]:
        """Take a skill out of the index, even if it is withdrawn, and return the archives to delete."""
        archives = find_archives(self._folder, name) if ids.is_valid_name(name) else []
        if not archives:
            self._require_published(name)
        self._require_ownership([name], self._owners)
        self._require_ownership([name], self._withdrawn)
        for release in self._list_releases(name):
            archives += _list_archive_paths(name, release)
        self._entries.pop(name, None)
        self._withdrawn.pop(name, None)
        return archives

    def delete_version(self, name: str, label: str) -> list[str]:
        """Take an earlier or withdrawn release out of the index, and return the archives to delete."""
        self._require_published(name)
        self._require_ownership([name], self._owners)
        releases = self._list_releases(name)
        release = next((each for each in releases if label_release(each) == label), None)
        if release is None:
            known = join_truncated(map(label_release, reversed(releases)))
            raise SkillkitError(
                f"{name} has no version {label!r}", f"its versions are {known}", code=ErrorCode.NO_VERSION
            )
        offered = self._entries.get(name)
        if offered and (release.url == offered.latest.url or release.url in self._project_urls):
            hint = (
                "raise metadata.version to publish a version in its place, "
                f"or delete all its versions with --delete {name}"
            )
            which = "the latest version" if release.url == offered.latest.url else "the version in this project"
            raise SkillkitError(f"{name} {label} can't be deleted, since it is {which}", hint)
        is_offered = offered is not None and release in offered.releases
        if not is_offered:
            self._require_ownership([name], self._withdrawn)
        entries = self._entries if is_offered else self._withdrawn
        rest = tuple(each for each in entries[name].releases if each != release)
        entries[name] = replace(entries[name], releases=rest)
        # Releases without a version share one download, which the latest release may still need.
        still_needed = layout.locate_latest_download(offered) if offered else None
        return [path for path in _list_archive_paths(name, release) if path != still_needed]

    def warn_of_lost_requirements(self, leaving: Collection[str]) -> None:
        """Warn about each skill that requires one of those that are `leaving` the catalogue."""
        for entry in self._entries.values():
            for name in sorted(set(entry.latest.requires).intersection(leaving)):
                self.warnings.append(
                    f"{entry.id} requires {name}, which the catalogue no longer offers, "
                    f"so whoever installs {entry.id} won't get {name}"
                )

    def list_names(self) -> set[str]:
        """Return every name that the catalogue had or will have."""
        return {*self._owners, *self._entries}

    def belongs_to_another(self, name: str) -> bool:
        """Return whether another project published the skill with this name."""
        return name in self._old_entries and self._has_other_publisher(self._old_entries[name])

    def list_kept_skills(self) -> list[str]:
        """Return the ids of the skills that stay published, though they didn't come from the project this time."""
        return [e.id for e in self._entries.values() if self._project_urls.isdisjoint(each.url for each in e.releases)]

    def list_unverified_archives(self) -> list[str]:
        """Return the previously published archives that this run didn't compare with the project's skills."""
        entries = (*self._entries.values(), *self._withdrawn.values())
        releases = (each for entry in entries for each in (entry.latest, *entry.releases))
        return sorted({each.url for each in releases} - self._project_urls)

    def is_published_archive(self, path: str) -> bool:
        """Return whether the archive at `path` belongs to a release in the old index."""
        return path in self._old_archives

    def add_all(self, own: Sequence[PreparedSkill], required: Sequence[PreparedSkill]) -> list[str]:
        """Add the skills, and return the ids of those that have a new version.

        The `required` skills are included only because other skills require them, so this project isn't recorded as
        their publisher.
        """
        self._require_ownership([each.skill.name for each in own], self._old_entries)
        fresh = [
            each.skill.id
            for each in track(own, "Packing")
            if self._add_skill(each, self._choose_publisher(each.skill.name))
        ]
        for each in required:
            before = self._old_entries.get(each.skill.name)
            if before and self.belongs_to_another(before.name):
                if all(release.content != each.contents.tree.digest for release in before.releases):
                    self.warnings.append(
                        f"{each.required_by} requires {before.name}, which {_describe_publisher(before)} publishes "
                        "here; whoever installs it gets the published skill, and not your copy"
                    )
            elif self._add_skill(each, before.publisher if before else None):
                fresh.append(each.skill.id)
        if self._needing_new_version:
            raise _make_version_exists_error(self._needing_new_version)
        self._mark_renamed_entries({each.skill.name for each in (*own, *required)})
        return fresh

    def _mark_renamed_entries(self, in_project: Collection[str]) -> None:
        """Make a renamed skill's old entry point to its new name, unless another skill now has the old name."""
        for entry in (self._entries[name] for name in sorted(in_project) if name in self._entries):
            for name in entry.renamed_from:
                if name in self._entries and name not in in_project and not self.belongs_to_another(name):
                    reason = f"renamed to {entry.name}"
                    self._entries[name] = replace(self._entries[name], renamed_to=entry.name, deprecated=reason)

    def _list_releases(self, name: str) -> list[Release]:
        """Return the skill's withdrawn releases, and then those that are still offered."""
        entries = (self._withdrawn.get(name), self._entries.get(name))
        return [release for entry in entries if entry for release in entry.releases]

    def _require_published(self, name: str) -> None:
        if name not in self._owners:
            raise make_unknown_skill_error(name, list(self._old_entries), self._shown)

    def _has_other_publisher(self, entry: CatalogueEntry) -> bool:
        return entry.publisher is not None and not is_same_project(entry.publisher, self._publisher)

    def _require_ownership(self, names: Sequence[str], entries: Mapping[str, CatalogueEntry]) -> None:
        """Raise if another project published any of these names, unless --take-over names it."""
        claimed = (name for name in names if name in entries and name not in self._take_over)
        taken = [name for name in claimed if self._has_other_publisher(entries[name])]
        if taken:
            skills = join_truncated(f"{name} (by {_describe_publisher(entries[name])})" for name in taken)
            flags = " ".join(f"--take-over {name}" for name in taken)
            raise SkillkitError(
                f"another project published {skills} in {self._shown}, so nothing was written",
                f"leave the name to that project, or if this project owns it now, add {flags}",
                code=ErrorCode.NAME_TAKEN,
            )

    def _choose_publisher(self, name: str) -> Publisher:
        """Return the publisher to record for one of this project's own skills."""
        recorded = self._old_entries[name].publisher if name in self._old_entries else None
        if recorded is None or name in self._take_over:
            return self._publisher
        return merge_publishers(recorded, self._publisher)

    def _add_skill(self, prepared: PreparedSkill, publisher: Publisher | None) -> bool:
        """Add one skill, and return whether its release is new, or was withdrawn and is now offered again."""
        skill, own = prepared.skill, read_document(prepared.contents.tree)
        _require_installable(skill, own)
        earlier = self._entries[skill.name].releases if skill.name in self._entries else ()
        known = self._list_releases(skill.name)  # Locks refer to withdrawn releases too, so those can't change either.
        tree, version, release = self._match_release(prepared, known)
        if release is None and version and any(is_same_version(each.version, version) for each in known):
            self._needing_new_version.append(prepared)
            return False
        is_fresh = release not in earlier
        if release is None or not self._archives.is_intact(release, tree):
            release = self._archives.make_release(skill.name, version, tree, known, release)
        release = replace(release, first_source=prepared.first_source, outside_licence=prepared.outside_licence)
        self._archives.remember_release(release, tree)
        self._project_urls.add(release.url)
        self.versions[skill.name] = release.version
        releases = _sort_releases([*(each for each in earlier if each.url != release.url), release])
        latest = _choose_latest(releases, release)
        self._warn_about_version_and_id(skill.id, version, latest)
        document = own if latest == release else read_document(self._archives.read_release(latest))
        self._entries[skill.name] = CatalogueEntry(
            name=skill.name,
            description=document.description or "",
            latest=latest,
            releases=releases,
            category=skill.category,
            keywords=document.keywords,
            deprecated=document.deprecated or own.deprecated,
            publisher=publisher,
            is_internal=document.is_internal,
            replaced_by=document.replaced_by or own.replaced_by,
            # A skill can't claim to be the new name of another project's skill, or it would replace that one on update.
            renamed_from=tuple(name for name in document.renamed_from if not self.belongs_to_another(name)),
        )
        return is_fresh

    def _match_release(
        self, prepared: PreparedSkill, known: Sequence[Release]
    ) -> tuple[Tree, str | None, Release | None]:
        """Return a skill's files and version to publish, and the existing release with the same files, if there is one.

        The project can't raise the version of a skill that it installed. So when such a skill changes, and its version
        doesn't, the new release gets a revision number: after 1.0 comes 1.0+mirror.2.
        """
        version, next_version = prepared.version, None
        if prepared.first_source and version and (revisions := _number_revisions(version, known)):
            # Only the last revision may be reused. Otherwise, after a patch is undone, the patched one would stay the
            # latest.
            known, next_version = [revisions[max(revisions)]], _name_revision(version, max(revisions) + 1)
            version = known[0].version
        tree = self._archives.match_published(prepared.contents, version, known)
        release = next((each for each in reversed(known) if each.content == tree.digest), None)
        if release:
            return tree, release.version, release
        return tree, next_version or version, None

    def _warn_about_version_and_id(self, skill_id: str, version: str | None, latest: Release) -> None:
        """Warn if the skill has lost its version, replaces one in another category, or is older than the latest."""
        before = self._old_entries.get(ids.extract_name(skill_id))
        if before and not version and any(each.version for each in before.releases):
            self.warnings.append(
                f"{skill_id} no longer has a version number, "
                "so projects that installed a numbered version can't update to it"
            )
        if before and before.id != skill_id:
            self.warnings.append(f"{skill_id} takes the place of {before.id}, which has the same name")
        if is_lower(version, latest.version):
            self.warnings.append(
                f"{skill_id} is at {version} in this project, which is lower than the catalogue's latest version, "
                f"{latest.version}"
            )

    def build_files(self, options: SiteOptions) -> dict[str, File]:
        """Return the new archives, the downloads, the site and the index, by their paths in the catalogue."""
        entries = sorted(self._entries.values(), key=lambda entry: entry.id)
        skills = [PublishedSkill(entry, self._read_recent_releases(entry)) for entry in entries]
        files = self._archives.made | build_site(skills, options, self._folder, self._spool)
        for skill in skills:
            download = self._archives.make_zip(list_archive_entries(skill.entry.id, skill.tree))
            files[layout.locate_latest_download(skill.entry)] = download
        return files | {INDEX_PATH: File.from_bytes(dump_index(entries, self._list_still_withdrawn()))}

    def _read_recent_releases(self, entry: CatalogueEntry) -> dict[str, Tree]:
        """Return the files of the latest release and of those that the site compares, by each release's URL."""
        trees = {entry.latest.url: self._archives.read_release(entry.latest)}
        for release in entry.releases[-MOST_COMPARED - 1 :]:
            try:
                trees[release.url] = self._archives.read_release(release)
            except IntegrityError as error:
                self.warnings.append(
                    f"{error.message}; restore it, or use --delete {entry.name}@{label_release(release)}"
                )
        return trees

    def _list_still_withdrawn(self) -> Iterator[CatalogueEntry]:
        """Yield the withdrawn entries, without any release that was published again."""
        for name, entry in self._withdrawn.items():
            offered = {each.url for each in self._entries[name].releases} if name in self._entries else set()
            if releases := tuple(each for each in entry.releases if each.url not in offered):
                yield replace(entry, latest=releases[-1], releases=releases)


def _read_index(folder: Path, shown_folder: str) -> Index:
    path, shown = folder / INDEX_PATH, f"{shown_folder}/{INDEX_PATH}"
    if not path.exists():
        return Index(())
    index = parse_index(path.read_bytes(), shown)
    entries = (*index.entries, *index.withdrawn)
    urls = [release.url for entry in entries for release in (entry.latest, *entry.releases)]
    if not index.ours:
        raise SkillkitError(f"{shown} was not written by skillkit, so it was left alone", "publish to another folder")
    faults = [f"the entry {each.name} is not valid" for each in index.skipped]
    faults += [f"the archive {url!r} is not a path inside the catalogue" for url in urls if not paths.is_safe(url)]
    if faults:
        message = f"{shown} was edited after skillkit wrote it, so it was left alone: {faults[0]}"
        raise SkillkitError(message, "restore the index as skillkit wrote it, or publish to another folder")
    return index


def _require_installable(skill: LocalSkill, document: Document) -> None:
    """Raise if installers would refuse the skill's name.

    The name is checked again here, since a policy may have switched off the rules about names.
    """
    refusal = f"{skill.shown} can't be listed in a catalogue"
    if not ids.is_valid_name(skill.name):
        raise SkillkitError(
            f"{refusal}, where a name is {ids.NAME_RULE}", Hint("rename it with ", Command("mv", "SKILL", "NEW-ID"))
        )
    if document.name and document.name != skill.name:
        raise SkillkitError(
            f"{refusal}, since its name is {document.name!r}", "give the skill and its folder the same name"
        )


def _make_version_exists_error(skills: Sequence[PreparedSkill]) -> SkillkitError:
    versions = ", ".join(f"{each.skill.id} {each.version}" for each in skills)
    if len(skills) == 1:
        message = f"{versions} is already published with different files, and can't be replaced"
        place = skills[0].skill.show("SKILL.md")
    else:
        message = f"these versions are already published with different files, and can't be replaced: {versions}"
        place = "the SKILL.md of each"
    return SkillkitError(message, f"raise metadata.version in {place}", code=ErrorCode.VERSION_EXISTS)


def _name_revision(version: str, number: int) -> str:
    return f"{version}{'.' if '+' in version else '+'}mirror.{number}"


def _number_revisions(version: str, releases: Sequence[Release]) -> dict[int, Release]:
    """Return a mirror's releases of one upstream version, by their revision numbers.

    Revision 1 is the plain version, such as 1.0, and revision 2 is 1.0+mirror.2.
    """
    revisions = {}
    for release in releases:
        match = re.fullmatch(r"(.+)[+.]mirror\.(\d+)", release.version or "")
        if is_same_version(release.version, version):
            revisions[1] = release
        elif match and is_same_version(match[1], version):
            revisions[int(match[2])] = release
    return revisions


def _list_archive_paths(name: str, release: Release) -> tuple[str, str]:
    """Return the paths of a release's zip and of its `.skill` download.

    Both paths are always returned, although the download exists only if the release is or once was the latest.
    """
    return f"{INDEX_FOLDER}/{release.url}", layout.locate_download(name, release.version)


def _choose_latest(releases: Sequence[Release], current: Release) -> Release:
    """Return the release to offer as the latest, which has the highest version.

    A prerelease is chosen only if all the versions are prereleases.

    If the project's `current` release has no version that can be compared, return that release.
    """
    if not parse_version(current.version):
        return current
    best = Range().find_highest(each.version for each in releases if each.version)
    return next((each for each in releases if best and each.version == best), releases[-1])


def _describe_publisher(entry: CatalogueEntry) -> str:
    return (entry.publisher and entry.publisher.repository) or "a project with no remote"


def _sort_releases(releases: Sequence[Release]) -> tuple[Release, ...]:
    """Sort releases by version, lowest first.

    Those without a version that can be compared come first, in their existing order.
    """
    versioned = {each.url: version for each in releases if (version := parse_version(each.version))}
    rest = [each for each in releases if each.url not in versioned]
    return (*rest, *sorted((each for each in releases if each.url in versioned), key=lambda each: versioned[each.url]))
