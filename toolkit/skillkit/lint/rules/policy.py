"""Rules that a policy turns on."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from skillkit.base import paths
from skillkit.base.findings import Severity
from skillkit.base.hints import Command, Hint
from skillkit.base.spool import Spool
from skillkit.base.text import find_line_number, join_truncated
from skillkit.base.volume import FolderVolume
from skillkit.base.yamltree import Items, Scalar, unwrap
from skillkit.lint.denial import Provenance, denies_anything, find_denials
from skillkit.lint.rule_decorators import Problem, RuleGroup, project_rule, rule
from skillkit.lint.subject import Context, SkillSummary, Subject
from skillkit.project.ignored_files import read_with_ignored_files
from skillkit.project.policy import Policy, RuleGrade
from skillkit.skill.markdown import simplify_title
from skillkit.sources.admission import can_be_signed, find_policies_without_signer, is_exempt
from skillkit.sources.allowed import allows_source, is_narrower


def _get_policies(skill: Subject) -> Sequence[Policy]:
    """Return the policies to check, or none if the frontmatter is unreadable, since every key would seem missing."""
    return skill.context.policies if skill.document.front else ()


@rule("policy-require", RuleGroup.POLICY, Severity.ERROR)
def has_required_keys(skill: Subject) -> Iterator[Problem]:
    """Every key in the policy's `require` must have a value."""
    for policy in _get_policies(skill):
        for key in policy.require:
            node = skill.document.find_node(key)
            if not (skill.document.get_text(key) if isinstance(node, Scalar) else unwrap(node)):
                yield Problem(
                    skill.document.find_line(key), f"{key} is required", "add it to the frontmatter", policy=policy
                )


@rule("policy-license", RuleGroup.POLICY, Severity.ERROR)
def licence_is_allowed(skill: Subject) -> Iterator[Problem]:
    """A skill's `license` must be one of the policy's `licenses`.

    A skill that skillkit or another tool installed must have a license, unless it is built in. To require a license in
    the project's own skills too, add `license` to `require`. A `license` that only points to a file is judged by that
    file's text.
    """
    written, line = skill.document.get_text("license"), skill.document.find_line("license")
    if not skill.is_installed and not written:
        return
    if skill.locked and is_exempt(skill.locked.origin):
        return
    for policy in skill.context.policies:
        if policy.allows_license(written):
            continue
        licence = _identify_licence(skill, written)
        if not policy.allows_license(licence):
            allowed = join_truncated(policy.licenses or ())
            message = (
                f"the license {licence!r} is not allowed" if licence else "a skill without a license is not allowed"
            )
            choices = f"the allowed licenses are {allowed}" if allowed else "the policy allows no license"
            if skill.is_installed:
                hint = _suggest_removal(skill) + f"; {choices}"
            else:
                hint = f"use one of {allowed}" if allowed else f"remove `license`, since {choices}"
            yield Problem(line, message, hint, policy=policy)


def _identify_licence(skill: Subject, written: str | None) -> str | None:
    """Return the SPDX id of the licence file that `written` names, or else `written` itself.

    `written` is the skill's `license` value. For the project's own skills, the file may be outside the skill. For an
    installed skill, the lock records any licence that was found outside it.
    """
    from skillkit.skill.licence import identify_licence, identify_outside_licence

    root, outside = skill.context.root, skill.locked.outside_licence if skill.locked else None
    if not skill.is_installed and skill.folder and skill.folder.is_relative_to(root):
        folder = paths.make_relative(skill.folder, root)
        outside = identify_outside_licence(written, skill.tree, FolderVolume(root, Spool()), folder)
    return identify_licence(written, skill.tree, outside)


@rule("policy-source", RuleGroup.POLICY, Severity.ERROR)
def source_is_allowed(skill: Subject) -> Iterator[Problem]:
    """An installed skill must come from a source that the policy's `sources` allow today, unless it is built in. For a
    skill that another tool installed, the source is the one in that tool's record.
    """
    origins, other = [], skill.other_install
    if skill.locked and not is_exempt(skill.locked.origin):
        origins = [skill.locked.origin, *skill.locked.submodules]
    elif other and other.origin:
        origins = [other.origin]
    for policy in skill.context.policies:
        if other and other.fault and policy.sources is not None:
            message = f"the source of {skill.id} is unknown, because {other.fault.message}"
            yield Problem(1, message, other.fault.hint, policy=policy)
        for origin in origins:
            if allows_source(policy, origin, skill.context.root):
                continue
            instead = f", and install it from {join_truncated(policy.sources)}" if policy.sources else ""
            message = f"{skill.id} is from {origin}, which is not allowed"
            yield Problem(1, message, _suggest_removal(skill) + instead, policy=policy)


