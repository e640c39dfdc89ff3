"""`skillkit search`."""

from dataclasses import asdict

import click

from skillkit.base.text import collapse_to_line
from skillkit.cli import options
from skillkit.cli.console import Styled
from skillkit.cli.session import Session
from skillkit.publish.catalogue.search import search
from skillkit.skill import ids


@options.subcommand("search", "skillkit search resize layout", "skillkit search gradle --in gh:acme/skills")
@click.argument("query", nargs=-1, required=True)
@click.option("--in", "sources", metavar="SOURCE", multiple=True, help="Search this source.")
@click.option(
    "-n",
    "--limit",
    cls=options.NumberOption,
    type=click.IntRange(min=1),
    metavar="N",
    help="Show only the N best matches.",
)
@options.allow_http
def command(
    session: Session, query: tuple[str, ...], sources: tuple[str, ...], limit: int | None, allow_http: bool
) -> int:
    """Find skills by name, description and keywords.

    It searches the catalogues in skillkit.yaml, or this project if there are none. The best match comes first.
    """
    console = session.console
    hits = search(session.project, " ".join(query), sources, allow_http=allow_http)[:limit]
    for hit in hits:
        marks = " ".join(filter(None, (hit.version, hit.source and f"in {hit.source}")))
        console.print_result(
            Styled(hit.id, "bold"), Styled(f" {marks}", "dim"), Styled(" deprecated" if hit.deprecated else "", "warn")
        )
        console.print_result("  ", collapse_to_line(hit.description, console.width - 2))
    if not hits:
        console.print_note("no skill matches; try other words for the task")
    console.emit(
        {
            "skills": [
                asdict(hit) | {"name": ids.extract_name(hit.id), "category": ids.extract_category(hit.id)}
                for hit in hits
            ]
        }
    )
    return 0
