"""Detecting `network`: the hosts that scripts and commands contact. A link in prose or in a comment doesn't count."""

import re
from collections.abc import Iterator

from skillkit.base.capabilities import Capability, CapabilityKind
from skillkit.lint.capabilities import shell
from skillkit.lint.capabilities.files import SHELL_SUFFIXES
from skillkit.lint.capabilities.text import IndexedText, Line, declare_clues, match_any

UNKNOWN_HOST = "a host that is chosen when it runs"

CALL = (
    r"\b(?:(?:requests|httpx|axios|https?)\.(?:get|post|put|patch|delete|head|request|stream)|urlopen|urlretrieve"
    r"|(?<![.\w])fetch|axios|HTTPS?Connection|create_connection|new WebSocket|(?:SMTP|IMAP4)(?:_SSL)?"
    r"|(?:Down|Up)load(?:String|File|Data))\((?!\))"
)
CALL_CLUES = declare_clues("""
    httpx axios urlopen urlretrieve fetch httpconnection httpsconnection create.connection websocket smtp imap4
    requests.get requests.post requests.put requests.patch requests.delete requests.head requests.request
    http.get http.post http.put http.request https.get https.request
    downloadstring downloadfile downloaddata uploadstring uploadfile uploaddata
""")
# JavaScript can import a module straight from a URL.
IMPORT = r"(?:\bimport[ (]|^\s*+(?:(?:import|export) [^\"']{0,200}|\} )from )(?=[\"']https?://)"
IMPORT_CLUES = declare_clues("import..http import..https from..http from..https")
_OTHER_CLUES = declare_clues("""
    git ssh scp sftp rsync nc ncat netcat telnet socat tcp udp pip pip3 npm uv deno dig nslookup ping psql mysql
    redis.cli get..https post..https put..https patch..https delete..https request..https http.patch http.delete
""")
_COMMAND_CLUES = shell.DOWNLOAD_CLUES | CALL_CLUES | IMPORT_CLUES | _OTHER_CLUES
URL_CLUES = declare_clues("http https ftp ws wss")

_HOST = r"(?:(?:[a-z\d][\w-]{0,62}+\.){1,8}[a-z]{2,24}+|\d{1,3}(?:\.\d{1,3}){3})(?![\w(-])"
_URL = r"(?i)\b(?:https?|ftps?|wss?|ssh|git)://(?:[^\s/@\"'`]{0,500}+@)?(\[[\da-f:]++\]|[\w.${}<>%*-]++)"
_ANY_CLIENT = r"\.(?:get|post|put|patch|delete|[Rr]equest)\((?=[\"'`]https://)"
_ALWAYS_CONTACTS = rf"(?i:{shell.DOWNLOAD})|{CALL}|{IMPORT}|{_ANY_CLIENT}"
# These reach the network only if they are given an address.
_MAY_CONTACT = (
    r"(?<![\w./-])(?:git(?> -[Cc] \S++){0,4}+ ++(?:clone|fetch|pull|push|ls-remote|submodule add)"
    r"|(?:pip3?|npm) ++install|(?:uv|deno) run|scp|rsync|ssh|sftp|socat|http (?:GET|POST|PUT|PATCH|DELETE))\s"
)
_WITHOUT_URL = "(?i)" + match_any(
    r"/dev/(?:tcp|udp)/([\w.${}-]++)",
    rf"(?<![\w./-])(?:nc|ncat|netcat|telnet)(?> ++-\w++(?: [\d/][\w/]*+(?= ))?){{0,6}}+ ++({_HOST}|\$\w++) ++[\d$]",
    rf"(?<![\w./-])(?:dig|nslookup|ping|ssh) ++(?>-i \S++ ++|[+-]\w++ ++(?:\d++ ++)?){{0,4}}+({_HOST})(?![@.])",
    rf"(?<![\w./-])(?:psql|mysql|redis-cli)(?: ++\S{{1,80}}+){{0,8}}? ++(?:-h *+|--host[= ])({_HOST})",
)
_BARE_HOST = rf"(?i)(?:(?<=[\s\"'])|(?<=\w@))({_HOST}|localhost)(?=[/:\s\"']|$)"
_USER_AT_HOST = rf"(?i)\w@({_HOST})|\s({_HOST}):"
_FILE_OPTION = r"(?:\s-[a-zA-Z]{0,6}[oOTdHFKuA]|--[\w-]++|-OutFile|>)\s++(?:\"[^\"]*+\"|'[^']*+'|\S++)"
_ASSIGNMENT = r"(?<!\w)(\w++) *+= *+f?[\"'`]?(?=\w++://)"
_NOT_A_COMMAND = r"\s*+" + match_any(
    r"#|//|/?\*|::",
    r"(?i:rem|echo|printf|Write-\w++) (?!.*[|(`;&])",
    r"(?:print|console\.\w++)\([^()]*+\)\W*+$",
)
# URLs on these hosts only name XML and JSON vocabularies, and are never fetched.
_NAMESPACES = r"(?:www\.w3\.org|schemas\.[\w.-]+\.(?:com|org)|json-schema\.org|purl\.org)"


