"""Detached signatures through `ssh-keygen -Y`, so that a team signs with the keys it already has."""

import base64
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from skillkit.base import git
from skillkit.base.disk import write_file
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError
from skillkit.base.text import one_line
from skillkit.base.tree import File

SUFFIX = ".sig"

_NAMESPACE = ("-n", "skillkit")


def sign(files: Sequence[File], key: Path) -> list[bytes]:
    """One signature per file, from one run, so that a passphrase is asked for once."""
    with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch:
        names = [str(number) for number in range(len(files))]
        for name, file in zip(names, files, strict=True):
            write_file(Path(scratch, name), file)
        result = _ssh_keygen("sign", "-f", os.path.abspath(key), *_NAMESPACE, *names, cwd=scratch)
        if result.returncode:
            reason = one_line(result.stderr.decode(errors="replace"))
            hint = "give a private key, or the public half of one that is loaded in ssh-agent"
            raise SkillkitError(f"signing with {key} failed: {reason}", hint, code=ErrorCode.SIGNING)
        return [Path(scratch, name + SUFFIX).read_bytes() for name in names]


def verify(file: File, signature: bytes | None, signers: Sequence[str], shown: str) -> str:
    """Who of `signers` (lines of an allowed-signers file) signed `file`."""
    if signature is None:
        message = f"{shown} is not signed, and the policy lists signers"
        raise IntegrityError(
            message, f"ask its owner to use --sign, and keep the {SUFFIX} file beside it", code=ErrorCode.SIGNATURE
        )
    with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch:
        Path(scratch, "signers").write_text("".join(line + "\n" for line in signers), encoding="utf-8")
        Path(scratch, "signature").write_bytes(signature)
        write_file(Path(scratch, "data"), file)
        found = _ssh_keygen("find-principals", "-f", "signers", "-s", "signature", cwd=scratch)
        principals = [] if found.returncode else found.stdout.decode(errors="replace").split()
        for principal in principals:
            arguments = ("-f", "signers", "-I", principal, "-s", "signature", *_NAMESPACE)
            if not _ssh_keygen("verify", *arguments, cwd=scratch, stdin="data").returncode:
                return principal
    cause = "was altered after it was signed" if principals else "is not signed by any of the policy's signers"
    raise IntegrityError(
        f"{shown} {cause}", "get it again from a signer that the policy lists", code=ErrorCode.SIGNATURE
    )


def same_key(first: bytes, second: bytes) -> bool:
    """Whether two signatures were made with one key. Some kinds of key never sign the same way twice."""
    return _public_key(first) == _public_key(second) != b""


def holds(file: File, signature: bytes) -> bool:
    """Whether `signature` is over `file`, whoever made it."""
    with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch:
        Path(scratch, "signature").write_bytes(signature)
        write_file(Path(scratch, "data"), file)
        return not _ssh_keygen("check-novalidate", "-s", "signature", *_NAMESPACE, cwd=scratch, stdin="data").returncode


def _public_key(signature: bytes) -> bytes:
    try:
        blob = base64.b64decode(b"".join(line for line in signature.splitlines() if not line.startswith(b"-----")))
    except ValueError:
        return b""
    # "SSHSIG", a four-byte version, then the key with its four-byte length.
    return blob[14 : 14 + int.from_bytes(blob[10:14])]


def _ssh_keygen(*arguments: str, cwd: str, stdin: str | None = None) -> subprocess.CompletedProcess[bytes]:
    attended = git.has_terminal()
    with open(Path(cwd, stdin) if stdin else os.devnull, "rb") as source:
        try:
            return subprocess.run(
                ("ssh-keygen", "-Y", *arguments),
                cwd=cwd,
                stdin=None if attended and not stdin else source,
                capture_output=True,
                check=False,
                env=os.environ | ({} if attended else {"SSH_ASKPASS_REQUIRE": "never"}),
                start_new_session=not attended,
            )
        except FileNotFoundError:
            message = "signatures need ssh-keygen, which was not found"
            raise SkillkitError(message, "install OpenSSH 8.2 or newer (Debian: openssh-client)") from None
