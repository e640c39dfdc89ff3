"""Detecting `hook`, `auto-command` and `tool-grant`: what happens without the model or the user being asked."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace

from skillkit.base import limits, yamltree
from skillkit.base.capabilities import Capability, CapabilityKind
from skillkit.base.yamltree import Items, Node, Scalar, Table
from skillkit.lint.capabilities.network import find_url_hosts
from skillkit.lint.capabilities.text import IndexedText, Line, declare_clues
from skillkit.lint.subject import Passage
from skillkit.skill.document import SKILL_MD
from skillkit.skill.markdown import Markdown

_KEYS = {CapabilityKind.HOOK: r"(?i)hooks", CapabilityKind.TOOL_GRANT: r"(?i)allowed[-_]?tools"}
_KEY_CLUES = declare_clues("hooks allowed allowedtools")
_HOOK_ACTIONS = ("command", "url", "prompt")
# A skill's folder can be a plugin too, whose commands and agents are loaded, and whose servers start with the agent.
_PLUGIN_FOLDERS = ("commands/", "agents/")
_PLUGIN_FILES = ("/hooks/hooks.json", "-plugin/plugin.json", "/.mcp.json")
_PLUGIN_KEY = r'"(?:hooks|mcpServers|command)"\s*+:|\\u00[67]'
_PLUGIN_ACTION = r'"author"\s*+:\s*+\{[^{}]*+|"(?:command|url|prompt)"\s*+:\s*+"((?>[^"\\]++|\\.)*+)'
_OPENING = re.compile(r"\s*+---.*+\n")
_CLOSING = re.compile(r"\n---[ \t]*+(?:\n|\Z)")

_ON_LOAD = r"```!\s*+((?>[^`]++|`(?!``))*+)|(?<![\w$`])!`(?=([^`]++)`)"
_GRANT = r"[^\s,()\[\]\"']++(?: *+\([^)]*+\)?)?"
_NAME_WITH_SLASH = r"[^(,/]*+/[^(,]*+"
_ANY_ARGUMENT = r"(?:\( *+(?:domain:)?[~/*: ]*+\))?"
_ANY_PROGRAM = r"(?:\S*/)?(?:(?:ba|z|da)?sh|pwsh|python[\d.]*+|node|ruby|perl|npx|uvx|env|eval|sudo|xargs)(?: -[ce])?"
_UNBOUNDED = (
    rf"(?i)\*|mcp__\*|(?:bash|shell|powershell|run_shell_command|write|edit|webfetch){_ANY_ARGUMENT}"
    rf"|(?:bash|shell|powershell)\({_ANY_PROGRAM}[ :]?\*\)"
)


def is_loaded_by_agents(path: str) -> bool:
    """Return whether an agent acts on the hooks and commands in this page.

    Some agents load a SKILL.md at any depth, and some disks ignore letter case.
    """
    path = path.lower()
    return path.rpartition("/")[2] == SKILL_MD.lower() or (path.startswith(_PLUGIN_FOLDERS) and path.endswith(".md"))


def find_auto_commands(text: IndexedText) -> Iterator[Capability]:
    """Yield the commands that Claude Code runs when it loads a Markdown file, even from inside a code block."""
    written = text.written
    if "!" not in written or not is_loaded_by_agents(text.path) or ("!`" not in written and "```!" not in written):
        return
    page = Markdown(written)
    for match in re.finditer(_ON_LOAD, written):
        start, command = match.start(), match[1] or match[2]
        ends_a_code_span = match[2] and written[max(start - 1, 0) : start].strip() and page.is_in_code(start)
        if command and not ends_a_code_span:
            yield text.make_capability(
                CapabilityKind.AUTO_COMMAND, text.find_line_number(start), command, f"{text.path} {command.strip()}"
            )


def find_plugin_hooks(text: IndexedText) -> Iterator[Capability]:
    """Yield the hooks and servers that a text defines, if it is one of a plugin's JSON files.

    After any change to the file they all count as new, since a matcher or an argument can change what they do.
    """
    if not f"/{text.path.lower()}".endswith(_PLUGIN_FILES) or not (key := re.search(_PLUGIN_KEY, text.written)):
        return
    matches = re.compile(_PLUGIN_ACTION).finditer(text.written, key.start())
    actions = [Line(text.find_line_number(match.start()), match[1]) for match in matches if match[1]]
    whole = hashlib.sha256(text.written.encode(errors="replace")).hexdigest()
    for action in actions or [Line(text.find_line_number(key.start()), "declares hooks or MCP servers")]:
        yield text.make_capability(
            CapabilityKind.HOOK, action.number, f"plugin: {action.text}", f"{whole} {action.text}"
        )
        yield from _find_called_host(text, action)


class Frontmatter:
    """Finds the hooks and tool grants in a page's frontmatter.

    If a key is repeated, every value counts, since agents differ on which one they use.
    """

    def __init__(self, text: IndexedText) -> None:
        self._text = text
        self._start = self._end = 0
        self._table: Table | None = None
        if opening := _OPENING.match(text.written):
            closing = _CLOSING.search(text.written, opening.end() - 1)
            self._start, self._end = opening.end(), closing.start() + 1 if closing else len(text.written)
        self._source = text.written[self._start : self._end]
        # Parsing is slow, so it is skipped unless the keys appear in the text or could be hidden behind escapes.
        may_have_keys = text.has(_KEY_CLUES) or "\\" in self._source or len(self._source) > limits.YAML_BYTES
        self._is_broken = bool(self._source) and may_have_keys and not self._parse()

    def find_hooks_and_grants(self) -> Iterator[Capability]:
        if self._is_broken:
            yield from self._assume_the_worst()
        for hooks in self._get_values(CapabilityKind.HOOK):
            yield from self._find_hooks(hooks)
        for grants in self._get_values(CapabilityKind.TOOL_GRANT):
            for scalar in _walk_scalars(grants):
                # In a list, a tool's name may have spaces, as in `Azure MCP/documentation`.
                is_one_name = scalar is not grants and re.fullmatch(_NAME_WITH_SLASH, scalar.text)
                for grant in [scalar.text] if is_one_name else re.findall(_GRANT, scalar.text):
                    yield self._make_grant(scalar.line, grant)

    def find_values_changed_by_parsing(self) -> Iterator[Passage]:
        """Yield the hooks' values whose parsed text differs from what is written, because of YAML's folding or escapes.

        A search of the raw file would miss what they do.
        """
        for scalar in (scalar for hooks in self._get_values(CapabilityKind.HOOK) for scalar in _walk_scalars(hooks)):
            if scalar.text not in self._text.written[scalar.start : scalar.end]:
                is_block = self._text.written[scalar.start] in "|>"
                yield Passage(self._text.path, scalar.text, scalar.line + is_block)

    def _parse(self) -> bool:
        try:
            node = yamltree.parse(self._text.written, self._start, self._end)
        except yamltree.YamlError:
            return False
        self._table = node if isinstance(node, Table) else None
        return self._table is not None

    def _get_values(self, kind: CapabilityKind) -> list[Node]:
        entries = self._table.list_entries() if self._table else ()
        return [value for key, value in entries if re.fullmatch(_KEYS[kind], key.text) and not _is_empty(value)]

    def _find_hooks(self, hooks: Node) -> Iterator[Capability]:
        events = [(key.text, value) for key, value in hooks.list_entries()] if isinstance(hooks, Table) else []
        for event, node in events or [("hooks", hooks)]:
            identity = f"{self._text.path} {event} {json.dumps(yamltree.unwrap(node), sort_keys=True)}"
            actions = [(action.line, action.text) for action in _find_actions(node)]
            for line, action in actions or [(node.line, " ".join(scalar.text for scalar in _walk_scalars(node)))]:
                yield self._text.make_capability(
                    CapabilityKind.HOOK, line, f"{event}: {action}", f"{identity} {action}"
                )
                yield from _find_called_host(self._text, Line(line, action))

    def _make_grant(self, line: int, grant: str) -> Capability:
        found = self._text.make_capability(CapabilityKind.TOOL_GRANT, line, grant, f"{self._text.path} {grant}")
        return replace(found, is_unbounded=re.fullmatch(_UNBOUNDED, grant.strip()) is not None)

    def _assume_the_worst(self) -> Iterator[Capability]:
        """Yield a hook and a tool grant for frontmatter that is not valid YAML, unless its text rules them out.

        An agent with a lenient parser may still act on such frontmatter.
        """
        could_hide_a_key = len(self._source) > limits.YAML_BYTES or re.search(r"\\[xuU\n]", self._source)
        for kind, key in _KEYS.items():
            named = re.search(rf"{key}[\"']?\s*+:", self._source)
            if named or could_hide_a_key:
                line = self._text.find_line_number(self._start + (named.start() if named else 0))
                yield self._text.make_capability(
                    kind, line, "can't be ruled out: the frontmatter is not valid YAML", self._source
                )


def _find_called_host(text: IndexedText, action: Line) -> Iterator[Capability]:
    """Yield the host that a hook or an MCP server contacts, if it is given as a URL and not as a command."""
    if action.text.startswith(("http://", "https://")):
        yield from find_url_hosts(text, action)


def _is_empty(node: Node) -> bool:
    return node.kind == "null" if isinstance(node, Scalar) else not yamltree.unwrap(node)


def _list_children(node: Items | Table) -> list[Node]:
    return list(node.items) if isinstance(node, Items) else [value for _, value in node.list_entries()]


def _walk_scalars(node: Node) -> Iterator[Scalar]:
    if isinstance(node, Scalar):
        yield node
    else:
        yield from (scalar for child in _list_children(node) for scalar in _walk_scalars(child))


def _find_actions(node: Node) -> Iterator[Scalar]:
    if isinstance(node, Table):
        yield from (
            value for key, value in node.list_entries() if key.text in _HOOK_ACTIONS and isinstance(value, Scalar)
        )
    if not isinstance(node, Scalar):
        yield from (action for child in _list_children(node) for action in _find_actions(child))
