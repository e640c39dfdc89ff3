"""Reading the SARIF 2.1 that an outside scanner writes."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

Json = Mapping[str, Any]

_LEVELS = ("none", "note", "warning", "error")


class InvalidSarifError(ValueError):
    """A scanner's output can't be used. The message is worded to follow "the scanner"."""


class SarifResult(NamedTuple):
    """One thing that a scanner found.

    `path` is the scanner's URI, percent-decoded and with forward slashes. It is empty if the scanner gave none.
    """

    tool: str
    rule: str
    level: str
    message: str
    path: str
    line: int


def read_results(data: bytes) -> list[SarifResult]:
    """Return the results in a SARIF log. Suppressed ones count too, so that a skill can't hide its own findings."""
    if not data.strip():
        raise InvalidSarifError("wrote no SARIF")
    try:
        log = json.loads(data)
    except (ValueError, RecursionError):
        raise InvalidSarifError("wrote something that is not JSON, and so not SARIF") from None
    if not isinstance(log, dict) or not str(log.get("version")).startswith("2.1") or not log.get("runs"):
        raise InvalidSarifError("wrote JSON that is not a SARIF 2.1 log with a run in it")
    try:
        return [result for run in log["runs"] for result in _read_run(run)]
    except (AttributeError, LookupError, TypeError):
        raise InvalidSarifError("wrote SARIF that is malformed") from None


def _read_run(run: Json) -> Iterator[SarifResult]:
    for invocation in run.get("invocations") or ():
        notifications = invocation.get("toolExecutionNotifications") or ()
        errors = [_format_message(each, {}) for each in notifications if each.get("level") == "error"]
        if errors or invocation.get("executionSuccessful") is False:
            reason = next(filter(None, errors), "it gave no reason")
            raise InvalidSarifError(f"reported that its run failed: {reason}")
    # An empty list means that nothing was found, while a missing list means that nothing was scanned.
    if not isinstance(run.get("results"), list):
        raise InvalidSarifError("wrote a run without results")
    for result in run["results"]:
        rule = _find_rule(result, run)
        name = str(_read_rule_id(result) or rule.get("id") or "result")
        tool = str(run["tool"]["driver"].get("name") or "scanner")
        yield SarifResult(
            tool,
            name,
            _find_level(result, rule, run),
            _format_message(result, rule) or name,
            *_find_location(result, run),
        )


def _read_rule_id(result: Json) -> Any:
    return result.get("ruleId") or result.get("rule", {}).get("id")


def _find_rule(result: Json, run: Json) -> Json:
    """Return the rule that a result refers to by index or by id, or `{}` if the log doesn't describe that rule."""
    reference, tool = result.get("rule", {}), run["tool"]
    extension = reference.get("toolComponent", {}).get("index", -1)
    component = tool["extensions"][extension] if extension >= 0 else tool["driver"]
    index = result.get("ruleIndex", reference.get("index", -1))
    if index >= 0:
        rule: Json = component["rules"][index]
        return rule
    # A result's id may be longer than its rule's, as `injection/system-prompt` is for the rule `injection`.
    name = str(_read_rule_id(result))
    rules = [rule for each in (component, *tool.get("extensions", ())) for rule in each.get("rules", ())]
    matching = (rule for wanted in (name, name.rpartition("/")[0]) for rule in rules if rule.get("id") == wanted)
    return next(matching, {})


def _find_level(result: Json, rule: Json, run: Json) -> str:
    """Return the result's own level, or else the run's setting for its rule, the rule's default, or "warning".

    A result that has no level and is not a failure, such as a `pass`, gets "none".
    """
    level = result.get("level")
    if level is None and result.get("kind", "fail") != "fail":
        level = "none"
    level = level or _find_overridden_level(rule, run) or rule.get("defaultConfiguration", {}).get("level") or "warning"
    if level not in _LEVELS:
        raise InvalidSarifError(f"gave a result the level {str(level)[:20]!r}, which SARIF doesn't have")
    return str(level)


def _find_overridden_level(rule: Json, run: Json) -> Any:
    for invocation in run.get("invocations") or ():
        for override in invocation.get("ruleConfigurationOverrides", ()):
            if rule and _find_rule({"rule": override["descriptor"]}, run) is rule:
                return override["configuration"].get("level")
    return None


def _format_message(result: Json, rule: Json) -> str:
    message = result.get("message", {})
    text = str(message.get("text") or rule.get("messageStrings", {}).get(message.get("id"), {}).get("text", ""))
    for number, argument in enumerate(message.get("arguments", ())[:10]):
        text = text.replace(f"{{{number}}}", str(argument)[:200])
    return text


def _find_location(result: Json, run: Json) -> tuple[str, int]:
    """Return the path and the line of a result's first location. They are `""` and 1 if the scanner gave none."""
    place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
    file = place.get("artifactLocation", {})
    if "uri" not in file and file.get("index", -1) >= 0:
        file = run["artifacts"][file["index"]].get("location", {})
    line = place.get("region", {}).get("startLine")
    return unquote(str(file.get("uri", ""))).replace("\\", "/"), line if isinstance(line, int) and line > 0 else 1
