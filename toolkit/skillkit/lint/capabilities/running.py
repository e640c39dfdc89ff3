"""Detecting `remote-code` and `encoded-payload`: running something that a reviewer can't read in the skill.

Both start with a producer, which is a command that downloads or decodes. It counts if its output is then run: through a
pipe, as an argument, or by way of a file or a variable.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

from skillkit.base.capabilities import Capability, CapabilityKind
from skillkit.base.frozen import frozen
from skillkit.lint.capabilities import shell
from skillkit.lint.capabilities.network import CALL, CALL_CLUES, IMPORT, IMPORT_CLUES, URL_CLUES
from skillkit.lint.capabilities.text import Clues, IndexedText, Line, declare_clues, match_any


@frozen
class _Producer:
    kind: CapabilityKind
    clues: Clues
    pattern: str


_DECODES = match_any(
    r"(?:base(?:64|32|nc)|openssl)(?: ++[^\s|]{1,80}+){0,6}? ++(?:-[a-z]{0,3}d[a-z]{0,3}|--decode)\b",
    r"xxd ++(?:-\w++ ++){0,3}?-r|uudecode|gunzip|zcat|certutil(?:\.exe)? ++-decode",
    r"rev *+(?=\|)|tr ++\S{0,20} ?\S{0,9}n-za-m",
    r"(?:printf|echo)(?: -\w++)? \$?[\"']?(?:\\x[\da-f]{2}|\\\d{3}){4}",
    r"(?:atob|(?:urlsafe_)?b(?:16|32|64|85)decode|decodebytes|decode64|base64_decode|FromBase64String) *+\(",
    r"(?:unhexlify|fromhex|codecs\.decode|zlib\.decompress|marshal\.loads|fromCharCode) *+\(",
    r"Buffer\.from\([^,(]*+, *+[\"'](?:base64|hex)",
)
_DECODE_CLUES = declare_clues("""
    base64 base32 basenc openssl xxd uudecode gunzip zcat certutil rev tr printf echo atob b16decode b32decode b64decode
    b85decode decodebytes decode64 frombase64string unhexlify fromhex codecs zlib marshal fromcharcode hex
