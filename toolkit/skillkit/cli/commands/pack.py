"""`skillkit pack`."""

from typing import Any

import click

from skillkit.base.hints import Command, Hint
from skillkit.base.limits import format_size
from skillkit.base.text import count
from skillkit.cli import complete, options
from skillkit.cli.console import Styled
from skillkit.cli.prepared import prepared_to_json, print_prepared
from skillkit.cli.session import Session
from skillkit.cli.wildcards import expand_all
from skillkit.publish.pack import Packed, PackRequest, pack, pack_separately


@options.subcommand(
    "pack", "skillkit pack resize-components", "skillkit pack ui-flows testing -o team.skill --sign ~/.ssh/id_ed25519"
)
@click.argument("skills", metavar="[SKILL|CATEGORY|PATH]...", nargs=-1, shell_complete=complete.skills)
@click.option(
    "-o", "--output", metavar="FILE|DIR", type=click.Path(), help="Where to write the archive. The default is dist/."
)
@click.option("--no-check", is_flag=True, help="Pack in spite of errors. Secrets still stop it.")
@click.option(
    "--each", is_flag=True, help="Write one archive for each skill, as Claude's and OpenAI's uploads require."
)
@options.sign
@options.dry_run
def command(
    session: Session, skills: tuple[str, ...], output: str | None, no_check: bool, each: bool, key: str | None
) -> int:
    """Bundle skills into one archive.

    With no argument, it packs all of the project's skills. The same content always gives the same bytes. Secret files,
    caches and editor backups are left out.
    """
    console, project = session.console, session.project
    request = PackRequest(expand_all(project, skills), output, not no_check, key)
    if each:
        archives = pack_separately(project, request, dry_run=session.dry_run)
    else:
        archives = [pack(project, request, dry_run=session.dry_run)]
    prepared, findings = [skill for archive in archives for skill in archive.skills], archives[0].findings
    warnings = [warning for archive in archives for warning in archive.warnings]
    print_prepared(console, prepared, findings)
    for archive in archives:
        _print_archive(session, archive)
    if len(prepared) > len(archives):
        separately = Command("pack", *skills, "--each")
        advice = Hint("Claude's and OpenAI's uploads take one skill per archive; for those, run ", separately)
        session.note_once("pack --each", advice)
    for warning in warnings:
        console.warn(warning)
    if console.json:
        described = [_describe_archive(session, archive) for archive in archives]
        summary = {"dry_run": session.dry_run, **({"archives": described} if each else described[0])}
        console.emit(summary | {"warnings": warnings} | prepared_to_json(prepared, findings))
    return 0


def _print_archive(session: Session, archive: Packed) -> None:
    console, path = session.console, session.project.show(archive.path)
    verb = Styled("would pack" if session.dry_run else "packed", "good")
    console.print_done(verb, f" {count(len(archive.skills), 'skill')} into {path} ({format_size(archive.size)})")
    console.print_done(f"SHA-256 {archive.sha256}")
    if archive.signature:
        console.print_done(f"signature {session.project.show(archive.signature)}")
    if console.quiet:
        console.print_result(path)


def _describe_archive(session: Session, archive: Packed) -> dict[str, Any]:
    show = session.project.show
    signature = show(archive.signature) if archive.signature else None
    return {"path": show(archive.path), "size": archive.size, "sha256": archive.sha256, "signature": signature}
