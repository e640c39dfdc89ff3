"""One function per reader. Each takes any bytes, and may fail only where skillkit has a fault.

Nothing here needs atheris, so the ordinary tests replay the seeds and the findings.
"""

import gzip
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from unittest import mock

from skillkit.base import jsonfile, paths
from skillkit.base.credentials import redact
from skillkit.base.errors import SkillkitError
from skillkit.base.spool import Spool
from skillkit.base.tree import File, Tree
from skillkit.base.versions import Range, is_lower
from skillkit.formats.index import dump_index, parse_index
from skillkit.formats.unpack import unpack
from skillkit.lint import engine
from skillkit.lint.rules.targets import TARGETS as LINT_TARGETS
from skillkit.lint.subject import Context, Subject
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.merge.trees import Base, merge
from skillkit.project.lock import dump_lock, parse_lock
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.policy import parse_policy
from skillkit.project.project import Project
from skillkit.project.settings import edit_settings, parse_settings
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, parse_document, set_name
from skillkit.sources.kinds.archive import load_archive_skills
from skillkit.sources.parse_address import parse_address
from tests.support.archives import zip_bytes

SEPARATOR = b"\n%%\n"
POLICY = b"""\
require: [license, metadata.owner]
licenses: [MIT]
categories: [ui-flows, "migrations/*"]
patterns: {metadata.owner: "^@acme/"}
sections: [Steps]
budget: {listing-chars: 80, body-chars: 200}
rules: {description-no-trigger: error}
"""

_CONTEXT = Context(
    policies=[parse_policy(POLICY, "policy.yaml", "acme")], targets=list(LINT_TARGETS), names={"resize", "other"}
)
_RESOURCES = Tree(
    {"scripts/run.py": File.from_bytes(b"print(1)\n"), "references/Guide.md": File.from_bytes(b"# Guide\n")}
)
_NOWHERE = Path(__file__).with_name("no-such-project")


def frontmatter(data):
    tree = _RESOURCES.with_files({SKILL_MD: File.from_bytes(data)})
    skill = Subject("ui-flows/resize", "resize", Contents(tree), _CONTEXT)
    engine.check_skill(skill)
    engine.check_together([engine.summarise(skill)], _CONTEXT)
    _, repairs = engine.apply_fixes(skill)
    assert len(repairs) <= len(data) + 10, "the fixes go round in circles"
    with suppress(SkillkitError):
        assert parse_document(set_name(tree, "renamed")[SKILL_MD]).name == "renamed"


def archive(data):
    """The bytes as they are, which tries the zip and gzip headers."""
    with suppress(SkillkitError):
        tree = unpack(File.from_bytes(data), "some.zip", Spool())
        assert all(map(paths.is_safe, tree))
        for skill in load_archive_skills(tree, Origin(SourceKind.ARCHIVE, "some.zip"), "some"):
            assert skill.problem or (paths.is_safe(skill.id) and all(map(paths.is_safe, skill.tree)))


def tar(data):
    """A tar whose checksums are put right, since a mutated header is otherwise refused at once."""
    blocks = [data[start : start + 512] for start in range(0, len(data), 512)]
    for index, block in enumerate(blocks):
        if block[257:262] == b"ustar":
            blocks[index] = block[:148] + b"%06o\0 " % (sum(block[:148] + block[156:]) + 8 * ord(" ")) + block[156:]
    archive(gzip.compress(b"".join(blocks), compresslevel=0))


def entries(data):
    """A sound zip of entries, each a line with its name and then its content. `@name@` is that entry's SHA-256."""
    files = [part.partition(b"\n")[::2] for part in data.split(SEPARATOR)]
    hashes = {b"@%s@" % name: hashlib.sha256(content).hexdigest().encode() for name, content in files}
    archive(
        zip_bytes(
            [
                (
                    name.decode(errors="replace").replace("\0", "") or "unnamed",
                    re.sub(rb"@[^@\n]*@", lambda mark: hashes.get(mark[0], mark[0]), content),
                )
                for name, content in files
            ]
        )
    )


def lock(data):
    try:
        skills = parse_lock(data)
    except SkillkitError:
        return
    assert parse_lock(dump_lock(skills.values())).keys() == skills.keys()
    for entry in skills.values():
        assert entry.origin.is_same_place(entry.origin)


def index(data):
    with suppress(SkillkitError):
        catalogue = parse_index(data, "index.json")
        jsonfile.parse(dump_index(catalogue.entries))
        for entry in catalogue.entries:
            assert paths.is_safe(entry.id)
            Range().find_highest(release.version for release in entry.releases if release.version)


def settings(data):
    with suppress(SkillkitError):
        parse_policy(data, "policy.yaml", "acme")
    with suppress(SkillkitError):
        parse_settings(data)
        edit_settings(data, {"agents": "[claude-code]", "link-mode": None, "standards": "./standards"})


def address(data):
    """No path exists, so that whatever is typed, nothing on this computer is looked at."""
    text = os.fsdecode(data.replace(b"\0", b""))  # As it would come from the command line.
    redact(text)
    try:
        with mock.patch("os.path.exists", return_value=False), mock.patch("os.path.expanduser", os.fspath):
            origin = parse_address(text, Project(_NOWHERE)).origin
    except SkillkitError:
        return
    assert Origin.from_json(origin.to_json()) == origin, "the lock couldn't hold this source"


def versions(data):
    wanted, *candidates = data.decode(errors="surrogateescape").split("\n")
    is_lower(wanted, "1.0")
    with suppress(SkillkitError):
        Range.parse(wanted).find_highest([*candidates, "0.0.1", "1.2", "v1.2.3", "2.0.0-rc.1"])


def three_way(data):
    """The base, ours and theirs. git is made to fail, since its start-up would take nearly all the time."""
    base, ours, theirs = (Tree({SKILL_MD: File.from_bytes(text)}) for text in [*data.split(SEPARATOR), b"", b""][:3])
    with mock.patch("skillkit.merge.lines.merge_texts", return_value=None):
        merged = merge(Base.from_tree(base), ours, theirs, Choices(OnConflict.MARKERS))
    assert SKILL_MD in merged.tree


TARGETS = {
    target.__name__.replace("_", "-"): target
    for target in (frontmatter, archive, tar, entries, lock, index, settings, address, versions, three_way)
}
