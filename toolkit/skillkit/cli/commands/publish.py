"""`skillkit publish`."""

import click

from skillkit.base.text import count, join_truncated
from skillkit.cli import options
from skillkit.cli.console import Styled
from skillkit.cli.prepared import prepared_to_json, print_prepared
from skillkit.cli.session import Session
from skillkit.formats.index import INDEX_FOLDER
from skillkit.publish.catalogue.publish import PublishRequest, publish
from skillkit.publish.catalogue.site.layout import DOWNLOADS


@options.subcommand("publish", 'skillkit publish site --title "Acme skills" --sign ~/.ssh/id_ed25519')
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False))
@options.sign
@click.option("--title", metavar="TEXT", help="The site's title.")
@click.option(
    "--url", metavar="URL", help="The address at which the site will be served. Readers without JavaScript need it."
)
@click.option("--withdraw", metavar="NAME", multiple=True, help="Stop offering a skill. Locks can still restore it.")
@click.option(
    "--delete",
    metavar="NAME[@VERSION]",
    multiple=True,
    help="Delete a skill or one version for good. Locks that name it can no longer restore it.",
)
@click.option(
    "--take-over",
    metavar="NAME",
    multiple=True,
    help="Publish or remove this skill even though another project published it.",
)
@click.option("--trust", is_flag=True, help="Sign the catalogue even though its old signature is broken.")
@click.option("--include-installed", is_flag=True, help="Offer installed skills too, with their accepted edits.")
@options.dry_run
def command(
    session: Session,
    folder: str,
    key: str | None,
    title: str | None,
    url: str | None,
    withdraw: tuple[str, ...],
    delete: tuple[str, ...],
    take_over: tuple[str, ...],
    trust: bool,
    include_installed: bool,
) -> int:
    """Write a catalogue for any static host.

    A catalogue offers the project's own skills to others. DIR gets an index for installers, an archive of every
    version, and a website for people.
    """
    console, project = session.console, session.project
    request = PublishRequest(folder, key, title, url, withdraw, trust, take_over, delete, include_installed)
    published = publish(project, request, dry_run=session.dry_run)
    path = project.show(published.folder)
    print_prepared(console, published.skills, published.findings)
    if published.written or published.removed:
        news = f"new versions of {join_truncated(published.fresh)}" if published.fresh else "no new versions"
        verb = Styled("would publish" if session.dry_run else "published", "good")
        console.print_done(verb, f" {count(len(published.skills), 'skill')} to {path}: {news}")
    else:
        console.print_done(Styled("unchanged", "dim"), f" {path}")
    _explain_removals(session, request, path)
    if left_behind := sorted(set(published.kept) - set(published.from_others)):
        console.print_note(
            f"the catalogue still offers {join_truncated(left_behind)}, which this project doesn't have; "
            "to stop offering a skill, add --withdraw NAME"
        )
    if published.new_id_file:
        console.print_note(
            f"keep {project.show(published.new_id_file)} with the project; the catalogue recognises the project by it"
        )
    for warning in published.warnings:
        console.warn(warning)
    summary = {"dry_run": session.dry_run, "path": path, "new": published.fresh, "kept": published.kept}
    summary |= {"written": published.written, "warnings": published.warnings, "removed": published.removed}
    console.emit(summary | prepared_to_json(published.skills, published.findings))
    return 0


def _explain_removals(session: Session, request: PublishRequest, path: str) -> None:
    console = session.console
    for name in sorted(set(request.withdraw) - set(request.delete)):
        verb = Styled("would withdraw" if session.dry_run else "withdrew", "good")
        console.print_done(verb, f" {name} from the listing and the site")
        console.print_note(
            f"its archives stay in {path}, under {INDEX_FOLDER}/{name} and {DOWNLOADS}/{name}, so that existing locks "
            f"can restore it, and anyone can still fetch them; to remove them for good, use --delete {name}"
        )
    for each in dict.fromkeys(request.delete):
        console.print_done(Styled("would delete" if session.dry_run else "deleted", "good"), f" {each}")
    if request.delete:
        console.print_note(
            "locks can't restore what is deleted; installed copies, caches and git history still hold it"
        )
