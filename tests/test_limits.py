"""Every limit is refused by name, by the real command, within a fixed amount of memory and processor time."""

import gzip
import os
import struct
import subprocess
import sys
import tarfile
import zlib

import pytest

from tests.support.projects import Run
from tests.support.skills import skill_md, write_skill

resource = pytest.importorskip("resource")

KIB, MIB, GIB = 2**10, 2**20, 2**30
MEMORY_BYTES = 400 * MIB
CPU_SECONDS = 20
SKILL = skill_md("big").encode()
DEEP = "d/" * 33 + "file"

# The caps are set by the child itself, since `preexec_fn` can deadlock beside the test server's threads.
CAPPED = f"""
import resource, runpy, sys
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_BYTES}, {MEMORY_BYTES}))
runpy.run_module("skillkit", run_name="__main__")
"""


def capped(project, *arguments):
    command = [sys.executable, "-c", CAPPED, *map(str, arguments)]
    done = subprocess.run(command, cwd=project.root, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode >= 0, "it ran out of processor time"
    assert "Traceback" not in done.stderr, done.stderr
    return Run(done.returncode, done.stdout, done.stderr)


def assert_refused(project, *arguments, naming, code):
    before = listing(project)
    run = capped(project, *arguments)
    assert naming in run.text
    assert run.code == code
    assert listing(project) == before


def listing(project):
    """Sizes and times stand in for content, which here may be huge."""
    files = (path for path in project.root.rglob("*") if path.is_file() and ".skillkit/local" not in path.as_posix())
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in files}


def sparse(path, size):
    path.touch()
    os.truncate(path, size)


def alias_bomb():
    levels = (f"l{level + 1}: &l{level + 1} [{', '.join([f'*l{level}'] * 9)}]\n" for level in range(12))
    return "l0: &l0 lol\n" + "".join(levels)


# Frontmatter and SKILL.md


@pytest.mark.parametrize(
    ("front", "limit"),
    [
        pytest.param(f"license: {'a' * 64 * KIB}\n", "64 KiB", id="size"),
        pytest.param(alias_bomb(), "50,000 values", id="aliases"),
        pytest.param(f"a: &a {'a' * 30_000}\nb: [{'*a,' * 5000}]\n", "1 MiB", id="aliased text"),
        pytest.param(f"a: {'[' * 30_000}{']' * 30_000}\n", "32 levels", id="nesting"),
        pytest.param(
            "a0: &a0 {}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: *a{n}}}\n" for n in range(2000)),
            "32 levels",
            id="nesting by merge keys",
        ),
    ],
)
def test_frontmatter(project, front, limit):
    skill = write_skill(project.root.parent / "big", front=front)

    assert_refused(project, "install", skill, naming=limit, code=1)


def test_aliases_in_the_settings(project):
    project.write({"skillkit.yaml": alias_bomb()})

    assert_refused(project, "check", naming="50,000 values", code=1)


@pytest.mark.parametrize("command", ["check", "pack", "install"])
def test_skill_md(project, author, command):
    skill = (author if command == "install" else project).add("big")
    sparse(skill / "SKILL.md", 5 * MIB + 1)

    assert_refused(project, command, skill, naming="5 MiB", code=1)


# Folders


@pytest.mark.parametrize("command", ["check", "pack", "install"])
def test_one_file(project, author, command):
    skill = (author if command == "install" else project).add("big")
    sparse(skill / "model.bin", 200 * MIB + 1)

    assert_refused(project, command, skill, naming="200 MiB", code=1)


def test_bytes_in_one_skill(project, author):
    skill = author.add("big")
    for name in "abc":
        sparse(skill / name, 167 * MIB)

    assert_refused(project, "install", skill, naming="500 MiB", code=1)


@pytest.mark.parametrize("command", ["status", "sync", "diff"])
def test_an_installed_skill_that_has_outgrown_a_limit_is_named(project, author, command):
    project.run("install", author.add("big"), "--save")
    for name in "abc":
        sparse(project.skills / "big" / name, 167 * MIB)

    assert_refused(project, command, naming="big can't be read: the skill is over the limit of 500 MiB", code=1)


def test_depth_of_a_folder(project, author):
    assert_refused(project, "install", author.add("big", {DEEP: ""}), naming="32 folders deep", code=1)


# Archives


