"""A policy: what an organisation's standards, or a project's own settings, ask of skills."""

import enum
import re
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from skillkit.agents.all_agents import AGENTS, CUSTOM_FOLDER_PATTERN, find_agent
from skillkit.base import paths
from skillkit.base.capabilities import CapabilityKind
from skillkit.base.errors import UsageError
from skillkit.base.frozen import frozen
from skillkit.base.yamltree import Node, Table
from skillkit.project import schema
from skillkit.project.declaration import (
    Declaration,
    Generation,
    build_declarations_shape,
    build_generations_shape,
    read_declarations,
    read_generations,
)
from skillkit.project.schema import (
    ChoiceShape,
    CountShape,
    ListOf,
    MapOf,
    MismatchError,
    ObjectShape,
    OneOrMore,
    TextShape,
)
from skillkit.skill import ids

POLICY_FILE = "policy.yaml"


KIND = ChoiceShape([kind.value for kind in CapabilityKind])


@frozen
class Exemption:
    """Permission for one skill to have `kinds` of capability that the policy otherwise denies.

    `skill` is the skill's name in `source`, even if it is installed under another name. If `source` is None, the
    exemption is for one of the project's own skills.
    """

    skill: str
    kinds: tuple[str, ...]
    source: str | None = None


def _validate_name(text: str) -> str | None:
    return None if ids.is_valid_name(text) else "is not a skill's name, without its category"


class ExemptionShape:
    _REQUIRED = ("skill", "kinds")
    _RECORD = ObjectShape(
        {
            "skill": (TextShape("deploy", _validate_name), "The skill's name in its source."),
            "source": (
                TextShape("gh:acme/skills"),
                "As in `sources`. Without it, a skill that the project wrote itself.",
            ),
            "kinds": (OneOrMore(KIND), "The denied kinds that the skill may have."),
        }
    )

    def read(self, node: Node, name: str) -> Exemption:
        hint = "write it like {skill: deploy, source: gh:acme/skills, kinds: [hook]}"
        if not isinstance(node, Table):
            raise MismatchError(node, f"an entry of {name} must say which kinds it allows", hint)
        values = self._RECORD.read(node, f"an entry of {name}")
        for key in self._REQUIRED:
            if key not in values:
                raise MismatchError(node, f"an entry of {name} has no `{key}`", hint)
        return Exemption(**values)

    def to_json_schema(self) -> dict[str, Any]:
        return self._RECORD.to_json_schema() | {"required": list(self._REQUIRED)}


class RuleGrade(enum.StrEnum):
    """How much a rule counts, weakest first."""

    OFF = "off"
    WARNING = "warning"
    ERROR = "error"


