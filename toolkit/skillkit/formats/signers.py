"""A line of a policy's `signers`, in the format of OpenSSH's allowed-signers files."""

import re
from fnmatch import fnmatchcase

from skillkit.base.frozen import frozen

# Each signature names its purpose, so that the signature of a commit or an email can't pass for that of a skill.
NAMESPACE = "skillkit"

_LINE = re.compile(r'\s*(?:"(?P<quoted>[^"]*)"|(?P<names>\S*))(?P<options>.*?)(?:\s(?P<key>AAAA\S+).*)?', re.DOTALL)


@frozen
class SignerLine:
    """A parsed line. `names` and `namespaces` are lists of patterns, separated by commas."""

    names: str
    namespaces: str
    key: str
    is_authority: bool

    @classmethod
    def parse(cls, line: str) -> "SignerLine":
        match = _LINE.fullmatch(line)
        assert match, "every part of the pattern is optional"
        namespaces = re.search(r'(?i)namespaces="([^"]*)"', match["options"])
        return cls(
            names=match["quoted"] or match["names"] or "",
            namespaces=namespaces[1] if namespaces else "*",
            key=match["key"] or line,
            is_authority="cert-authority" in match["options"].lower(),
        )

    @property
    def covers_skills(self) -> bool:
        return _matches(NAMESPACE, self.namespaces)

    def matches_signer(self, signer: str) -> bool:
        return _matches(signer, self.names)


def _matches(word: str, pattern_list: str) -> bool:
    """Return whether a word matches a comma-separated list of patterns, by OpenSSH's rules.

    A pattern may use `*` and `?`, but not brackets. If a pattern that starts with `!` matches, the result is False.
    """
    patterns = pattern_list.replace("[", "[[]").split(",")
    if any(pattern.startswith("!") and fnmatchcase(word, pattern[1:]) for pattern in patterns):
        return False
    return any(fnmatchcase(word, pattern) for pattern in patterns)
