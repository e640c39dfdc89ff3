"""`skillkit init`."""

import click

from skillkit.cli import options
from skillkit.cli.report import report
from skillkit.cli.session import Session
from skillkit.scaffold.init import init
from skillkit.sources.fetcher import Access


@options.subcommand("init", "skillkit init", "skillkit init --standards gh:acme/skill-standards --version '^1'")
@click.option("--standards", "source", metavar="SOURCE", type=click.Path(), help="A folder or git source to pin.")
@options.version("Follow the standards' release tags in this range.")
@options.allow_http
@options.dry_run
def command(session: Session, source: str | None, version: str | None, allow_http: bool) -> int:
    """Write skillkit.yaml, and pin an organisation's standards.

    Standards are pinned at their highest release tag, else their default branch. The project keeps a copy of their
    policy, so `skillkit check` needs no network.
    """
    return report(
        session, init(session.project, source, version, Access(allow_http=allow_http, read_only=session.dry_run))
    )
