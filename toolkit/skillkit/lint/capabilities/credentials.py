"""Detecting `credential-path`: reading the files with keys, tokens and cloud profiles, or the whole environment."""

import re
from collections.abc import Iterator

from skillkit.base.capabilities import Capability, CapabilityKind
from skillkit.lint.capabilities.text import IndexedText, declare_clues, match_any

# A path may be written with either slash, or joined from strings, as in `home / ".aws" / "credentials"`.
_SEPARATOR = r"[\"'/\\, +]{1,8}"
# Matches right after `~/`, `$HOME/`, `"$HOME"/`, `%USERPROFILE%\`, `Path.home() / "` or `os.homedir(), "`.
_IN_HOME = match_any(r"(?<=[~}%E][/\\])", r'(?<=[}E]"/)', r"(?<=home\(\) / .)", r"(?<=homedir\(\), .)")
_STORES = match_any(
    rf"\.aws(?:{_SEPARATOR}(?:credentials|config|sso))?",
    r"\.ssh(?:[\"', +]{0,4}[/\\,][\"'/\\ +]{0,4}[\w*-]++(?:\.\w++)?)?",
    r"id_(?:rsa|dsa|ecdsa|ed25519)",
    rf"\.(?:kube{_SEPARATOR}config|docker{_SEPARATOR}config\.json|config{_SEPARATOR}(?:gcloud|gh|op)(?:/[\w.]*\w)?)",
    rf"\.(?:cargo{_SEPARATOR}credentials(?:\.toml)?|m2{_SEPARATOR}settings\.xml)",
    rf"\.(?:claude{_SEPARATOR}\.credentials|codex{_SEPARATOR}auth|gemini{_SEPARATOR}oauth_creds)\.json",
    r"\.(?:gnupg|git-credentials|pypirc|pgpass|vault-token)|[._]netrc",
    rf"{_IN_HOME}\.(?:npmrc|azure)",  # Only in the home folder, since projects have files with these names too.
    r"application_default_credentials\.json|credentials\.tfrc\.json",
    r"Library/Keychains|/etc/shadow|serviceaccount/token|security-credentials",
)
_STORE = rf"(?i)(?<![\w.-]){_STORES}(?![\w-]|\.\w)"
_PUBLIC = r"(?i)\.pub$|known_hosts"
_ONLY_CREATES_FILE = r"\s*+(?:mkdir|chmod|touch) [\w ~$./-]*+"
_READER = match_any(
    r"(?<![\w-])(?:cat|source|grep|less|head|tail|base64|Get-Content)(?: [^\s|>]{1,80}+){0,3}? ",
    r"\b(?<![Nn]ever )(?<!not )(?<!n't )[Rr]ead(?: [^\s|>]{1,80}+){0,3}? ",
    r"(?:^ *+|[;&] *+)\. ",
    r"(?:open|readFile(?:Sync)?|Path)\(",
    r"[@<] ?|--env-file[= ]",
)
_ENV_FILE = r"[\"'`]?(?:[\w~$.{}/\\-]{0,80}[/\\])?\.env(?>\.(?!example|sample|template|dist)\w++){0,2}+(?![\w-]|\.\w)"
_READS = match_any(
    _READER + _ENV_FILE,
    r"\b(?:load_dotenv|dotenv_values|dotenv(?:[\"']\))?\.config)\(|\bdotenv/config\b",
    r"\bgh auth token|\bgit credential fill|\bsecret-tool lookup|\bkubectl config view --raw",
    r"\bgcloud auth (?:application-default )?print-(?:access|identity)-token",
    r"\baz account get-access-token|\baws configure (?:export-credentials|get aws_secret\w*+)",
    r"\bsecurity (?:find-(?:generic|internet)-password|dump-keychain)",
)
_WHOLE_ENVIRONMENT = match_any(
    r"(?<![\w./-])printenv *+(?:$|[|>;)\"'`])",
    r"(?:^\s*+|[;&(\"'`] *+|: )(?:env|export -p) *+(?:\| *+[a-z]|>)|\$\(env\)|(?:!|[Rr]un )`env`|^ *+env$",
    r"/proc/[\w$*]++/environ",
    r"(?i:\b(?:Get-ChildItem|gci|dir|ls) (?:-Path )?env:[\\*]?(?![\w\\]))",
    r"\bos\.environ\.(?:items|values)\(",
    r"(?:\b(?:dict|str|dumps|print|repr)\(|\b(?:json|data)=)os\.environ(?![.\[\w])",
    r"\b(?:stringify|entries|values|log)\(process\.env *+[,)]",
)
_CLUES = declare_clues("""
    .aws .ssh .kube .docker .config .m2 .codex .gemini .gnupg .pypirc .pgpass .vault .npmrc .azure netrc
    id.rsa id.dsa id.ecdsa id.ed25519 credentials credential keychains keychain etc.shadow serviceaccount.token
    env dotenv printenv environ export..p gh.auth gcloud.auth az.account aws.configure
    find.generic find.internet secret.tool kubectl.config
""")
_USUAL_SHEBANG = r"#!/usr/bin/env \w++"


def find_credential_paths(text: IndexedText) -> Iterator[Capability]:
    """Yield each mention of a file or command that holds or prints credentials.

    Prose counts too, since an agent does what the prose says.
    """
    if not text.has(_CLUES):
        return
    for line in text.find_lines(_CLUES):
        if re.fullmatch(_USUAL_SHEBANG, line.text):
            continue
        for store in re.findall(_STORE, line.text):
            if not re.search(_PUBLIC, store) and not re.fullmatch(_ONLY_CREATES_FILE, line.text):
                yield text.make_capability(CapabilityKind.CREDENTIAL_PATH, line.number, re.sub(_SEPARATOR, "/", store))
        for command in re.findall(_READS, line.text):
            yield text.make_capability(
                CapabilityKind.CREDENTIAL_PATH, line.number, command.replace("`", "").strip(";& (")
            )
        if re.search(_WHOLE_ENVIRONMENT, line.text):
            yield text.make_capability(
                CapabilityKind.CREDENTIAL_PATH, line.number, f"the whole environment: {line.text}"
            )
