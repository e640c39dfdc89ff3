"""Working out where on the site a link in a skill's text leads."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, unquote

from skillkit.base import limits, paths
from skillkit.base.tree import Tree
from skillkit.publish.catalogue.site import layout
from skillkit.skill.document import SKILL_MD

HEADING_PREFIX = "s-"  # Keeps a skill's headings from taking the ids that the page uses itself.

_WEB = re.compile(r"(?i)https?://|mailto:")
_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
# The ways in which authors write "this skill's folder": {baseDir}, ${CLAUDE_SKILL_DIR}, $SKILL_DIR, <skill-dir>.
_SKILL_FOLDER = re.compile(r"(?:\$?\{+[^{}/]+\}+|\$\w+|<[^<>/]+>)/")


@dataclass(frozen=True)
class SkillMap:
    """A skill's files, with the path of each one's page."""

    name: str
    tree: Tree
    pages: Mapping[str, str]
    folders: frozenset[str]

    @classmethod
    def from_tree(cls, name: str, tree: Tree) -> "SkillMap":
        return cls(name, tree, layout.locate_file_pages(name, tree), frozenset(paths.list_parent_folders(tree)))

    def has(self, path: str) -> bool:
        """Return whether the skill has this file or folder. The path `.` is the skill itself."""
        return path == "." or path in self.pages or path in self.folders

    def locate(self, path: str, fragment: str) -> str:
        """Return the address of a file or folder on the site. `fragment` names a heading, or a line such as `L12`."""
        if path in self.folders:
            return f"{layout.locate_skill_page(self.name)}#d-{quote(path)}"
        if line := re.fullmatch(r"(L\d+)(-L?\d+)?", fragment):
            return f"{self.pages[SKILL_MD if path == '.' else path]}#{line[1]}"
        page = layout.locate_skill_page(self.name) if path in (".", SKILL_MD) else self.pages[path]
        return page + make_heading_link(fragment)


@dataclass(frozen=True)
class Links:
    """Resolves the links in the file at `path` in `skill`. `root` leads from that file's page to the site's root."""

    skills: Mapping[str, SkillMap]
    skill: SkillMap
    path: str
    root: str

    def resolve(self, target: str) -> str | None:
        """Return the address for a link, or None unless its target is on the web or in the catalogue."""
        if is_on_the_web(target):
            return target
        written, _, fragment = target.partition("#")
        if not written:
            return make_heading_link(fragment) or None
        if found := self._find_target(written):
            skill, path = found
            return self.root + skill.locate(path, fragment)
        return None

    def resolve_mention(self, text: str) -> str | None:
        """Return the address for a code span such as `scripts/run.sh`, or None unless it names another file."""
        found = self._find_target(text) if re.fullmatch(r"\S*\w[./]\S*", text) else None
        if found is None or found == (self.skill, self.path):
            return None
        return self.resolve(text)

    def resolve_image(self, target: str) -> str | None:
        """Return the address for an image, or None unless it is a raster image in the catalogue."""
        if found := self._find_target(target.partition("#")[0]):
            skill, path = found
            if path in skill.tree and (served := layout.locate_image(skill.name, skill.tree[path])):
                return self.root + served
        return None

    def _find_target(self, written: str) -> tuple[SkillMap, str] | None:
        """Return the skill and the path inside it that a link leads to, or None if it leads out of the catalogue."""
        if _ELSEWHERE.match(written):
            return None
        path = unquote(written.partition("?")[0]).replace("\\", "/")
        # Editors resolve a link from the file's folder, and the Agent Skills standard from the skill's root.
        starts = [posixpath.dirname(self.path), ""]
        if variable := _SKILL_FOLDER.match(path):
            path, starts = path[variable.end() :], [""]
        for start in starts:
            if self.skill.has(inside := posixpath.normpath(posixpath.join(start, path))):
                return self.skill, inside
        return self._find_by_name(posixpath.normpath(path).split("/"))

    def _find_by_name(self, parts: list[str]) -> tuple[SkillMap, str] | None:
        """Return the skill and the file that a path means, going by a skill's name in the path.

        The folders before the name are ignored, since they differ between installers.
        """
        for place, part in enumerate(parts[: limits.FOLDER_DEPTH]):
            rest = "/".join(parts[place + 1 :]) or "."
            # A skill may also give its name to a folder for its output, such as /tmp/NAME/ or build/NAME/.
            is_this_skill = part == self.skill.name and parts[0] not in ("", "~") and (place == 0 or rest != ".")
            names_a_skill = parts[0] == ".." or "skills" in parts[:place] or rest == SKILL_MD or is_this_skill
            if names_a_skill and part in self.skills and self.skills[part].has(rest):
                return self.skills[part], rest
        return None


def is_on_the_web(target: str) -> bool:
    return _WEB.match(target) is not None


def make_heading_link(fragment: str) -> str:
    return f"#{HEADING_PREFIX}{quote(simplify_anchor(unquote(fragment).lower()))}" if fragment else ""


def simplify_anchor(anchor: str) -> str:
    """Return an anchor without the invisible parts of an emoji. GitHub keeps them, and authors often leave them out."""
    return re.sub("[\ufe0e\ufe0f\u200d]", "", anchor)
