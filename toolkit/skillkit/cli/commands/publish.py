"""`skillkit publish`."""

import click

from skillkit.base.text import count, some
from skillkit.cli import options
from skillkit.cli.console import Styled
from skillkit.cli.outgoing import outgoing_json, print_outgoing
from skillkit.cli.session import Session
from skillkit.publish.catalogue import Request, publish


@options.subcommand("publish", 'skillkit publish site --title "Acme skills" --sign ~/.ssh/id_ed25519')
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False))
@options.sign
@click.option("--title", metavar="TEXT", help="The site's title.")
@click.option("--url", metavar="URL", help="Where it will be served, for readers without JavaScript.")
@options.dry_run
def command(session: Session, folder: str, key: str | None, title: str | None, url: str | None) -> int:
    """Write a catalogue for any static host.

    It holds the project's own skills: an index for installers, every version's archive, and a site for people.
    """
    console, project = session.console, session.project
    published = publish(project, Request(folder, key, title, url), dry_run=session.dry_run)
    path = project.show(published.folder)
    print_outgoing(console, published.skills, published.findings)
    if published.written:
        news = f"new versions of {some(published.fresh)}" if published.fresh else "no new versions"
        verb = Styled("would publish" if session.dry_run else "published", "good")
        console.done(verb, f" {count(len(published.skills), 'skill')} to {path}: {news}")
    else:
        console.done(Styled("unchanged", "dim"), f" {path}")
    summary = {"dry_run": session.dry_run, "path": path, "new": published.fresh, "written": published.written}
    console.emit(summary | outgoing_json(published.skills, published.findings))
    return 0
