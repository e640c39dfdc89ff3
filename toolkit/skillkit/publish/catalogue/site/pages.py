"""Building the site's pages, style sheet and scripts."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from itertools import groupby
from pathlib import Path

import jinja2

from skillkit.agents.all_agents import COMMON_AGENTS, SHARED_FOLDER
from skillkit.base import limits, paths
from skillkit.base.capabilities import group_by_kind
from skillkit.base.html_templates import make_html_environment
from skillkit.base.spool import Spool
from skillkit.base.text import splice
from skillkit.base.tree import File, Tree, shorten_pin
from skillkit.base.workers import map_on_all_cores
from skillkit.formats.index import CatalogueEntry
from skillkit.lint.capabilities.files import read as read_passages
from skillkit.lint.capabilities.find import find_capabilities
from skillkit.lint.capabilities.text import is_page
from skillkit.lint.invisible import find_needless_invisibles
from skillkit.publish.catalogue.ranking import SearchIndex
from skillkit.publish.catalogue.site import code, layout, prose
from skillkit.publish.catalogue.site.history import list_versions
from skillkit.publish.catalogue.site.links import Links, SkillMap
from skillkit.skill.cost import estimate_tokens, measure_cost
from skillkit.skill.document import SKILL_MD, read_document
from skillkit.skill.exclusions import MANIFEST
from skillkit.skill.licence import identify_licence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
# In our pages, every < and > that is not part of a tag is escaped. This finds the texts that aren't plain ASCII.
_UNUSUAL_TEXT = re.compile(r">[\t\n -;=-~]*+[^<]+")
_FIRST_TAG_CHARACTER = 0xE0000

_THEME = Path(__file__).parent.with_name("theme")
_ASSETS = {"site.css": ("base.css", "site.css"), "site.js": ("site.js",), "search.js": ("ranking.js", "search.js")}
_MOST_SHOWN_BYTES = limits.SKILL_MD_BYTES
_SKILLS_PER_BATCH = 400  # A batch's pages are in memory together.


@dataclass(frozen=True)
class SiteOptions:
    title: str
    url: str | None = None


@dataclass(frozen=True)
class PublishedSkill:
    """A skill on the site. `trees` has the files of its latest release and of the releases to compare, by URL."""

    entry: CatalogueEntry
    trees: Mapping[str, Tree]

    @property
    def tree(self) -> Tree:
        return self.trees[self.entry.latest.url]


def build_site(skills: Sequence[PublishedSkill], options: SiteOptions, folder: Path, spool: Spool) -> dict[str, File]:
    """Return all of the site's files, by their paths in the catalogue."""
    # An index.html that skillkit didn't write is kept, and the catalogue's page gets another name.
    home = layout.SPARE_HOME if layout.is_foreign(folder / layout.HOME) else layout.HOME
    entries = sorted((each.entry for each in skills), key=lambda entry: entry.id)
    maps = {each.entry.name: SkillMap.from_tree(each.entry.name, each.tree) for each in skills}
    site = _Site(options, home, maps, _map_old_names(entries))
    listed = [entry for entry in entries if entry.name not in site.successors]
    files = {
        home: File.from_bytes(site.render_home_page(listed)),
        "skillkit/search-index.js": _build_search_index(listed),
    }
    for start in range(0, len(skills), _SKILLS_PER_BATCH):
        batch = skills[start : start + _SKILLS_PER_BATCH]
        for pages in map_on_all_cores(site.render_skill_pages, batch, "Building pages"):
            files |= {path: spool.from_chunks([page]) for path, page in pages.items()}
    for skill in skills:
        files |= _collect_images(skill)
    for name, parts in _ASSETS.items():
        text = "".join((_THEME / part).read_text("utf-8") for part in parts)
        files[f"skillkit/{name}"] = File.from_bytes(text.encode())
    if not (folder / ".nojekyll").exists():
        files[".nojekyll"] = File.from_bytes(b"")  # Without it, GitHub Pages doesn't serve `.well-known/`.
    return files


@dataclass(frozen=True)
class _Site:
    options: SiteOptions
    home: str
    skills: Mapping[str, SkillMap]
    successors: Mapping[str, str]

    def render_home_page(self, entries: Sequence[CatalogueEntry]) -> bytes:
        ordered = sorted(entries, key=lambda entry: (not entry.category, entry.category.split("/"), entry.name))
        categories = [(name, list(group)) for name, group in groupby(ordered, key=_find_top_category)]
        return self._render("index.html", self.home, categories=categories, total=len(entries))

    def render_skill_pages(self, skill: PublishedSkill) -> dict[str, bytes]:
        """Return the skill's own page and the page of each of its files, by their paths."""
        pages = {layout.locate_skill_page(skill.entry.name): self._render_skill_page(skill)}
        for path, page in self.skills[skill.entry.name].pages.items():
            pages[page] = self._render_file_page(skill, path, page)
        return pages

    def _render_skill_page(self, skill: PublishedSkill) -> bytes:
        entry, tree, page = skill.entry, skill.tree, layout.locate_skill_page(skill.entry.name)
        document, text = read_document(tree), _read_shown_text(SKILL_MD, tree[SKILL_MD])
        return self._render(
            "skill.html",
            page,
            entry=entry,
            successor=self.successors.get(entry.name),
            owner=document.get_text("metadata.owner") or document.get_text("metadata.author"),
            licence=identify_licence(document.get_text("license"), tree, entry.latest.outside_licence),
            text=text,
            instructions=prose.render_markdown(text, self._make_links(entry, SKILL_MD, page)),
            capabilities=group_by_kind(find_capabilities(tree)),
            cost=measure_cost(document, tree),
            folders=list(_group_by_folder(tree)),
            pages=self.skills[entry.name].pages,
            versions=list_versions(entry, skill.trees),
            download=layout.locate_latest_download(entry),
        )

    def _render_file_page(self, skill: PublishedSkill, path: str, page: str) -> bytes:
        file, text = skill.tree[path], _read_shown_text(path, skill.tree[path])
        is_prose = path != SKILL_MD and is_page(path)  # SKILL.md is rendered on the skill's page.
        return self._render(
            "file.html",
            page,
            entry=skill.entry,
            path=path,
            file=file,
            image=layout.locate_image(skill.entry.name, file),
            prose=prose.render_markdown(text, self._make_links(skill.entry, path, page)) if is_prose and text else None,
            source=code.highlight_with_line_ids(text, code.guess_language(path, text)) if text else None,
            shown_bytes=_MOST_SHOWN_BYTES,
            download=layout.locate_latest_download(skill.entry),
        )

    def _make_links(self, entry: CatalogueEntry, path: str, page: str) -> Links:
        return Links(self.skills, self.skills[entry.name], path, layout.find_way_to_root(page))

    def _render(self, template: str, page: str, **context: object) -> bytes:
        common = {"site": self.options, "home": self.home, "names": self.skills, "root": layout.find_way_to_root(page)}
        html = _load_templates().get_template(template).render(common | context)
        return _reveal_invisible_characters(html).encode(errors="replace")