def find_hosts(text: IndexedText) -> Iterator[Capability]:
    """Yield the hosts that the text's commands contact and, in a script, those of the URLs in its code."""
    if text.has(_COMMAND_CLUES):
        variables = _map_variables_to_hosts(text)
        for line in text.find_commands(_COMMAND_CLUES):
            if not (text.is_script and re.match(r"\s*+(?:#|//)", line.text)):
                yield from _find_command_hosts(text, line, variables)
    if text.is_script and not text.is_page and text.has(URL_CLUES):
        for line in text.find_lines(URL_CLUES):
            yield from (_describe_host(text, line, host) for host in _find_hosts_in_code(text, line.text))


def find_url_hosts(text: IndexedText, line: Line) -> Iterator[Capability]:
    """Yield the host of every URL in a line. The caller already knows that the line contacts its URLs."""
    return (_describe_host(text, line, host) for host in re.findall(_URL, line.text))


def _find_command_hosts(text: IndexedText, line: Line, variables: dict[str, str]) -> Iterator[Capability]:
    named = [match[match.lastindex or 0] for match in re.finditer(_WITHOUT_URL, line.text)]
    if command := re.search(_ALWAYS_CONTACTS, line.text):
        arguments = line.text[command.end() :]
        named += re.findall(_URL, arguments) or _find_hosts_without_url(command[0], arguments, variables)
    elif command := re.search(_MAY_CONTACT, line.text):
        arguments = line.text[command.end() :]
        named += re.findall(_URL, re.sub(r"\]\(\S*+", "", arguments))
        if not command[0].startswith(("pip", "npm")):
            named += ["".join(groups) for groups in re.findall(_USER_AT_HOST, arguments)]
    yield from (_describe_host(text, line, host) for host in named)


def _find_hosts_without_url(command: str, arguments: str, variables: dict[str, str]) -> list[str]:
    """Return the hosts of a command that has no URL. An empty string stands for a host that can't be known."""
    if known := [variables[word] for word in re.findall(r"\w++", arguments) if word in variables]:
        return known
    if command.endswith("("):
        is_relative = re.match(r" *+[\"'`]/(?!/)", arguments)
        return [] if is_relative else re.findall(rf"^[(\"']{{1,2}}({_HOST})", arguments) or [""]
    if re.match(r"--(?:version|help)\b", arguments):
        return []
    return re.findall(_BARE_HOST, re.sub(_FILE_OPTION, " ", " " + arguments.partition("|")[0])) or [""]


def _map_variables_to_hosts(text: IndexedText) -> dict[str, str]:
    """Return the host of each variable that is assigned a URL."""
    return {
        assignment[1]: url[1]
        for line in text.find_lines(URL_CLUES)
        for assignment in re.finditer(_ASSIGNMENT, line.text)
        if (url := re.compile(_URL).match(line.text, assignment.end()))
    }


def _find_hosts_in_code(text: IndexedText, line: str) -> Iterator[str]:
    """Yield the host of each URL that starts a value in a line of code, or of any URL in a line of a shell script.

    The line need not make a request, since any library could fetch the URL. Comments, lines that only print, and the
    hosts of XML and JSON vocabularies are skipped.
    """
    if re.match(_NOT_A_COMMAND, line):
        return
    is_shell = text.path.lower().endswith(SHELL_SUFFIXES) or re.match(r"#!.{0,80}sh\b", text.written)
    for url in re.finditer(_URL, line.partition(" # ")[0]):
        is_a_value = is_shell or line.endswith(("'", '"', "`", "="), 0, url.start())
        if is_a_value and not re.fullmatch(_NAMESPACES, url[1]):
            yield url[1]


def _describe_host(text: IndexedText, line: Line, host: str) -> Capability:
    """Return the capability for a host. If the host is only a variable, it is shown as unknown."""
    host = host.rstrip(".")
    if re.search(r"^[\w\[]|\.[a-z]{2}", host):
        return text.make_capability(
            CapabilityKind.NETWORK, line.number, host if re.search(r"[$<{]", host) else host.lower()
        )
    return text.make_capability(CapabilityKind.NETWORK, line.number, UNKNOWN_HOST, " ".join(line.text.split()))
