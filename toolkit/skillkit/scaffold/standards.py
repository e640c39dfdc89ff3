"""An organisation's standards: `policy.yaml` and `templates/`, pinned to one commit or digest."""

from dataclasses import replace

from skillkit.base import paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import IntegrityError, SkillkitError, did_you_mean
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.text import decode
from skillkit.base.tree import Tree
from skillkit.base.volume import BadLinkError, Volume
from skillkit.project import records
from skillkit.project.policy import POLICY_FILE, Policy, parse_policy
from skillkit.project.project import Project, hash_policy
from skillkit.project.records import StandardsPin, TemplateRef
from skillkit.scaffold.template import Template, list_built_in_names, read_folder, split_into_templates
from skillkit.sources.address import Address
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.parse_address import parse_files_address
from skillkit.transaction.plan import Plan

TEMPLATES_FOLDER = "templates"


@frozen
class Standards:
    """The files of the standards at one version, and the policy that is among them."""

    pin: StandardsPin
    tree: Tree
    policy: Policy

    @property
    def templates(self) -> dict[str, Template]:
        trees = split_into_templates(self.tree.take_folder(TEMPLATES_FOLDER))
        return {
            name: Template(TemplateRef(name, from_standards=True), tree, self.pin.version)
            for name, tree in trees.items()
        }

    def list_template_names(self) -> list[str]:
        """Return the template names that work in every project with these standards, the built-in ones included."""
        return [*self.templates, *list_built_in_names()]


def fetch_newest_standards(fetcher: Fetcher, address: Address, version_range: str | None) -> Standards:
    """Fetch and validate the newest standards whose version is in `version_range`, if that is given.

    In the result, `pin.requested` is the source as it should be written in the settings.
    """
    fetched = fetcher.make_source(address).read_files(_read_standards, version_range)
    if not fetched.tree:
        message = f"{fetched.origin} has no {POLICY_FILE} and no {TEMPLATES_FOLDER}/, so it holds no standards"
        raise SkillkitError(message, Hint(Command("template", "new", "DIR"), " makes a standards repository"))
    fetcher.cache.put(fetched.tree)
    pin = StandardsPin(fetched.address, fetched.origin, fetched.pin, fetched.tree.digest, "", fetched.tag)
    standards = _parse_standards(pin, fetched.tree)
    return replace(standards, pin=replace(pin, policy=hash_policy(_make_policy_copy(fetched.tree))))


def fetch_standards(project: Project, fetcher: Fetcher) -> Standards | None:
    """Fetch the newest standards that the settings allow. Return None if the settings name no standards."""
    if not (wanted := project.settings.standards):
        return None
    address = parse_files_address(wanted.source, project, start=project.root)
    standards = fetch_newest_standards(fetcher, address, wanted.version)
    return replace(standards, pin=replace(standards.pin, requested=strip_credentials(wanted.source)))


def preview_with_standards(project: Project, standards: Standards | None) -> Project:
    """Return the project as it will be once these standards are pinned."""
    return project.with_standards(standards.policy) if standards else project


def load_pinned_standards(project: Project, fetcher: Fetcher) -> Standards | None:
    """Return the project's standards at their pin, from the cache or else from their source."""
    if not (pin := project.standards_pin):
        return None
    tree = fetcher.cache.get(pin.digest)
    if tree is None:
        tree = fetcher.get_source(pin.origin).read_files(_read_standards, pin=pin.pin).tree
        if tree.digest != pin.digest:
            raise IntegrityError(
                f"the standards in {pin.origin} have changed since they were pinned",
                Hint("run ", Command("template", "update")),
            )
        fetcher.cache.put(tree)
    return Standards(pin, tree, project.policies[0])


def plan_pin(plan: Plan, project: Project, standards: Standards) -> None:
    """Add the steps that write the standards' pin, and the project's copy of their policy."""
    plan.write(project, project.pin_path, records.dump_standards_pin(standards.pin))
    plan.write(project, project.policy_path, _make_policy_copy(standards.tree))


def _make_policy_copy(tree: Tree) -> bytes:
    """Return the copy of the standards' policy that the project commits.

    It is always UTF-8, so that git treats it as text.
    """
    return decode(tree[POLICY_FILE].read())[0].encode() if POLICY_FILE in tree else b""


def _read_standards(volume: Volume, folder: str) -> Tree:
    """Return the templates and the policy in a folder.

    Raise if the folder has templates, and a policy that is misnamed or is a symlink which can't be followed.
    """
    templates = read_folder(volume, paths.join(folder, TEMPLATES_FOLDER)).tree.move_into(TEMPLATES_FOLDER)
    try:
        policy = volume.read(volume.follow(paths.join(folder, POLICY_FILE))[0]).with_executable(False)
    except BadLinkError as error:
        if not templates:
            return templates
        for name in volume.list_entries(folder):
            if name == POLICY_FILE:
                raise SkillkitError(
                    f"the standards' {POLICY_FILE} is a symlink that {error}", "replace it with the file itself"
                ) from None
            if name.lower() in ("policy.yml", POLICY_FILE):
                raise SkillkitError(
                    f"the standards have a file named {name}, which skillkit doesn't read as their policy",
                    f"name it {POLICY_FILE}",
                ) from None
        return templates
    return templates.with_files({POLICY_FILE: policy})


def _parse_standards(pin: StandardsPin, tree: Tree) -> Standards:
    """Return the standards in these files, or raise if their policy names an unknown rule or default template."""
    from skillkit.lint.grading import validate_rule_names
    from skillkit.lint.subject import Context

    shown = f"{pin.origin}/{POLICY_FILE}".removeprefix("./")
    policy = parse_policy(tree[POLICY_FILE].read() if POLICY_FILE in tree else b"", shown, str(pin))
    validate_rule_names(Context(policies=[policy]))
    standards = Standards(pin, tree, policy)
    known = standards.list_template_names()
    if policy.default_template and policy.default_template not in known:
        message = f"{shown}:{policy.find_line('default-template')}: there is no template {policy.default_template!r}"
        raise SkillkitError(message, did_you_mean(policy.default_template, known, "add it under templates/"))
    return standards
