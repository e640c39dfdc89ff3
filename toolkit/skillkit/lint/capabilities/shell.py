"""Recognising commands in sh, PowerShell and the usual scripting languages.

Every pattern takes linear time: repeats are possessive or bounded, and "A and then B" is two searches.
"""

import re
from collections.abc import Iterator, Mapping

from skillkit.lint.capabilities.text import Clues, IndexedText, Line, declare_clues

DOWNLOADER = r"(?:curl|wget|iwr|irm|Invoke-WebRequest|Invoke-RestMethod)"
SHELL = r"(?:(?:ba|z|da|k|fi)?sh|iex|Invoke-Expression)\b"

# A download command, unlike a mention of the program, is followed by an option, a variable, a string or an address.
DOWNLOAD = (
    rf"(?<![\w-])(?:{DOWNLOADER}|aria2c|Start-BitsTransfer)(?:\.exe)?"
    r"(?:[\"'], *+(?=\S)|[\"']?\s++(?=--?\w|[\"'$%{]|<\w|[\w-]++[.:][\w/]|localhost))"
)
DOWNLOAD_CLUES = declare_clues("curl wget iwr irm webrequest restmethod aria2c bitstransfer")

_LANGUAGE = r"(?:python[\d.]*+|py|node|deno|bun|ruby|perl|php|osascript|pwsh|powershell|cmd)\b"
_INTERPRETER = rf"(?:{SHELL}|(?:a|t?c)sh\b|\$\{{?SHELL\b|{_LANGUAGE})"
_WRAPPERS = (
    r"(?>(?:[\w/]{0,40}/)?(?:sudo|doas|env|exec|command|nohup|time|busybox|xargs)\s++"
    r"|-[ug] \w++\s++|-[^\s|]++\s++|\w++=[^\s|]*+\s++){0,12}+"
)
_FOLDER = r"(?:[\w.~/-]{0,80}/)?"
# An interpreter that is given a program or a module takes what is piped in as data.
_READS_DATA = (
    r"(?:\.exe)?\s++"
    r"(?:-[a-z]{0,3}[cemnp]\s++(?![\"']?(?:-|exec|eval|\$\(cat))|(?:-u\s++)?[\w./-]+\.(?:py|[mc]?js|rb|pl|sh)\b)"
)
_PIPED = (
    rf"(?i)(?:(?<!\|)\|&?|> *+>\()[\s({{]*+{_WRAPPERS}[\"']?{_FOLDER}"
    rf"(?:{_INTERPRETER}(?![\w-]|{_READS_DATA})|(?:source|\.) /dev/stdin)"
)
_EVALUATES = (
    r"(?<![\w.-])(?:eval|exec|execSync|Function|iex|Invoke-Expression) *+\("
    r"|\b(?:os\.(?:system|popen)|subprocess\.\w++|child_process\.\w++|vm\.run\w++|pickle\.loads) *+\("
    r"|\[scriptblock\]::Create|(?<![\w.-])(?:iex|Invoke-Expression) "
)
_SUBSTITUTED = rf"(?<![\w-])(?:{_INTERPRETER}|eval|source|\.)(?> ++-[\w-]*+){{0,6}}+[ <]++[\"']?"
_STARTS_A_PROCESS = r"subprocess|child_process|execSync|os\."

_NAME = r"[\"']?([^\s\"'`;&|<>(),]++)"
_OUTPUT_OPTION = r"\s-(?:-output(?:-document)?|Out(?:File)?\b|Destination|[a-z]{0,6}?o)"
_OUTPUT = rf"(?i)(?:{_OUTPUT_OPTION}|\btee|>)[\s=]*+{_NAME}|, *+{_NAME}\)"
_ASSIGNED = r"[ \t]*+(?:(?:const|let|var|local|export) )?\$?(\w++) *+="
_NAMED_BY_WITH = r"\) as (\w++):"  # As in `with urlopen(url) as reply:`.
_COPY = rf"(?m)^{_ASSIGNED} *+(?:await |[\w\[\].:]{{1,80}}GetString\()?\$?(\w++)"
_STRING = r"[\"'][^\"'\n]{0,200}+[\"']"
# As in `["npx", "-y", "a"]`, and in a server's `"command": "npx", "args": ["-y", "a"]`.
_ARGUMENT_LIST = rf"[\"'],\s*+(?:\"args\":\s*+\[\s*+)?((?>{_STRING},?\s*+){{1,12}}+)"
_RUN_CLUES = declare_clues(
    "sh bash zsh dash ksh fish source python python3 py node deno bun ruby perl php osascript pwsh powershell"
)
# After "the", these words are prose and not commands, as in "the Python requirements.txt file".
_IN_PROSE = r"(?<=\bthe )(?-i:Python|Node|source) "
_RUN = rf"(?i)(?<![\w.-])(?!{_IN_PROSE})(?:{_INTERPRETER}|source)(?:\.exe)?(?> ++-[\w-]++){{0,6}}+[ <]++{_NAME}"
# The other ways to run a file or a variable: making it executable, calling it, installing it, evaluating it, and piping
# it into a shell.
_RUN_OTHERWISE = (
    rf"(?im)\bchmod ++(?:[ugoa]*+\+r?w?x|0?[157]\d\d) ++{_NAME}|(?:^|[;&`]|\bsudo) *+(?:\. ++|(?=\.[/\\]|/tmp/)){_NAME}"
    rf"|\b(?:Start-Process|msiexec /i|dpkg -i|rpm -[iU]\w*+)(?: -FilePath)? ++{_NAME}"
    rf"|(?:{_EVALUATES}|\beval )[\"'$ {{]*+(?:await )?(\w++)"
    rf"|\becho [\"'$ {{]*+(\w++)[\"'}} ]*+\| *+{SHELL}|\bcat {_NAME}[\"' ]*+\| *+{SHELL}"
)


