"""Serve a folder on loopback while a command runs: `python -m tests.interop.serving FOLDER CWD COMMAND...`.

A sandbox has a loopback of its own, so the server has to start inside it. `{url}` in the command is the server's.
"""

import subprocess
import sys

from tests.support.server import Server

if __name__ == "__main__":
    folder, cwd, *command = sys.argv[1:]
    url = Server(folder).url
    sys.exit(subprocess.run([word.replace("{url}", url) for word in command], cwd=cwd).returncode)
