"""Sound inputs for each target to start from, and words for the fuzzer to splice in."""

import gzip
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass

from skillkit.base.tree import File, FileHash, Tree, compute_digest
from skillkit.formats.archive import list_archive_entries, write_zip
from skillkit.formats.index import CatalogueEntry, Release, dump_index
from skillkit.project.lock import LockEntry, dump_lock
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.settings import INITIAL_SETTINGS
from tests.fuzz.targets import POLICY, SEPARATOR
from tests.support.archives import tar_bytes, zip_bytes
from tests.support.skills import SCRIPT, skill_md


@dataclass(frozen=True)
class Seeds:
    inputs: Sequence[bytes]
    words: Sequence[str]


YAML_WORDS = [
    *("---", "...", "&a", "*a", "<<:", "!!str", "!!map", "?", "|", ">-", "|+", "[", "]", "{", "}", "~", "null"),
    *("name:", "description:", "metadata:", "version:", "''", "\\ud800"),
    *("\n", "\n  ", "\r\n", "\r", "\t", ": ", " # ", "- ", '""', "\x85", "\u2028", "\ufeff", "\xa0", "\U0001f600"),
]
MARKDOWN_WORDS = ["](", "]: ", "```", "<!--", "scripts/", "\\", "%00", "%ff", "TODO:", "\n## ", "<a href='", "../"]
JSON_WORDS = ["null", "true", "[]", "{}", '""', "1e999", "\\ud800", "\\u0000", "../", ',"accepted":', ',"ref":']
DIGEST = compute_digest(b"")
LINKS = "[a](references/guide.md) scripts\\run.py `x` [b](../c.md)\n\n[d]: <e f.md>\n\n```\n[g](h)\n```\nTODO: i\n"
FRONTS = [
    "name: resize\ndescription: Use when: it fits\nmetadata:\n\tversion: 1.10\n",
    "name: &a Resize\ndescription: >-\n  Use when\n  it fits.\nlicense: *a\n",
    "{name: resize, description: 'Use it', metadata: {version: 1}}\n",
    "base: &a {description: Use it}\n<<: *a\n# Why\nallowed-tools:\n  - Read # one\n  - Bash\n",
    "? name\n: |\n  resize\ndescription: [draft] Use it\nmetadata: {owner: me, tags: [a, b]}\n",
]
SKILLS = [skill_md(), skill_md(body=LINKS), *(f"---\n{front}---\n# Steps\n" for front in FRONTS)]
FILES = {"wrapper/skills/ui/resize/SKILL.md": skill_md(body=""), "wrapper/skills/ui/resize/run.sh": SCRIPT}


def _packed():
    stream = io.BytesIO()
    write_zip(
        stream, list_archive_entries("ui/resize", Tree({"SKILL.md": File.from_bytes(skill_md(body="").encode())}))
    )
    return stream.getvalue()


def _tar(entries):
    """Without the padding, where mutations would be wasted."""
    data = gzip.decompress(tar_bytes(entries)).rstrip(b"\0")
    return data + bytes(-len(data) % 512)


def _joined(*parts):
    return SEPARATOR.join(part.encode() for part in parts)


def _entries():
    manifest = {"version": 1, "category": "ui", "files": {"SKILL.md": {"sha256": "@a/SKILL.md@", "mode": "644"}}}
    skill = skill_md(body="")
    return [
        _joined(f"a/SKILL.md\n{skill}", f"a/.skillkit.json\n{json.dumps(manifest)}"),
        _joined(f"SKILL.md\n{skill}", ".skillignore\n*.log\n!/a/**/[b-d]?\n", "a/b.log\n", "skills/b/skill.md\n"),
        _joined(f"w/x/a/SKILL.md\n{skill}", f"w/.skills/b/SKILL.md\n{skill}", "w/skillkit.yaml\nskills-dir: x\n"),
    ]


def _locks():
    files = {"SKILL.md": FileHash("a" * 64, False, "b" * 64)}
    git = Origin(SourceKind.GIT, "https://git.example.com/a.git", "skills", "main")
    return [
        dump_lock([LockEntry("ui/a", "ui/b", git, "c" * 40, DIGEST, files, "^1", "v1", "1.0", "me", files)]),
        dump_lock([LockEntry(name, name, Origin(SourceKind.FOLDER, "../a"), DIGEST, DIGEST, files) for name in "ab"]),
    ]


def _indexes():
    release = Release("a-1.0.skill", DIGEST, "1.0", DIGEST, ("b",))
    old = {"skills": [{"name": "a", "description": "Use it", "files": ["SKILL.md"]}]}
    return [
        dump_index([CatalogueEntry("a", "Use it", release, (release,), "ui", ("k",), "old")]),
        json.dumps(old).encode(),
    ]


def _merges():
    return [
        _joined(text, text.replace("resize", "mine").replace("1", "2"), text.replace("Use", "Try").replace("1", "3"))
        for text in SKILLS
    ]


SETTINGS = [
    INITIAL_SETTINGS,
    "skills-dir: a/b\nagents: # all\n  - claude-code\nlink-mode: copy\nstandards: {source: ./a, version: '^1'}\n...\n",
    "defaults: &a {a: [b]}\nignore: {'ui/*': [broken-link]}\npolicy:\n  patterns: {name: '(?i)a{1,2}[b]'}\n",
    "signers: ['me@example.com ssh-ed25519 AAAAB']\nsources: ['https://git.example.com/*']\n",
]
ADDRESSES = [
    *("gh:a/b/c#v1", "gl:a/b/c", "a/b", "./a#b", "git@git.example.com:a/b.git", "git+ssh://a:b@git.example.com:22/c"),
    *("https://a:b@example.com/c.zip?token=d", "https://example.com/a/b/tree/main/c%20d", "file:///a/b"),
    *("https://example.com/a/-/blob/b/SKILL.md", "https://example.com/.well-known/skills/index.json"),
]
TARS = [_tar(FILES), _tar({"é" * 60 + "/SKILL.md": skill_md(body="")}), _tar({"a": {"pax_headers": {"size": "0"}}})]
PAX_WORDS = ["GNU.sparse.map=", "GNU.sparse.size=", "GNU.sparse.major=1", "hdrcharset=BINARY", "size=-", "path="]

SEEDS = {
    "frontmatter": Seeds([*map(str.encode, SKILLS), SKILLS[0].encode("utf-16")], YAML_WORDS + MARKDOWN_WORDS),
    "archive": Seeds([zip_bytes(FILES), _packed(), tar_bytes(FILES)], ["PK\6\6", "PK\6\7", "PK\5\6", "\1\0\x08\0"]),
    "tar": Seeds(TARS, PAX_WORDS),
    "entries": Seeds(_entries(), [*JSON_WORDS, SEPARATOR.decode(), "SKILL.md", "__MACOSX/", ".skillkit.json", "**"]),
    "lock": Seeds(_locks(), JSON_WORDS),
    "index": Seeds(_indexes(), JSON_WORDS),
    "settings": Seeds([POLICY, *map(str.encode, SETTINGS)], [*YAML_WORDS, "(?a)", "(?u)", "[[", "(?P<a>", "(?<="]),
    "address": Seeds(
        [*map(str.encode, ADDRESSES)], ["://", "::", "#", "@", "[", "%00", "..", ".git", "git+", "\u2100"]
    ),
    "versions": Seeds([b"^1.2 || ~=2.0.0rc1\n1!2.0+a", b">=1, <3 !=2.x\n1.post1", b"~0.*"], ["||", ".x", ".dev", "!"]),
    "three-way": Seeds(_merges(), YAML_WORDS),
}
