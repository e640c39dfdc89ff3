"""`skillkit publish`."""

import click

from skillkit.base.text import count, join_truncated
from skillkit.cli import options
from skillkit.cli.console import Styled
from skillkit.cli.prepared import prepared_json, print_prepared
from skillkit.cli.session import Session
from skillkit.publish.publish import Request, publish


@options.subcommand("publish", 'skillkit publish site --title "Acme skills" --sign ~/.ssh/id_ed25519')
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False))
@options.sign
@click.option("--title", metavar="TEXT", help="The site's title.")
@click.option("--url", metavar="URL", help="Where it will be served, for readers without JavaScript.")
@click.option("--withdraw", metavar="NAME", multiple=True, help="Stop listing a skill that has left the project.")
@click.option("--take-over", metavar="NAME", multiple=True, help="Publish or withdraw a name that another project has.")
@click.option("--trust", is_flag=True, help="Sign the catalogue even though its old signature is broken.")
@options.dry_run
def command(
    session: Session,
    folder: str,
    key: str | None,
    title: str | None,
    url: str | None,
    withdraw: tuple[str, ...],
    take_over: tuple[str, ...],
    trust: bool,
) -> int:
    """Write a catalogue for any static host.

    It holds the project's own skills: an index for installers, every version's archive, and a site for people.
    """
    console, project = session.console, session.project
    request = Request(folder, key, title, url, withdraw, trust, take_over)
    published = publish(project, request, dry_run=session.dry_run)
    path = project.show(published.folder)
    print_prepared(console, published.skills, published.findings)
    if published.written:
        news = f"new versions of {join_truncated(published.fresh)}" if published.fresh else "no new versions"
        verb = Styled("would publish" if session.dry_run else "published", "good")
        console.done(verb, f" {count(len(published.skills), 'skill')} to {path}: {news}")
    else:
        console.done(Styled("unchanged", "dim"), f" {path}")
    if left_behind := sorted(set(published.kept) - set(published.from_others)):
        console.note(f"still published, though not in this project: {join_truncated(left_behind)}; see --withdraw")
    if published.new_id_file:
        console.note(f"keep {project.show(published.new_id_file)} with the project: the catalogue knows it by that")
    for warning in published.warnings:
        console.warn(warning)
    summary = {"dry_run": session.dry_run, "path": path, "new": published.fresh, "kept": published.kept}
    summary |= {"written": published.written, "warnings": published.warnings}
    console.emit(summary | prepared_json(published.skills, published.findings))
    return 0