def is_piped_into_interpreter(line: str, start: int) -> bool:
    """Return whether the output of the command at `start` is piped into an interpreter, even through filters."""
    return re.compile(_PIPED).search(line, start) is not None


def is_evaluated(line: str, start: int) -> bool:
    """Return whether the command at `start` is an argument of something that runs its output as code."""
    before = line[:start]
    if re.search(rf"(?i){_SUBSTITUTED}\$?\(", before):
        return True
    call = re.search(f"(?i){_EVALUATES}", before)
    # `subprocess.run(["curl", url])` runs curl, and not what curl downloads.
    runs_the_producer = call and re.search(_STARTS_A_PROCESS, call[0]) and before.endswith(("'", '"'))
    return call is not None and not runs_the_producer


def find_evaluated_backticks(line: str) -> list[str]:
    """Return the commands in backticks whose output is passed to `eval` or `sh -c`."""
    return re.findall(r"(?:\beval|sh -c) ++\"?`([^`]*+)", line)


def find_output_names(line: str, start: int) -> Iterator[str]:
    """Yield the names of the files and variables that may hold the output of the command at `start`."""
    if variable := re.match(_ASSIGNED, line[:start]) or re.search(_NAMED_BY_WITH, line[start:]):
        yield variable[1]
    yield from (_strip_folders(match[1] or match[2]) for match in re.compile(_OUTPUT).finditer(line, start))
    yield from (_strip_folders(url.partition("?")[0]) for url in re.findall(r"://[^\s\"'`;&|)]++", line))


def add_copied_variables(text: IndexedText, stored: Mapping[str, Line]) -> dict[str, Line]:
    """Return `stored`, plus the variables that are assigned from one of the names in it.

    An example is `code` in `code = await response.text()`.
    """
    held = dict(stored)
    for copy, original in re.findall(_COPY, text.written):
        if original in held:
            held.setdefault(copy, held[original])
    return held


def find_commands_and_lists(text: IndexedText, programs: Clues) -> Iterator[Line]:
    """Yield the commands in the lines that mention one of the `programs`, and the calls written as a list of strings.

    Such a list is joined into one line, as it would be typed in a shell.
    """
    names = set()
    for line in text.find_commands(programs):
        names.update(re.findall(r"[\"'](\w++)[\"'],", line.text))
        yield line
    for name in sorted(name for name in names if name.encode() in programs):
        for match in re.finditer(name + _ARGUMENT_LIST, text.written):
            arguments = (string[1:-1] for string in re.findall(_STRING, match[1]))
            yield Line(text.find_line_number(match.start()), " ".join([name, *arguments]))


def find_paths_run(text: IndexedText) -> Iterator[str]:
    """Yield the paths that are passed to an interpreter."""
    for line in text.find_lines(_RUN_CLUES):
        yield from (path.replace("\\", "/") for path in re.findall(_RUN, line.text))


def find_names_run(text: IndexedText) -> Iterator[str]:
    """Yield the names of the files and variables that are run, evaluated or made executable."""
    yield from map(_strip_folders, find_paths_run(text))
    yield from (_strip_folders(match[match.lastindex or 0]) for match in re.finditer(_RUN_OTHERWISE, text.written))


def _strip_folders(path: str) -> str:
    return re.split(r"[/\\]", path)[-1].strip("${}") or path
