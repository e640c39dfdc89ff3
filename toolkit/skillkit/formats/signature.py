"""Detached signatures through `ssh-keygen -Y`, so that a team signs with the keys it already has."""

import base64
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from skillkit.base.disk import write_file
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError
from skillkit.base.streams import has_terminal
from skillkit.base.text import collapse_to_line
from skillkit.base.tree import File
from skillkit.formats.signers import NAMESPACE, SignerLine

SUFFIX = ".sig"

_NAMESPACE_OPTION = ("-n", NAMESPACE)
_SIGN_IT = "ask its owner to pack or publish it again with --sign"
_GET_IT_AGAIN = "get it again from a signer that the policy lists"


def sign(files: Sequence[File], key: Path) -> list[bytes]:
    """Return a signature for each file. ssh-keygen runs only once, so that it asks for a passphrase only once."""
    with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch:
        names = [str(number) for number in range(len(files))]
        for name, file in zip(names, files, strict=True):
            write_file(Path(scratch, name), file)
        result = _run_ssh_keygen("sign", "-f", os.path.abspath(key), *_NAMESPACE_OPTION, *names, cwd=scratch)
        if result.returncode:
            reason = collapse_to_line(result.stderr.decode(errors="replace"))
            hint = "give a private key, or the public half of one that is loaded in ssh-agent"
            raise SkillkitError(f"signing with {key} failed: {reason}", hint, code=ErrorCode.SIGNING)
        return [Path(scratch, name + SUFFIX).read_bytes() for name in names]


def verify(file: File, signature: bytes | None, signers: Sequence[str], shown: str) -> str:
    """Return the name of the signer who signed `file`, or raise `IntegrityError` with the reason for refusing it.

    `signers` are lines in the format of an allowed-signers file.
    """
    if signature is None:
        message = f"{shown} is not signed, but the policy requires a signature"
        raise IntegrityError(message, f"{_SIGN_IT}, and keep the {SUFFIX} file beside it", code=ErrorCode.SIGNATURE)
    # ssh-keygen names only the first line that has the key, so a line for another namespace would hide the rest.
    usable = [line for line in signers if SignerLine.parse(line).covers_skills]
    with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch:
        Path(scratch, "signature").write_bytes(signature)
        write_file(Path(scratch, "data"), file)
        principals, complaints = _find_principals(usable, scratch)
        for principal in principals:
            arguments = ("-f", "signers", "-I", principal, "-s", "signature", *_NAMESPACE_OPTION)
            result = _run_ssh_keygen("verify", *arguments, cwd=scratch, stdin="data")
            if not result.returncode:
                return principal
            complaints += _list_complaints(result)
        for_other_uses, _ = _find_principals([line for line in signers if line not in usable], scratch)
    cause, hint = _explain_refusal(file, signature, bool(principals), for_other_uses, complaints)
    raise IntegrityError(f"{shown} {cause}", hint, code=ErrorCode.SIGNATURE)


def _find_principals(signers: Sequence[str], scratch: str) -> tuple[list[str], list[str]]:
    """Return the names that `signers` give to the signature's key, and ssh-keygen's complaints about those lines."""
    Path(scratch, "signers").write_bytes("".join(line + "\n" for line in signers).encode())
    found = _run_ssh_keygen("find-principals", "-f", "signers", "-s", "signature", cwd=scratch)
    names = [] if found.returncode else found.stdout.decode(errors="replace").splitlines()
    return [name for name in names if name and not name.startswith("!")], _list_complaints(found)


def _list_complaints(result: subprocess.CompletedProcess[bytes]) -> list[str]:
    return re.findall(r"(?m)^signers:\d+: ([^\r\n]+)", result.stderr.decode(errors="replace"))


def _explain_refusal(
    file: File, signature: bytes, is_listed: bool, for_other_uses: Sequence[str], complaints: Sequence[str]
) -> tuple[str, str]:
    """Return why a signature was refused, as a phrase that follows the file's name, and a hint."""
    namespace = _read_key_and_namespace(signature)[1].decode(errors="replace")
    if namespace and namespace != NAMESPACE:
        return f"was signed for {collapse_to_line(namespace)!r}, and not for {NAMESPACE}", _SIGN_IT
    if not namespace:
        return "has a damaged signature, or one that is not ssh-keygen's", _GET_IT_AGAIN
    if (is_listed or for_other_uses) and not matches_file(file, signature):
        return "was altered after it was signed", _GET_IT_AGAIN
    if for_other_uses and not is_listed:
        cause = f"is signed by {for_other_uses[0]}, whose line in the policy's signers is for other namespaces"
        return cause, f'add {NAMESPACE} to that line\'s namespaces="...", or drop the option'
    if complaints:
        cause = f"is not signed by any of the policy's signers ({collapse_to_line(complaints[0])})"
        return cause, f"correct that line of the policy, or {_GET_IT_AGAIN}"
    return "is not signed by any of the policy's signers", _GET_IT_AGAIN


def have_same_key(first: bytes, second: bytes) -> bool:
    """Return whether two signatures name the same public key, without verifying them.

    Comparing the signatures' bytes isn't enough, since some kinds of key give a different signature each time.
    """
    return _read_key_and_namespace(first)[0] == _read_key_and_namespace(second)[0] != b""


def matches_file(file: File, signature: bytes) -> bool:
    """Return whether `signature` was made for this very file, by any key."""
    with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch:
        Path(scratch, "signature").write_bytes(signature)
        write_file(Path(scratch, "data"), file)
        return not _run_ssh_keygen(
            "check-novalidate", "-s", "signature", *_NAMESPACE_OPTION, cwd=scratch, stdin="data"
        ).returncode


def _read_key_and_namespace(signature: bytes) -> tuple[bytes, bytes]:
    """Return a signature's public key and its namespace. Both are empty if the bytes are not a signature."""
    try:
        blob = base64.b64decode(b"".join(line for line in signature.splitlines() if not line.startswith(b"-----")))
    except ValueError:
        return b"", b""
    if not blob.startswith(b"SSHSIG"):
        return b"", b""
    # After that word and a four-byte version, each field has its length in four bytes.
    key = blob[14 : 14 + int.from_bytes(blob[10:14])]
    rest = blob[14 + len(key) :]
    return key, rest[4 : 4 + int.from_bytes(rest[:4])]


def _run_ssh_keygen(*arguments: str, cwd: str, stdin: str | None = None) -> subprocess.CompletedProcess[bytes]:
    attended = has_terminal()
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
