"""Running a shell script where it may mount things, without touching the real mounts."""

import shutil
import subprocess

import pytest


def in_a_mount_namespace(script, *arguments):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("mount namespaces are not available")
    return subprocess.run(["unshare", "-rm", "sh", "-c", script, "sh", *arguments], capture_output=True, text=True)
