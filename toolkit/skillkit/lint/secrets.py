"""Recognising real credentials.

Only the formats that vendors use for their keys count, since something like `token="..."` is nearly always an example.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

# Each format has a description, fixed clues and a pattern. The slow pattern runs only on a text that has a clue.
_KEY_FORMATS = (
    ("an AWS access key", ("AKIA", "ASIA"), r"A[KS]IA[A-Z0-9]{16}"),
    ("a GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{36,255}"),
    ("a GitHub token", ("github_pat_",), r"github_pat_\w{60,255}"),
    ("a GitLab token", ("glpat-",), r"glpat-[\w.-]{20,255}"),
    ("a Slack token", ("xox",), r"xox[abeprs]-\d{8,}-[A-Za-z0-9-]{16,255}"),
    ("a Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/T\w{8,}/B\w{8,}/\w{24}"),
    ("a Google API key", ("AIza",), r"AIza[\w-]{35}"),
    ("an Anthropic API key", ("sk-ant-",), r"sk-ant-[a-z]+\d\d-[\w-]{40,255}"),
    ("an OpenAI API key", ("sk-",), r"sk-(?:(?:proj|svcacct|admin)-[\w-]{40,255}|[A-Za-z0-9]{48})"),
    ("a Stripe live key", ("k_live_",), r"[sr]k_live_[A-Za-z0-9]{24,255}"),
    ("an npm token", ("npm_",), r"npm_[A-Za-z0-9]{36}"),
    ("a PyPI token", ("pypi-AgE",), r"pypi-AgE[\w-]{50,500}"),
    ("a Hugging Face token", ("hf_",), r"hf_[A-Za-z]{34}"),
)
_PLACEHOLDER = r"(?i)example|your|placeholder|redacted|dummy|sample|changeme|x{6}|0{8}"
_ENDS_IN_WORDS = r"(?:[-_](?:[a-z]{2,}|[A-Z]{2,})){3}\.?$"  # As in `glpat-my-personal-access-token`.
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?>\s++|\\[rn]|[\w-]+: .{0,500}+){0,40}+([A-Za-z0-9+/=]{40,})"
)
_SHOWN_CHARS = 4
_CLUE_REACH = 80
_TOKEN_MASK = bytes(ord("x" if chr(byte).isalnum() or chr(byte) in "_-" else " ") for byte in range(256))


def find_secrets(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Yield each secret in the text, as a description such as "a GitHub token" and the match."""
    suspects = _keep_long_words(text)
    if not suspects:
        return
    for what, clues, pattern in _KEY_FORMATS:
        for clue in clues:
            if clue in suspects:
                matches = re.finditer(rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])", text)
                yield from ((what, match) for match in matches if _is_real(match[0]))
                break


def _keep_long_words(text: str) -> str:
    """Return only the parts of the text that could hold a secret, which is usually nothing.

    Every secret has a run of 20 token characters, and its prefix is in that run or just before it.
    """
    mask = text.encode("ascii", "replace").translate(_TOKEN_MASK)
    parts, end = [], 0
    while (start := mask.find(b"x" * 20, end)) >= 0:
        end = mask.find(b" ", start) % (len(mask) + 1)
        parts.append(text[max(start - _CLUE_REACH, 0) : end])
    return " ".join(parts)


def find_private_keys(text: str) -> Iterator[re.Match[str]]:
    """Yield each PEM header that is followed by key material. A header alone is only documentation."""
    if "PRIVATE KEY" in text:
        yield from (match for match in re.finditer(_PRIVATE_KEY, text) if _is_real(match[1]))


def mask_secrets(line: str) -> str:
    """Return the line with its secrets replaced by asterisks, so that it is safe to print in a CI log."""
    for _, match in find_secrets(line):
        line = line.replace(match[0], match[0][:_SHOWN_CHARS] + "*" * 8)
    if "PRIVATE KEY" not in line:
        return line
    return re.sub(r"(PRIVATE KEY( BLOCK)?-----)(?=.{0,500}?[A-Za-z0-9+/=]{20}).+", r"\1********", line)


def _is_real(secret: str) -> bool:
    """Return whether a key looks random, and not like a placeholder that someone typed."""
    is_all_words = re.search(_ENDS_IN_WORDS, secret) and not re.search("[A-Za-z0-9]{16}", secret)
    has_words = is_all_words or re.search(_PLACEHOLDER, secret)
    return not has_words and len(set(secret[-16:])) > 3 and not _is_typed_in_runs(secret)


def _is_typed_in_runs(secret: str) -> bool:
    """Return whether most letters and digits repeat or follow the one before, as in `AAAA_BBBB` or `A1B2C3`.

    In a random key, about one in ten does.
    """
    letters, digits = re.findall("[a-z]", secret.lower()), re.findall("[0-9]", secret)
    steps = [ord(second) - ord(first) for series in (letters, digits) for first, second in pairwise(series)]
    return steps.count(0) + steps.count(1) > len(steps) / 2