def _map_old_names(entries: Sequence[CatalogueEntry]) -> dict[str, str]:
    """Return each renamed skill's new name, by its old name. The site hides the old name, as `search` does."""
    renamed = {entry.name for entry in entries if entry.renamed_to}
    return {old: entry.name for entry in entries for old in entry.renamed_from if old in renamed}


def _find_top_category(entry: CatalogueEntry) -> str:
    """Return the skill's top-level category, under which the home page lists it.

    Subcategories get no section, since they often hold only one skill.
    """
    return entry.category.partition("/")[0]


def _read_shown_text(path: str, file: File) -> str:
    """Return a file's text for its page, cut off after `_MOST_SHOWN_BYTES`, or an empty string for a binary file.

    It is decoded as `audit` decodes it, so a stray NUL can't make text pass for binary.
    """
    shown = file if file.size <= _MOST_SHOWN_BYTES else File.from_bytes(file.read_head(_MOST_SHOWN_BYTES))
    text = "\n".join(passage.text for passage in read_passages(path, shown))
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _group_by_folder(tree: Tree) -> Iterator[tuple[str, list[tuple[str, File]]]]:
    """Yield every folder with the files that are directly in it, starting with the skill's root."""
    folders: dict[str, list[tuple[str, File]]] = {folder: [] for folder in ("", *paths.list_parent_folders(tree))}
    for path, file in tree.items():
        folders[posixpath.dirname(path)].append((path, file))
    yield from sorted(folders.items(), key=lambda pair: pair[0].split("/"))


def _collect_images(skill: PublishedSkill) -> dict[str, File]:
    served = ((layout.locate_image(skill.entry.name, file), file) for file in skill.tree.values())
    return {path: file.with_executable(False) for path, file in served if path}


def _build_search_index(entries: Sequence[CatalogueEntry]) -> File:
    """Return the search index as a script, since a page that was opened from a disk may not fetch a JSON file."""
    data = json.dumps(SearchIndex(entries).to_json(), separators=(",", ":"))
    return File.from_bytes(f"// skillkit's catalogue.\nconst searchIndex = {data};\n".encode())


@cache
def _load_templates() -> jinja2.Environment:
    environment = make_html_environment(_THEME)
    environment.filters |= {
        "size": limits.format_size,
        "tokens": estimate_tokens,
        "number": "{:,}".format,
        "shell": shlex.quote,
        "short_pin": shorten_pin,
        "top_category": _find_top_category,
    }
    environment.globals |= {
        "manifest": MANIFEST,
        "skill_page": layout.locate_skill_page,
        "shared_folder": SHARED_FOLDER,
        "other_agents": [agent for agent in COMMON_AGENTS.values() if SHARED_FOLDER not in agent.project_folders],
    }
    return environment


def _reveal_invisible_characters(page: str) -> str:
    """Return the page with the invisible characters in its body's text marked. Attributes are left as they are.

    This runs on the finished page, so that no template can miss a text.
    """
    head, opening, body = page.partition("<body")
    return head + opening + _UNUSUAL_TEXT.sub(lambda match: _mark_invisible_runs(match[0]), body)


def _mark_invisible_runs(text: str) -> str:
    offsets = sorted({*find_needless_invisibles(text), *(match.start() for match in _CONTROL.finditer(text))})
    replacements = []
    for _, neighbours in groupby(enumerate(offsets), key=lambda pair: pair[1] - pair[0]):
        run = [offset for _, offset in neighbours]
        start, end = run[0], run[-1] + 1
        replacements.append((start, end, f'<mark title="Invisible characters">{_spell_out(text[start:end])}</mark>'))
    return splice(text, replacements)


def _spell_out(run: str) -> str:
    """Return invisible characters as their code points.

    Unicode's tag characters are an invisible copy of ASCII, so those are shown as the text that a model reads in them.
    """
    codes = [ord(character) for character in run]
    if all(ord(" ") <= code - _FIRST_TAG_CHARACTER <= ord("~") for code in codes):
        return "invisible: " + escape("".join(chr(code - _FIRST_TAG_CHARACTER) for code in codes))
    return " ".join(f"U+{code:04X}" for code in codes)