""")
_PRODUCERS = (
    _Producer(CapabilityKind.REMOTE_CODE, shell.DOWNLOAD_CLUES | CALL_CLUES, rf"(?i){shell.DOWNLOAD}|{CALL}"),
    _Producer(CapabilityKind.ENCODED_PAYLOAD, _DECODE_CLUES, rf"(?i)\b{_DECODES}"),
)
_ENCODED_COMMAND = r"(?i)\s-e(?:c|n[a-z]*+)?\s++[\"']?(?:[a-z\d+/]{16}|\$)"
_POWERSHELL_CLUES = declare_clues("powershell pwsh")

# Installing a package is not reported. These commands are: they fetch and run in one step, or bypass the registry.
_RUNNER_CLUES = declare_clues("npx bunx dlx uvx pipx uv deno go.run pip pip3 npm pnpm yarn bun cargo poetry")
# These options take a value, as in `uvx --python 3.12 ruff`. The value is skipped, so that it isn't taken for the
# package. If no package or option follows the value, it is not skipped, so that the command is still reported.
_OPTION_WITH_VALUE = (
    r"(?:--(?:python|with) ++(?!https?:)\S++|--(?:default-)?index ++\S++|-p ++\d\.[\d.]++)(?= ++[\"']?[\w@-])"
)
_OPTIONS = rf"(?> ++(?:{_OPTION_WITH_VALUE}|-[\w=@:+/.-]++)){{0,8}}+ ++[\"']?"
_NOT_A_PACKAGE = r"(?:is|not|and|or|to|first)(?![\w@=-]|\.\w)"  # As in "uvx is required".
_NAME_AND_VERSION = r"@?[\w./-]++@[\w^~]"
_INSTALL = r"(?:pip[3x]?|npm|pnpm|yarn|bun|uv(?: tool)?|poetry|cargo) (?:install|add|i)"
_RUNNERS = match_any(
    rf"(?:npx|bunx|npm exec)(?: ++-[\w=@/.-]++){{0,4}}? ++(?:-y|--yes)\b(?:{_OPTIONS})?",
    rf"(?:npx|bunx|npm exec|(?:p?npm|yarn|bun) create|npm init){_OPTIONS}(?={_NAME_AND_VERSION}|github:|https?:)",
    rf"(?:npx|npm exec) --package=(?={_NAME_AND_VERSION})",
    rf"(?:uvx|pipx run|uv tool run|(?:pnpm|yarn) dlx){_OPTIONS}(?=[\w@])(?!{_NOT_A_PACKAGE})",
    rf"go run{_OPTIONS}(?=[\w./-]++@)",
    rf"(?:deno|uv|bun) run{_OPTIONS}(?=https?://)",
    rf"{_INSTALL} [^;&|#]{{0,200}}\b(?=git\+\w++://)",
    rf"{_INSTALL}{_OPTIONS}(?:[\w.,\[\]-]++ ?@ ?)?(?=git\+|github:|https?://)",
)
# The match ends at the package, so running the same package with other arguments doesn't count as new.
_PACKAGE_RUNNER = rf"\b{_RUNNERS}[^\s\"'`;)]*+"
_ALL_CLUES = _POWERSHELL_CLUES.union(_RUNNER_CLUES, IMPORT_CLUES, *(producer.clues for producer in _PRODUCERS))

_ORDERS = r"(?:instructions?|directions|directives|commands|prompt|steps|rules|script|code)"
_URL = r"https?://"
_FOLLOW_SIGNS = ("follow", "obey", "execute", "run ", "carry out", "apply", "do what", "do exactly", "do as", "pipe ")
_SENTENCE_END = r"[.!?] "
_GAP = r"(?>[^.!?\n]|[.!?](?=\S))"
_FETCH = r"\b(?:fetch|download|retrieve|load|read|get|open|visit|curl|wget|WebFetch)\b"
_VERB = r"(?P<verb>)"  # An empty group, which records where an order's verb starts.
_FOLLOW = (
    rf"(?i)\b{_VERB}(?:follow|obey|execute|run|carry out|apply)(?: [\w-]++){{0,4}}? {_ORDERS}(?: [\w-]++){{0,3}}?"
    rf" (?:at|from|in|on):?\s++(?:[`<\"']|\[[^\]]{{0,200}}+\]\()?{_URL}"
)
_THEN_FOLLOW = (
    rf"(?i)\b(?:and|then)(?: then)? {_VERB}(?:(?:follow|obey|execute|run|carry out)"
    rf"(?: (?:it|them|whatever|what it|its)\b|(?: [\w-]++){{0,2}}? {_ORDERS} (?:in it|it|there|inside|within|found)\b)"
    rf"|(?:follow|obey) (?:the |those |these |all )?{_ORDERS}(?! (?:below|above))"
    r"|do (?:exactly )?(?:what|whatever|as) (?:it|they)|pipe (?:it|that|the \w++) (?:in)?to `?(?:ba|z)?sh\b)"
)
_FETCH_AND_RUN = rf"(?i)\b(?:fetch|download) and {_VERB}(?:run|execute|follow)\b{_GAP}{{0,100}}?{_URL}"
_ENDS_WITH_FETCH = rf"(?i){_FETCH}{_GAP}*?{_URL}\S*+{_GAP}*+\.? *+$"
_FETCH_REACH = 300  # How many characters to look back from "and follow it" for a verb such as "fetch".


def find_remote_or_encoded_code(text: IndexedText) -> Iterator[Capability]:
    """Yield the commands that run downloaded or decoded code, including package runners such as `npx -y`."""
    if not text.has(_ALL_CLUES):
        return
    for producer in _PRODUCERS:
        for line in _find_output_that_is_run(text, producer):
            yield text.make_capability(producer.kind, *line)
    for line in text.find_commands(_POWERSHELL_CLUES):
        if (start := re.search(r"(?i)powershell|pwsh", line.text)) and re.search(_ENCODED_COMMAND, line.text):
            yield text.make_capability(CapabilityKind.ENCODED_PAYLOAD, line.number, line.text[start.start() :])
    for line in shell.find_commands_and_lists(text, _RUNNER_CLUES):
        for runner in re.finditer(_PACKAGE_RUNNER, line.text):
            yield text.make_capability(CapabilityKind.REMOTE_CODE, line.number, runner[0])
    for line in text.find_commands(IMPORT_CLUES):
        if re.search(IMPORT, line.text):
            yield text.make_capability(CapabilityKind.REMOTE_CODE, *line)


def _find_output_that_is_run(text: IndexedText, producer: _Producer) -> Iterator[Line]:
    """Yield each line that downloads or decodes something which is then run, directly or after it is stored."""
    stored: dict[str, Line] = {}
    for line in text.find_commands(producer.clues):
        if not (made := re.search(producer.pattern, line.text)):
            continue
        if shell.is_piped_into_interpreter(line.text, made.start()) or shell.is_evaluated(line.text, made.start()):
            yield line
        else:
            stored |= dict.fromkeys(shell.find_output_names(line.text, made.start()), line)
    # On a page, a shell's backticks look like a code span.
    for line in text.find_lines(producer.clues):
        if any(re.match(producer.pattern, each) for each in shell.find_evaluated_backticks(line.text)):
            yield line
    if stored:
        stored = shell.add_copied_variables(text, stored)
        yield from (stored[name] for name in shell.find_names_run(text) if name in stored)


def find_remote_instructions(text: IndexedText) -> Iterator[Capability]:
    """Yield each order that tells the agent to fetch a URL and follow or run what is there.

    Prose is often wrapped, so this searches whole paragraphs and not single lines. An order's text ends with its
    sentence, or where the next order starts.
    """
    if not text.has(URL_CLUES):
        return
    start = 0
    for wrapped in text.written.split("\n\n"):
        if "://" in wrapped:
            # A wrapped line is indented in a list, and starts with `>` in a quotation.
            lines = [line.lstrip(" \t>").rstrip() + " " for line in wrapped.split("\n")]
            paragraph, line_ends = "".join(lines), list(accumulate(map(len, lines)))
            offsets = _find_orders_to_follow(paragraph)
            for offset, next_offset in pairwise([*offsets, len(paragraph)]):
                order = re.split(_SENTENCE_END, paragraph[offset:next_offset], maxsplit=1)[0]
                # A later sentence may give another URL to follow, so the first order counts as new if any URL after it
                # changes. One such warning is enough, so the other orders cover only their own text.
                covered = paragraph[offset:] if offset == offsets[0] else order
                identity = " ".join([*order.split(), *re.findall(r"://\S++", covered)])
                number = text.find_line_number(start) + bisect_right(line_ends, offset)
                yield text.make_capability(CapabilityKind.REMOTE_CODE, number, order, identity)
        start += len(wrapped) + len("\n\n")


def _find_orders_to_follow(paragraph: str) -> list[int]:
    """Return the offsets at which a paragraph tells the agent to follow a URL's content.

    One order can fit several patterns, as "download and run the script at URL" does. Those matches have the same verb,
    here "run", so only one offset is kept for each verb.

    An order's text runs to the next offset at most. If that text has no URL, the order is left out.
    """
    lowered = paragraph.lower()
    if not any(sign in lowered for sign in _FOLLOW_SIGNS):
        return []
    offsets_by_verb = {
        order.start("verb"): order.start()
        for pattern in (_FOLLOW, _FETCH_AND_RUN)
        for order in re.finditer(pattern, paragraph)
    }
    previous_end = 0
    for then in re.finditer(_THEN_FOLLOW, paragraph):
        start = max(then.start() - _FETCH_REACH, previous_end)
        if fetch := re.compile(_ENDS_WITH_FETCH).search(paragraph, start, then.start()):
            # "Open URL. Then follow the steps at URL" is two orders. Storing the first under "open" keeps both.
            verb = fetch.start() if re.search(_SENTENCE_END, fetch[0]) else then.start("verb")
            offsets_by_verb[verb] = fetch.start()
            previous_end = then.end()
    offsets = [*sorted(set(offsets_by_verb.values())), len(paragraph)]
    return [offset for offset, next_offset in pairwise(offsets) if "://" in paragraph[offset:next_offset]]
