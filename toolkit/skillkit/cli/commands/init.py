"""`skillkit init`."""

import click

from skillkit.base.errors import UsageError
from skillkit.cli import options
from skillkit.cli.report import report
from skillkit.cli.session import Session
from skillkit.scaffold.ci import Service, Workflow
from skillkit.scaffold.init import init
from skillkit.sources.fetcher import SourceAccess


@options.subcommand(
    "init",
    "skillkit init",
    "skillkit init --standards gh:acme/skill-standards --version '^1'",
    "skillkit init --ci github --install-from git+https://git.example.com/tools/skillkit.git@v0.3.0",
)
@click.option(
    "--standards",
    "source",
    metavar="SOURCE",
    type=click.Path(),
    help="The folder or git repository that has the standards.",
)
@options.version("Follow the standards' release tags in this range.")
@click.option(
    "--ci",
    type=click.Choice([each.value for each in Service]),
    help="Also write a CI workflow that runs `check` and `sync`.",
)
@click.option("--install-from", metavar="URL", help="With --ci, where the workflow's pip installs skillkit from.")
@click.option("--here", is_flag=True, help="Make the current folder a project, even inside another project.")
@options.allow_http
@options.dry_run
def command(
    session: Session,
    source: str | None,
    version: str | None,
    ci: str | None,
    install_from: str | None,
    here: bool,
    allow_http: bool,
) -> int:
    """Write skillkit.yaml, and pin an organisation's standards.

    Standards are a repository of shared templates, rules and skills. The project is pinned to their highest release
    tag, or to their default branch if they have no such tag. It keeps a copy of their policy, so `skillkit check` needs
    no network.
    """
    if install_from and not ci:
        raise UsageError(
            "--install-from applies only to the workflow that --ci writes", "add --ci github or --ci gitlab"
        )
    workflow = Workflow(Service(ci), install_from) if ci else None
    access = SourceAccess(allow_http=allow_http, read_only=session.dry_run)
    return report(session, init(session.project, source, version, access, workflow, here=here))