def crafted_zip(entries, *, declared_entries=None):
    """A zip that says what it is told to. An entry is a name, its deflated content, and its declared size and CRC."""
    body, directory = bytearray(), bytearray()
    for name, deflated, size, crc in [("big/SKILL.md", deflate(SKILL), len(SKILL), zlib.crc32(SKILL)), *entries]:
        common = struct.pack("<5H3I2H", 20, 0, 8, 0, 33, crc, len(deflated), size, len(name), 0)
        directory += b"PK\1\2\x14\0" + common + struct.pack("<3H2I", 0, 0, 0, 0, len(body)) + name.encode()
        body += b"PK\3\4" + common + name.encode() + deflated
    number = declared_entries or len(entries) + 1
    zip64 = b"PK\6\6" + struct.pack("<Q2H2I4Q", 44, 45, 45, 0, 0, number, number, len(directory), len(body))
    pointer = b"PK\6\7" + struct.pack("<IQI", 0, len(body) + len(directory), 1)
    end = b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 0xFFFF, 0xFFFF, len(directory), len(body), 0)
    return bytes(body + directory + zip64 + pointer + end)


def deflate(data):
    return zlib.compress(data, wbits=-15)


def deflated_zeros(mebibytes):
    stream = zlib.compressobj(wbits=-15)
    return (stream.compress(bytes(MIB)) + stream.flush(zlib.Z_FULL_FLUSH)) * mebibytes + stream.flush()


def declaring(name, size=0):
    return name, b"\3\0", size, 0


def overlapping_zip():
    """Each entry claims the bytes of those after it, which is how a zip bomb gets past deflate's best ratio."""
    data = crafted_zip([(f"big/{number}", b"\3\0" + bytes(10), 0, 0) for number in range(100)])
    return data.replace(struct.pack("<3I", 0, 12, 0), struct.pack("<3I", 0, 4000, 0))