@rule("policy-signer", RuleGroup.POLICY, Severity.ERROR)
def signer_is_listed(skill: Subject) -> Iterator[Problem]:
    """For a skill from an archive or a catalogue, the lock must name one of the policy's `signers` as its signer."""
    if skill.locked is None or not can_be_signed(skill.locked.origin):
        return
    signer = skill.locked.signer
    for policy in find_policies_without_signer(skill.context.policies, signer):
        fault = f"was signed by {signer}, who is not listed" if signer else "has no verified signature"
        hint = Hint("if a listed signer has signed it, run ", Command("update", skill.id), "; otherwise ")
        hint += _suggest_removal(skill)
        yield Problem(1, f"{skill.id} {fault}", hint, policy=policy)


def _suggest_removal(skill: Subject) -> str:
    if skill.other_install:
        return f"remove it with the tool that installed it ({skill.other_install.tool})"
    return Hint("run ", Command("remove", skill.id), " in its project")


@rule("policy-deny", RuleGroup.POLICY, Severity.ERROR)
def has_nothing_denied(skill: Subject) -> Iterator[Problem]:
    """No skill may have a capability that the policy's `deny` lists, unless that policy's `exempt` allows it. This
    covers local edits, files in .skillignore and files that can't be read. `ignore` has no effect on this rule.
    """
    context = skill.context
    if not denies_anything(context.policies):
        return
    from skillkit.lint.capabilities.find import find_capabilities

    contents = read_with_ignored_files(skill.contents, skill.folder, context.root) if skill.folder else skill.contents
    denier = next(policy for policy in context.policies if policy.deny)
    for path, fault in contents.faults.items():
        message = f"{path} {fault.reason}, so skillkit can't tell whether it does something that is denied"
        yield Problem(1, message, f"{fault.remedy}, or delete the file", path, policy=denier)
    provenance = Provenance.from_entry(skill.folder_name, skill.locked, skill.other_install)
    removal = Hint(", or run ", Command("remove", skill.id)) if skill.locked else ""
    hint = Hint("delete that part of the skill", removal, "; only an entry under `exempt` in that policy can allow it")
    for found, policy in find_denials(context.policies, context.root, provenance, find_capabilities(contents.tree)):
        yield Problem(found.line, f"{found.kind} is denied: {found.detail}", hint, found.path, policy=policy)


@rule("policy-category", RuleGroup.POLICY, Severity.ERROR)
def category_is_allowed(skill: Subject) -> Iterator[Problem]:
    """A skill's category must match one of the policy's `categories`."""
    for policy in skill.context.policies:
        if not policy.allows_category(skill.category):
            message = f"the category {skill.category} is not allowed" if skill.category else "a category is required"
            if allowed := join_truncated(policy.categories or ()):
                hint = Hint("use ", Command("mv", "SKILL", "NEW-ID"), f" to put it in {allowed}")
            else:
                hint = Hint("the policy's `categories` is empty, so add a category there")
            yield Problem(1, message, hint, policy=policy)


@rule("policy-pattern", RuleGroup.POLICY, Severity.ERROR)
def values_match_patterns(skill: Subject) -> Iterator[Problem]:
    """Where a key in the policy's `patterns` has a value, the regular expression must be found in it."""
    for policy in _get_policies(skill):
        for key, pattern in policy.patterns.items():
            node = skill.document.find_node(key)
            for value in map(unwrap, node.items if isinstance(node, Items) else [node]):
                if value and not (isinstance(value, str) and re.search(pattern, value)):
                    message = f"{key} is {str(value)[:80]!r}, which doesn't match {pattern}"
                    yield Problem(skill.document.find_line(key), message, "change the value", policy=policy)


