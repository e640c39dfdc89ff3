"""`skillkit cache` and its two commands."""

import click

from skillkit.base.limits import format_size
from skillkit.base.user_cache import cache_dir
from skillkit.cli import options
from skillkit.cli.app import SkillkitGroup, format_examples
from skillkit.cli.console import Styled
from skillkit.cli.session import Session, add_common_options
from skillkit.install.cache import prune


@options.subcommand("dir", 'du -sh "$(skillkit cache dir)"')
def dir_command(session: Session) -> int:
    """Print the cache's folder. SKILLKIT_CACHE_DIR moves it."""
    folder = str(cache_dir().parent)
    session.console.print_result(folder)
    session.console.emit({"path": folder})
    return 0


@options.subcommand("prune", "skillkit cache prune --dry-run")
@click.option("--all", "everything", is_flag=True, help="Delete the cached skills, standards and test results too.")
@options.dry_run
def prune_command(session: Session, everything: bool) -> int:
    """Delete what was fetched from git repositories.

    The cached skills stay, because `install --offline` and later merges need them.
    """
    pruned = prune(everything=everything, dry_run=session.dry_run)
    verb = Styled("would free" if session.dry_run else "freed", "good")
    session.console.print_done(verb, f" {format_size(pruned.freed)}, leaving {format_size(pruned.kept)}")
    session.console.emit(
        {"dry_run": session.dry_run, "path": str(pruned.folder.parent), "freed": pruned.freed, "kept": pruned.kept}
    )
    return 0


@click.group(
    "cache",
    cls=SkillkitGroup,
    commands=[dir_command, prune_command],
    epilog=format_examples(["skillkit cache dir", "skillkit cache prune"]),
)
@add_common_options
def command() -> None:
    """Find the cache, or free its disk space."""
