"""Skills as files."""

import os
from pathlib import Path

DESCRIPTION = "Resizes UI components. Use when a layout must adapt to the window."
BODY = """
# Resize

## Steps

1. Measure the window.
2. Above 600dp, use two panes.
3. Check the result on a phone.

## Gotchas

Rotation recreates the activity.
"""
SCRIPT = "#!/bin/sh\necho measured\n"
# Built in pieces, so that no scanner takes this repository for a leak.
GITHUB_TOKEN = "ghp_" + "Zq3vT8wLm1Xk9RbN4cYd" + "7HsJ2fPa6UeG5iOtW0yB"
PRIVATE_KEY = "-----BEGIN OPENSSH " + "PRIVATE KEY-----\n" + "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAAB\n"
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:" + "a" * 64 + "\nsize 12345\n"


def skill_md(name="resize", description=None, *, version="1.0", front="", metadata="", body=BODY):
    """`front` and `metadata` are extra lines of YAML. Each name gets a description unlike any other's."""
    description = description or (DESCRIPTION if name == "resize" else f"Use when {name.replace('-', '')} matters.")
    metadata = (f'version: "{version}"\n' if version else "") + metadata
    nested = "metadata:\n" + "".join(f"  {line}\n" for line in metadata.splitlines()) if metadata else ""
    return f"---\nname: {name}\ndescription: {description}\n{front}{nested}---\n{body}"


def write_files(folder, files):
    """A file that starts with `#!` is made executable."""
    for path, content in files.items():
        data = content if isinstance(content, bytes) else content.encode()
        file = Path(folder, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        file.chmod(0o755 if data.startswith(b"#!") else 0o644)
    return Path(folder)


def write_skill(folder, files=None, **fields):
    return write_files(folder, {"SKILL.md": skill_md(Path(folder).name, **fields), **(files or {})})


def snapshot(folder, *, skip=(".git", ".skillkit/local")):
    """Every file below `folder` with its bytes and exec bit, and every symlink with its target."""
    found = {}
    for name, entry in walk(folder, skip):
        if entry.is_symlink():
            found[name] = os.readlink(entry).replace(os.sep, "/")
        elif entry.is_file():
            data = Path(entry).read_bytes()
            # Windows has no bit to compare, so there it is what `write_files` would have set.
            found[name] = (data, data.startswith(b"#!") if os.name == "nt" else bool(entry.stat().st_mode & 0o100))
    return found


def walk(folder, skip=(), prefix=""):
    """Yield the path and the `os.DirEntry` of everything below `folder`, in order, apart from the paths in `skip`."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    for entry in entries:
        if (name := prefix + entry.name) not in skip:
            yield name, entry
            if entry.is_dir(follow_symlinks=False):
                yield from walk(entry, skip, f"{name}/")