def header(name, size=0, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo(name)
    info.size, info.type = size, kind
    return info.tobuf(tarfile.GNU_FORMAT)


def member(name, content, kind=tarfile.REGTYPE):
    return header(name, len(content), kind) + content + bytes(-len(content) % 512)


def crafted_tar(part, *, times=1, then=b""):
    """gzip streams can be joined, so a huge archive takes one small compression."""
    return gzip.compress(member("big/SKILL.md", SKILL)) + gzip.compress(part) * times + gzip.compress(then)


def pax(key, value):
    record = b" %s=%s\n" % (key, value)
    return member("pax", b"%09d" % (len(record) + 9) + record, tarfile.XHDTYPE)


FOLDER = header("big/a", kind=tarfile.DIRTYPE)
LONG_NAME = member("name", b"a" * MIB, tarfile.GNUTYPE_LONGNAME)
ARCHIVES = {
    "zip, one file": ("200 MiB", lambda: crafted_zip([declaring("big/a", 200 * MIB + 1)])),
    "zip, unpacked size": ("2 GiB", lambda: crafted_zip([declaring(f"big/{n}", 200 * MIB) for n in range(11)])),
    "zip, files in a skill": ("10,000 files", lambda: crafted_zip([declaring(f"big/{n}") for n in range(10_000)])),
    "zip, declared entries": ("200,000 entries", lambda: crafted_zip([], declared_entries=200_001)),
    "zip, undeclared entries": ("200,000 entries", lambda: crafted_zip([declaring("a")] * 200_000, declared_entries=1)),
    "zip, implied folders": (
        "200,000 entries",
        lambda: crafted_zip([declaring(f"{n}/{DEEP[6:]}") for n in range(7000)]),
    ),
    "zip, depth": ("32 folders deep", lambda: crafted_zip([declaring(f"big/{DEEP}")])),
    "zip, long name": ("4,096 characters", lambda: crafted_zip([declaring("a" * 60_000)])),
    "zip, manifest": (
        "8 MiB",
        lambda: crafted_zip([("big/.skillkit.json", deflated_zeros(9), 9 * MIB, zlib.crc32(bytes(9 * MIB)))]),
    ),
    "zip, more than declared": ("damaged", lambda: crafted_zip([("big/a", deflated_zeros(3000), 10, 0)])),
    "zip, less than declared": ("damaged", lambda: crafted_zip([declaring("big/a", 100 * MIB)])),
    "zip, overlapping entries": ("overlap", overlapping_zip),
    "tar, one file": ("200 MiB", lambda: crafted_tar(header("big/a", 200 * MIB + 1))),
    "tar, unpacked size": ("2 GiB", lambda: crafted_tar(pax(b"size", b"%d" % (3 * GIB)) + header("big/a"))),
    "tar, implied folders": (
        "200,000 entries",
        lambda: crafted_tar(b"".join(header(f"{n}/{DEEP[6:]}") for n in range(7000))),
    ),
    "tar, depth": ("32 folders deep", lambda: crafted_tar(header(f"big/{DEEP}"))),
    "tar, more than declared": ("64 MiB", lambda: crafted_tar(bytes(MIB), times=3000)),
    "tar, less than declared": ("cut off", lambda: crafted_tar(header("big/a", 100 * MIB))),
    "tar, negative size": ("negative size", lambda: crafted_tar(header("big/a", -512))),
    "tar, huge long name": ("1 MiB", lambda: crafted_tar(header("name", 4 * GIB, tarfile.GNUTYPE_LONGNAME))),
    "tar, chained long names": ("5 extended headers", lambda: crafted_tar(LONG_NAME, times=1000)),
    "tar, many pax headers": ("64 MiB", lambda: crafted_tar(pax(b"comment", b"a" * 900_000) + FOLDER, times=2000)),
    "tar, pax header of digits": ("not valid", lambda: crafted_tar(member("pax", b"1" * MIB, tarfile.XHDTYPE))),
    "tar, sparse file": ("sparse", lambda: crafted_tar(pax(b"GNU.sparse.size", b"%d" % 2**50) + header("big/a"))),
}


@pytest.mark.parametrize("case", ARCHIVES)
def test_archive(project, tmp_path, case):
    limit, make = ARCHIVES[case]
    archive = tmp_path / f"big.{'zip' if case.startswith('zip') else 'tar.gz'}"
    archive.write_bytes(make())

    assert_refused(project, "install", archive, naming=limit, code=4)


def test_size_of_an_archive(project, tmp_path):
    sparse(tmp_path / "big.zip", 2 * GIB + 1)

    assert_refused(project, "install", tmp_path / "big.zip", naming="2 GiB", code=4)


# Downloads


def test_a_download_that_declares_too_much(project, serve):
    server = serve()
    server.script["/big.zip"] = [(200, {"Content-Length": str(2 * GIB + 1)}, b"PK")]

    assert_refused(project, "install", f"{server.url}/big.zip", naming="2 GiB", code=4)


@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_download_that_never_ends(project, serve, is_compressed):
    """An index goes through the same reader as an archive, and reaches its limit without 2 GiB of disk."""

    def endless(handler):
        handler.send_response(200)
        handler.send_header("Content-Encoding", "gzip" if is_compressed else "identity")
        handler.end_headers()
        stream = zlib.compressobj(wbits=31)
        while True:
            chunk = b" " * MIB
            handler.wfile.write(stream.compress(chunk) + stream.flush(zlib.Z_SYNC_FLUSH) if is_compressed else chunk)

    server, path = serve(), "/.well-known/agent-skills/index.json"
    server.script[path] = [endless]

    assert_refused(project, "install", server.url + path, naming="32 MiB", code=4)


# Text that is within the limits, and made to be slow to read

BODIES = {
    "list items": lambda: "- a\n" * 1_300_000,
    "headings": lambda: "# a\n" * 1_300_000,
    "blank lines": lambda: "\n" * 5_200_000,
    "quotes that restart": lambda: "> ```\na\n" * 40_000,
    "unclosed comments": lambda: "a" + "<!--" * 250_000,
    "unclosed code spans": lambda: "a" + "".join("`" * size + " " for size in range(1000, 1, -1)) + "` " * 250_000,
}


@pytest.mark.parametrize("case", BODIES)
def test_hostile_markdown_is_still_checked(project, case):
    project.add(
        "big", body=f"\n[gone](gone.md) `[quoted](quoted.md)`\n\n```\n[fenced](fenced.md)\n```\n{BODIES[case]()}"
    )

    run = capped(project, "check")

    assert "gone.md doesn't exist" in run.text
    assert "quoted.md doesn't" not in run.text
    assert "fenced.md doesn't" not in run.text