@frozen
class Policy:
    """One of the policies that apply to a project.

    A project has the policy of its standards, the policy in its settings, and the policies of the projects around it. A
    skill must satisfy them all. For `licenses`, `categories` and `sources`, None allows anything and an empty list
    allows nothing.
    """

    file: str
    standards: str | None = None
    require: tuple[str, ...] = ()
    licenses: tuple[str, ...] | None = None
    categories: tuple[str, ...] | None = None
    patterns: Mapping[str, str] = field(default_factory=dict)
    sections: tuple[str, ...] = ()
    budget: Mapping[str, int] = field(default_factory=dict)
    min_cases: Mapping[str, int] = field(default_factory=dict)
    rules: Mapping[str, str] = field(default_factory=dict)
    sources: tuple[str, ...] | None = None
    mirrors: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    signers: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    exempt: tuple[Exemption, ...] = ()
    default_template: str | None = None
    skills: tuple[Declaration, ...] = ()
    generate: tuple[Generation, ...] = ()
    agents: tuple[str, ...] = ()
    nodes: Node | None = field(default=None, compare=False, repr=False)
    level: int = 0
    """0 for the project's own settings and standards, 1 for those of the project around it, and so on."""
    root: Path | None = None
    """The root of the enclosing project that the policy comes from, if any. Relative `sources` start there."""

    @classmethod
    def from_values(
        cls, values: Mapping[str, Any], nodes: Node | None, file: str, standards: str | None = None
    ) -> "Policy":
        """Create a policy from values that were validated against `build_policy_shape`."""
        entries = {"skills": read_declarations(values, nodes, file), "generate": read_generations(values, nodes, file)}
        values = {**values, **entries}
        return cls(file, standards, nodes=nodes, **{key.replace("-", "_"): value for key, value in values.items()})

    @property
    def label(self) -> str:
        """Where the policy comes from, as a phrase that completes "required by ..."."""
        return f"the standards {self.standards}" if self.standards else f"the policy in {self.file}"

    @property
    def rank(self) -> tuple[int, bool]:
        """The policy's precedence.

        Outer projects outrank inner ones, and within one project the standards outrank the settings. No policy can
        loosen one of a higher rank.
        """
        return self.level, self.standards is not None

    @property
    def limits_installs(self) -> bool:
        """Whether the policy says where skills may come from, which licences they may have, or what they may do."""
        return self.sources is not None or self.licenses is not None or bool(self.deny)

    def find_line(self, *keys: str) -> int:
        return find_key_line(self.nodes, *keys)

    def apply_to_repository(self, url: str) -> "Policy":
        """Return the policy as it applies in the repository at `url`.

        A repository that is listed under `mirrors` may install from further `sources`.
        """
        if self.sources is None:
            return self
        more = (sources for mirror, sources in self.mirrors.items() if _is_same_repository(mirror, url))
        return replace(self, sources=sum(more, self.sources))

    def allows_category(self, category: str) -> bool:
        return self.categories is None or any(fnmatchcase(category, pattern) for pattern in self.categories)

    def allows_license(self, licence: str | None) -> bool:
        """Return whether a licence is listed. An expression such as `MIT OR 0BSD` also passes if all its parts are."""
        if self.licenses is None:
            return True
        allowed, written = set(map(str.casefold, self.licenses)), (licence or "").casefold()
        return written in allowed or allowed.issuperset(part.strip("() ") for part in re.split(" or | and ", written))


def find_tightest_budget(policies: Sequence[Policy], key: str) -> tuple[int, Policy] | None:
    """Return the lowest budget that any of `policies` sets, with that policy."""
    set_by = [(policy.budget[key], policy) for policy in policies if key in policy.budget]
    return min(set_by, key=lambda pair: pair[0], default=None)


def find_key_line(node: Node | None, *keys: str) -> int:
    """Return the line of a nested key. If it is missing, return the line of its nearest parent."""
    line = 1
    for name in keys:
        if not isinstance(node, Table):
            break
        for key, value in node.list_entries():
            if key.text == name:
                line, node = key.line, value
                break
    return line


def _is_same_repository(first: str, second: str) -> bool:
    """Return whether two URLs have the same host and path, whichever protocol, user and letter case each has."""
    from skillkit.git.urls import expand_shorthand, parse_url

    one, other = (parse_url(expand_shorthand(url.lower())) for url in (first, second))
    return bool(one and other and (one.host, one.repository) == (other.host, other.repository))


def _validate_mirror(text: str) -> str | None:
    from skillkit.git.urls import parse_url

    return None if parse_url(text) and "*" not in text else "is not the URL of one repository"


def _validate_pattern(text: str) -> str | None:
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError, ValueError) as error:
        return f"is not a regular expression ({error})"
    return None


def _validate_key(text: str) -> str | None:
    return None if re.fullmatch(r"[\w-]+(\.[\w.-]+)?", text) else "is not a frontmatter key"


def _validate_category(text: str) -> str | None:
    return None if paths.is_safe(text) else "is not a category"


def _validate_signer(text: str) -> str | None:
    line = r'("[^"]*"|\S+) +(\S+ +)?(ssh-|ecdsa-|sk-)\S+ +AAAA\S+( .*)?'
    return None if re.fullmatch(line, text) else "is not a name followed by a public key"


