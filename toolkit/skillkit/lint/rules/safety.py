"""Rules about what could harm whoever shares or uses a skill. They apply to installed skills too."""

import re
from collections.abc import Iterator, Sequence

from skillkit.base.findings import Finding, FindingsError, Severity
from skillkit.base.text import count
from skillkit.lint.capabilities.shell import DOWNLOADER, SHELL
from skillkit.lint.invisible import find_invisible_text
from skillkit.lint.rule_decorators import Problem, RuleGroup, rule
from skillkit.lint.secrets import find_private_keys, find_secrets, mask_secrets
from skillkit.lint.subject import Subject
from skillkit.skill.markdown import Markdown

SECRET_RULES = ("secret", "private-key")

_CONFLICT = r"(?m)^<{7}(?: (?!SEARCH)([^\r\n]*))?\r?\n(?>(?!<{7}|={7}|>{7}).*\n)*+(?:={7}|>{7})"
_DOWNLOAD = rf"{DOWNLOADER}\s"
# A match ends at the next download command, which is matched separately, so no text is scanned repeatedly.
_PIPED = (
    rf"{_DOWNLOAD}(?>\\\r?\n|(?!{_DOWNLOAD}[^|\n`])[^|\n`]){{1,500}}+\|\s*+"
    rf"(?:sudo\s++(?>-[^\s|]++\s++)*+)?(?:/[\w/]*/)?{SHELL}"
    rf"|{SHELL} ++(?:-c ++[\"']?\$|<)?\({_DOWNLOAD}"
)
# These two patterns start with a fixed character, so they rule out most texts far faster than `_PIPED` would.
_INTO_A_SHELL = rf"\|\s*+(?:sudo|/|{SHELL})"
_FROM_A_DOWNLOAD = rf"\({_DOWNLOAD}"
_REVOKE_HINT = "revoke it, and read it from the environment instead"


@rule("secret", RuleGroup.SAFETY, Severity.ERROR)
def holds_no_secret(skill: Subject) -> Iterator[Problem]:
    """A skill must not contain a real credential, such as an AWS key or a GitHub token. Placeholders are fine. This
    stops `pack` even with `--no-check`.
    """
    for passage in skill.read_passages():
        for what, match in find_secrets(passage.text):
            yield Problem(
                passage.find_line_number(match.start()),
                f"{mask_secrets(match[0])} looks like {what}",
                _REVOKE_HINT,
                passage.path,
            )


@rule("private-key", RuleGroup.SAFETY, Severity.ERROR)
def holds_no_private_key(skill: Subject) -> Iterator[Problem]:
    """A file must not contain a private key. This stops `pack` even with `--no-check`. A file that starts with a key
    is left out of the skill instead.
    """
    for passage in skill.read_passages():
        for match in find_private_keys(passage.text):
            yield Problem(
                passage.find_line_number(match.start()), "a private key starts here", _REVOKE_HINT, passage.path
            )


@rule("hidden-unicode", RuleGroup.SAFETY, Severity.ERROR)
def hides_no_text(skill: Subject) -> Iterator[Problem]:
    """A skill must not hide text from its reviewers with invisible characters. Tag characters, fillers, and runs of
    zero-width characters or variation selectors can spell text that only a model reads, and direction overrides reorder
    what a reviewer sees. Stray zero-width characters, up to two in a row and five in a line, are a warning. Those that
    emoji, Persian, Hindi or Japanese need are fine.
    """
    for passage in skill.read_passages():
        for hidden in find_invisible_text(passage.text):
            line, severity = passage.find_line_number(hidden.offset), Severity.WARNING if hidden.is_isolated else None
            hint = "delete the invisible characters, and find out who added them"
            yield Problem(line, hidden.message, hint, passage.path, severity=severity)


@rule("conflict-markers", RuleGroup.SAFETY, Severity.ERROR)
def holds_no_conflict(skill: Subject) -> Iterator[Problem]:
    """A file must not have the markers of an unfinished merge, or an agent reads both sides as instructions. In a code
    block, where the markers may be an example, this is a warning.
    """
    for passage in skill.read_passages():
        if "<<<<<<<" not in passage.text:
            continue
        page = Markdown(passage.text)
        for match in re.finditer(_CONFLICT, passage.text):
            may_be_example = passage.path.endswith(".md") and match[1] != "yours"
            is_example = may_be_example and page.is_in_code_block(match.start())
            line, hint = passage.find_line_number(match.start()), "keep the text that you want, and delete the markers"
            severity = Severity.WARNING if is_example else None
            yield Problem(line, "a merge conflict starts here", hint, passage.path, severity=severity)


@rule("pipe-to-shell", RuleGroup.SAFETY, Severity.WARNING)
def pipes_no_download(skill: Subject) -> Iterator[Problem]:
    """A download should not be piped into a shell. That runs whatever the server sends, with the user's rights."""
    for passage in skill.read_passages():
        pipes_into_a_shell = "|" in passage.text and re.search(_INTO_A_SHELL, passage.text)
        if pipes_into_a_shell or re.search(_FROM_A_DOWNLOAD, passage.text):
            for match in re.finditer(_PIPED, passage.text):
                hint = "use a package manager, or download, verify and then run"
                yield Problem(
                    passage.find_line_number(match.start()), "a download is piped into a shell", hint, passage.path
                )


def make_secrets_error(secrets: Sequence[Finding], shown: Sequence[Finding], action: str) -> FindingsError:
    """Return the error that stops `secrets` from being shared. It lists the findings in `shown`.

    `action` completes the sentence "nothing was ...".
    """
    hint = f"remove it; if it is no secret, add the rule `{secrets[0].rule}` to metadata.skillkit-ignore"
    return FindingsError(f"{count(len(secrets), 'secret')} would be shared, so nothing was {action}", hint, shown)
