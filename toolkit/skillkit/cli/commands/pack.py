"""`skillkit pack`."""

import click

from skillkit.base.limits import format_size
from skillkit.base.text import count
from skillkit.cli import complete, options
from skillkit.cli.console import Styled
from skillkit.cli.prepared import prepared_json, print_prepared
from skillkit.cli.session import Session
from skillkit.cli.wildcards import expand_all
from skillkit.publish.pack import Request, pack


@options.subcommand(
    "pack", "skillkit pack resize-components", "skillkit pack ui-flows testing -o team.skill --sign ~/.ssh/id_ed25519"
)
@click.argument("skills", metavar="[SKILL|CATEGORY|PATH]...", nargs=-1, shell_complete=complete.skills)
@click.option("-o", "--output", metavar="FILE|DIR", type=click.Path(), help="Where to write it; by default dist/.")
@click.option("--no-check", is_flag=True, help="Pack in spite of errors. Secrets still stop it.")
@options.sign
@options.dry_run
def command(session: Session, skills: tuple[str, ...], output: str | None, no_check: bool, key: str | None) -> int:
    """Bundle skills into one archive.

    With no argument it packs them all. The same content always gives the same bytes; secrets and litter are left out.
    """
    console, project = session.console, session.project
    skills = expand_all(project, skills)
    packed = pack(project, Request(skills, output, not no_check, key), dry_run=session.dry_run)
    path, signature = project.show(packed.path), project.show(packed.signature) if packed.signature else None
    print_prepared(console, packed.skills, packed.findings)
    verb = Styled("would pack" if session.dry_run else "packed", "good")
    console.done(verb, f" {count(len(packed.skills), 'skill')} into {path} ({format_size(packed.size)})")
    console.done(f"SHA-256 {packed.sha256}")
    if signature:
        console.done(f"signature {signature}")
    if console.quiet:
        console.result(path)
    for warning in packed.warnings:
        console.warn(warning)
    if console.json:
        archive = {"path": path, "size": packed.size, "sha256": packed.sha256, "signature": signature}
        summary = {"dry_run": session.dry_run, **archive, "warnings": packed.warnings}
        console.emit(summary | prepared_json(packed.skills, packed.findings))
    return 0