@rule("policy-section", RuleGroup.POLICY, Severity.ERROR)
def has_required_sections(skill: Subject) -> Iterator[Problem]:
    """The body must have a heading, of any level and letter case, for each of the policy's `sections`."""
    for policy in _get_policies(skill):
        for title in policy.sections:
            if simplify_title(title) not in (simplify_title(section.title) for section in skill.body.sections):
                line = find_line_number(skill.document.text, skill.document.body_start - 1)
                hint = f"add a section headed `## {title}`"
                yield Problem(line, f"the section {title!r} is required", hint, policy=policy)


@project_rule("policy-loosened", RuleGroup.POLICY, Severity.WARNING)
def settings_only_tighten(skills: Sequence[SkillSummary], context: Context) -> Iterator[Problem]:
    """A project's own policy can't loosen its standards, or the policy of a project around it. A setting that tries to
    has no effect.
    """
    own = context.settings.policy
    if own is None:
        return
    for above in context.policies:
        if above.rank > own.rank:
            whose = "the standards" if above.standards else "the outer project's policy"
            for keys, what in _find_looser_settings(above, own, context.root):
                message, hint = f"{what} has no effect: it would loosen {whose}", f"remove it, or change {whose}"
                yield Problem(own.find_line(*keys), message, hint, own.file, policy=above)


def _find_looser_settings(above: Policy, own: Policy, root: Path) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each setting in the policy `own` that is looser than in the higher policy `above`.

    Each comes as its keys and a description. `root` is the root of the project that `own` belongs to.
    """
    order = list(RuleGrade)
    for name, grade in own.rules.items():
        floor = above.rules.get(name, RuleGrade.ERROR if _has_requirement(above, name) else RuleGrade.OFF)
        if order.index(RuleGrade(grade)) < order.index(RuleGrade(floor)):
            yield ("rules", name), f"{name}: {grade}"
    for key, limit in own.budget.items():
        if limit > above.budget.get(key, limit):
            yield ("budget", key), f"{key}: {limit}"
    for key, least in own.min_cases.items():
        if least < above.min_cases.get(key, least):
            yield ("min-cases", key), f"{key}: {least}"
    yield from ((("exempt",), what) for what in _find_useless_exemptions(above, own))
    for key in ("licenses", "categories", "sources", "signers"):
        for value in getattr(own, key) or ():
            if getattr(above, key) and not _is_within(above, key, value, root):
                yield (key,), f"{value[:60]} in {key}"


def _has_requirement(policy: Policy, rule_name: str) -> bool:
    """Return whether the policy sets the key that a `policy-*` rule enforces.

    Always true for `policy-loosened`, which needs no key, and false for the rules outside the policy group.
    """
    return {
        "policy-require": bool(policy.require),
        "policy-license": policy.licenses is not None,
        "policy-source": policy.sources is not None,
        "policy-signer": bool(policy.signers),
        "policy-deny": bool(policy.deny),
        "policy-category": policy.categories is not None,
        "policy-pattern": bool(policy.patterns),
        "policy-section": bool(policy.sections),
        "policy-cases": bool(policy.min_cases),
        "policy-loosened": True,
    }.get(rule_name, False)


def _find_useless_exemptions(above: Policy, own: Policy) -> Iterator[str]:
    """Yield a description of each exemption in the policy `own` that has no effect.

    A policy can't exempt a skill from what only the higher policy `above` denies.
    """
    for exemption in own.exempt:
        for kind in exemption.kinds:
            if kind in above.deny and kind not in own.deny:
                yield f"the exemption of {exemption.skill} from {kind}"


def _is_within(above: Policy, key: str, value: str, root: Path) -> bool:
    """Return whether the policy `above` already allows everything that `value` does.

    `value` is one item of the setting `key`, in the policy of the project at `root`.
    """
    if key == "licenses":
        return above.allows_license(value)
    if key != "sources":
        return any(value == pattern or fnmatchcase(value, pattern) for pattern in getattr(above, key))
    if value.startswith("../") and above.root:
        value = paths.make_relative(Path(os.path.normpath(root / value)), above.root)
    return any(is_narrower(value, pattern) for pattern in above.sources or ())