def _build_rule_name_shape(rule_names: Sequence[str]) -> schema.Shape:
    """Return the `Shape` that validates a rule's name in a policy.

    The rules are in `lint/`, which this package may not import. So any name is accepted unless `rule_names` is given,
    as it is for the JSON Schema.
    """
    return ChoiceShape(rule_names) if rule_names else TextShape("broken-link")


class AgentName:
    """A known agent's name, or the skills folder of an agent that skillkit doesn't know."""

    def read(self, node: Node, name: str) -> str:
        text = TextShape("claude-code").read(node, name)
        try:
            return find_agent(text).name
        except UsageError as error:
            raise MismatchError(node, f"{name}: {error.message}", error.hint) from None

    def to_json_schema(self) -> dict[str, Any]:
        return {"anyOf": [{"enum": list(AGENTS)}, {"type": "string", "pattern": CUSTOM_FOLDER_PATTERN}]}


def build_policy_shape(rule_names: Sequence[str] = ()) -> ObjectShape:
    key = TextShape("metadata.owner", _validate_key)
    budget = ObjectShape(
        {
            "listing-chars": (CountShape(), "The most characters in all names and descriptions together."),
            "body-chars": (CountShape(), "The most characters in one skill's body."),
        }
    )
    cases = ObjectShape(
        {
            "should-trigger": (CountShape(), "The fewest requests that a skill should be chosen for."),
            "should-not-trigger": (CountShape(), "The fewest requests that it should not be chosen for."),
        }
    )
    signer = TextShape('"you@example.com ssh-ed25519 AAAA..."', _validate_signer)
    return ObjectShape(
        {
            "require": (ListOf(key), "Frontmatter keys that each of the project's own skills must have."),
            "licenses": (
                ListOf(TextShape("MIT")),
                "The licences that skills may have, whether they are the project's own or installed.",
            ),
            "categories": (
                ListOf(TextShape('"migrations/*"', _validate_category)),
                "The categories that skills may be in. A * matches any text.",
            ),
            "patterns": (
                MapOf(key, TextShape('"^@acme/"', _validate_pattern)),
                "For each frontmatter key, a regular expression that its value must match.",
            ),
            "sections": (
                ListOf(TextShape("Steps")),
                "Headings that each of the project's own skills must have in its SKILL.md.",
            ),
            "budget": (
                budget,
                "Limits in characters on all names and descriptions together (`listing-chars`), and on one skill's "
                "body (`body-chars`).",
            ),
            "min-cases": (
                cases,
                "How many `should-trigger` and `should-not-trigger` cases each of the project's own skills must have.",
            ),
            "rules": (
                MapOf(_build_rule_name_shape(rule_names), ChoiceShape([grade.value for grade in RuleGrade])),
                "For each rule, whether it is an `error`, a `warning` or `off`.",
            ),
            "sources": (
                ListOf(TextShape('"https://git.example.com/platform/*"')),
                "Where skills may be installed from.",
            ),
            "mirrors": (
                MapOf(TextShape('"gh:acme/mirror"', _validate_mirror), ListOf(TextShape('"gh:android/skills"'))),
                "For each mirror repository, the further `sources` that it alone may install from.",
            ),
            "signers": (
                ListOf(signer),
                "The signers whose archives and catalogues may be installed, as lines of an SSH allowed-signers file.",
            ),
            "deny": (ListOf(KIND), "The kinds of capability, as `skillkit audit` lists them, that no skill may have."),
            "exempt": (
                ListOf(ExemptionShape()),
                "The skills that may have a capability even though this policy's `deny` lists it.",
            ),
            "default-template": (TextShape("team"), "The template that `skillkit new` uses without -t."),
            "skills": (build_declarations_shape(), "The skills that `skillkit sync` gives every project."),
            "generate": (build_generations_shape(), "The skills that `skillkit sync` generates in every project."),
            "agents": (ListOf(AgentName()), "The agents that every project's skills are linked for."),
        }
    )


def parse_policy(data: bytes, shown: str, standards: str) -> Policy:
    values, nodes = schema.load(data, shown, build_policy_shape(), "a policy")
    return Policy.from_values(values, nodes, shown, standards)
