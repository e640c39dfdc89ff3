"""Running skillkit on a pseudo-terminal, as a person would."""

import os
import select
from contextlib import suppress

_PATIENCE_SECONDS = 60


class Terminal:
    def __init__(self, project, *arguments, **environment):
        import pty  # Windows has neither module, and must still be able to collect the tests.
        import termios

        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, 80))
        variables = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        variables |= {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", **environment}
        self._process = project.spawn(*arguments, stdin=slave, stdout=slave, stderr=slave, env=variables)
        os.close(slave)
        self.screen = ""

    def wait_for(self, text):
        while text not in self.screen:
            assert self._read(), f"{text!r} never appeared in {self.screen!r}"

    def answer(self, prompt, keys):
        self.wait_for(prompt)
        os.write(self._master, keys.encode())

    def finish(self):
        while self._read():
            pass
        os.close(self._master)
        return self._process.wait(_PATIENCE_SECONDS)

    def _read(self):
        with suppress(OSError):  # How Linux says that the other side has closed.
            if select.select([self._master], [], [], _PATIENCE_SECONDS)[0] and (data := os.read(self._master, 4096)):
                self.screen += data.decode(errors="replace")
                return True
        return False
