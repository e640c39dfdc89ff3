"""Inputs that once broke a reader, found by the fuzz targets or while writing them."""

import gzip
import io
import json
import tarfile

import pytest

from skillkit.base import limits, yamltree
from skillkit.base.errors import IntegrityError, SkillkitError
from skillkit.base.spool import Spool
from skillkit.base.tree import File
from skillkit.formats.unpack import unpack
from skillkit.project.lock import parse_lock
from skillkit.skill import markdown
from tests.fuzz.seeds import SEEDS
from tests.fuzz.targets import TARGETS
from tests.support.archives import tar_bytes
from tests.support.skills import BODY

OTHER_LINE_BREAKS = ["\r", "\x85", "\u2028", "\u2029"]


def old_sparse_header():
    """It promises a further block that never comes."""
    info = tarfile.TarInfo("a")
    info.type = tarfile.GNUTYPE_SPARSE
    block = info.tobuf(tarfile.GNU_FORMAT)
    return block[:482] + b"\1" + block[483:]


FINDINGS = [
    ("address", b"gh:a/b/c:#"),
    (
        "frontmatter",
        '---\na: "\u2028\u2028\u2028\u2028"\nname: Resize\ndescription: x\nmetadata:\n  a: 1\n---\n'.encode(),
    ),
    ("tar", old_sparse_header()),
]


def unpacked(data):
    return {path: file.read() for path, file in unpack(File.from_bytes(data), "some.tar.gz", Spool()).items()}


@pytest.mark.parametrize("target", TARGETS)
def test_the_seeds_pass(target):
    for seed in SEEDS[target].inputs:
        TARGETS[target](seed)


@pytest.mark.parametrize(("target", "data"), FINDINGS, ids=lambda value: value if isinstance(value, str) else "")
def test_only_skillkits_own_errors_come_out(target, data):
    TARGETS[target](data)


@pytest.mark.parametrize("character", OTHER_LINE_BREAKS, ids=ascii)
def test_a_fix_finds_its_line_after_what_only_yaml_takes_for_a_line_break(project, character):
    project.add("resize", description=f'"Use when{character * 3} it fits."', version=None, metadata="version: 1.10")
    before = project.read("resize/SKILL.md")

    project.run("check", "--fix")

    assert project.read("resize/SKILL.md") == before.replace("1.10", '"1.10"')


def test_very_deep_yaml_is_over_a_limit_and_not_a_slip_to_repair():
    with pytest.raises(yamltree.YamlLimitError, match="32 levels"):
        yamltree.parse(f"a: {'[' * 5000}{']' * 5000}")


def test_a_very_deep_id_in_the_lock_is_refused_before_its_folders_are_listed():
    lock = json.dumps({"version": 1, "skills": {"a/" * 5000 + "a": {}, "a": {}}})

    with pytest.raises(SkillkitError, match="not a safe skill id"):
        parse_lock(lock.encode())


@pytest.mark.parametrize("dialect", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_names_are_read_in_every_dialect_of_tar(dialect):
    files = {f"{'é' * 45}/{'b' * 90}": b"long" * 128, "empty": b"", "short": b"short"}
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz", format=dialect, pax_headers={"comment": "a commit"}) as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))

    assert unpacked(stream.getvalue()) == files


@pytest.mark.parametrize("length", [100, 512, 515, 1000, 1100])
def test_a_tar_that_is_cut_inside_an_entry_is_damaged(length):
    whole = gzip.decompress(tar_bytes({"a": "content", "b": "content"}))

    with pytest.raises(IntegrityError, match="damaged"):
        unpacked(gzip.compress(whole[:length]))


def test_folders_count_as_entries_of_a_tar(monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_ENTRIES", 2)

    with pytest.raises(IntegrityError, match="limit of 2 entries"):
        unpacked(tar_bytes({name: {"type": tarfile.DIRTYPE} for name in "abc"}))


def test_ordinary_markdown_reads_the_same_when_it_is_too_large_for_the_parser(monkeypatch):
    def read():
        page = markdown.Markdown(
            BODY + "[a](a) `[b](b)` <!-- [c](c) -->\n\n````\n```\n# [d](d)\n````\n\n## Last\n[e](e)"
        )
        return page.sections, [link.written for link in page.links if page.is_prose_link(link)]

    parsed = read()
    monkeypatch.setattr(markdown, "_MOST_PARSED_CHARS", 0)

    assert read() == parsed
    assert parsed[1] == ["a", "e"]
