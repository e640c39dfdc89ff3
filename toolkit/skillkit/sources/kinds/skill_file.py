"""A lone SKILL.md at a URL, as a source of one skill with one file. Its pin is the file's digest."""

import re
from urllib.parse import unquote, urlsplit

from skillkit.base import limits
from skillkit.base.cached import cached_property
from skillkit.base.errors import IntegrityError
from skillkit.base.text import join_truncated
from skillkit.base.tree import Tree
from skillkit.formats.index import Skipped
from skillkit.project.lock import LockEntry
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, is_near_miss, read_document
from skillkit.skill.markdown import Markdown
from skillkit.sources.skill import SourceSkill, make_loaded_skill
from skillkit.sources.source import LoadedSnapshot, Snapshot, Source
from skillkit.sources.transport import refuse_web_page

_RESOURCE_PATH = re.compile(r"(?<![\w./-])(?:\./)?((?:scripts|references|assets)/[\w./-]{0,200}\w\.[A-Za-z]\w{0,9})")


class SkillFileSource(Source):
    def resolve(self, version_range: str | None) -> Snapshot:
        skill, signer = self._fetched
        snapshot = LoadedSnapshot(self.origin, version_range, skill.tree[SKILL_MD], signer, [skill], unsearched={})
        if absent := _find_referenced_files(skill.tree):
            message = (
                f"{skill.name} refers to {join_truncated(absent)}, but {self.origin} is only its {SKILL_MD}; "
                "install from its repository or archive to get the rest"
            )
            snapshot.skipped = [Skipped(absent[0], message)]
        return snapshot

    def load_locked(self, entry: LockEntry) -> list[SourceSkill]:
        return [self._fetched[0]]

    @cached_property
    def _fetched(self) -> tuple[SourceSkill, str | None]:
        """The skill, and who signed it."""
        shown = self.origin.location
        file = self.context.transport.get(self.address.url, limits.FILE_BYTES)
        refuse_web_page(file, shown, f"a {SKILL_MD}")
        signer = self.context.verify_signer(file, self.address.url, shown)
        tree = Tree({SKILL_MD: file.with_executable(False)})
        document = read_document(tree)
        if flaw := document.unreadable:
            raise IntegrityError(f"{shown} is not a readable {SKILL_MD}: {flaw.message}", flaw.hint)
        return make_loaded_skill("", _derive_folder_name(shown), "", Contents(tree), document), signer


def _derive_folder_name(url: str) -> str:
    """Return the name to use if the skill's own `name` is not valid."""
    folder, _, name = unquote(urlsplit(url).path).rpartition("/")
    return folder.rpartition("/")[2] if is_near_miss(name) else name.removesuffix(".md")


def _find_referenced_files(tree: Tree) -> list[str]:
    """Return the other files that the SKILL.md links to, or mentions in `scripts/`, `references/` or `assets/`."""
    document = read_document(tree)
    body = Markdown(document.text, document.body_start)
    linked = {link.resolve_target("") for link in body.links if body.is_prose_link(link) and not link.is_absolute}
    return sorted({*linked, *_RESOURCE_PATH.findall(body.text, body.start)} - {SKILL_MD, "."})
