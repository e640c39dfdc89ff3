"""Trees, bars and lists that several commands print."""

from collections.abc import Iterable, Mapping, Sequence

from skillkit.base.text import join_truncated
from skillkit.base.tree import Tree
from skillkit.cli.console import Console, Part, Styled
from skillkit.skill.cost import CHARS_PER_TOKEN

ESTIMATE = f"tokens are an estimate, at {CHARS_PER_TOKEN} characters each"

_BAR_CELLS = 20


def print_tree(console: Console, top: str, tree: Tree) -> None:
    console.print_done(Styled(top + "/", "bold"))
    for drawing, path, is_leaf in draw_tree_rows(list(tree)):
        name = path.rpartition("/")[2]
        mark = Styled("  executable", "dim") if is_leaf and tree[path].executable else ""
        console.print_done(console.adapt_drawing(drawing), name if is_leaf else name + "/", mark)


def draw_tree_rows(paths: Sequence[str], prefix: str = "", indent: str = "") -> Iterable[tuple[str, str, bool]]:
    """Yield a row for each file and folder in a drawn tree of `paths`.

    A row has the branch characters that go before the name, the whole path, and whether the path is a file.
    """
    children: dict[tuple[bool, str], list[str]] = {}
    for path in paths:
        name, slash, rest = path.partition("/")
        children.setdefault((bool(slash), name), []).append(rest)
    for number, ((is_folder, name), rests) in enumerate(sorted(children.items()), 1):
        is_last = number == len(children)
        yield indent + ("└── " if is_last else "├── "), prefix + name, not is_folder
        if is_folder:
            yield from draw_tree_rows(rests, f"{prefix}{name}/", indent + ("    " if is_last else "│   "))


def describe_left_out(left_out: Mapping[str, str]) -> str:
    return "left out " + join_truncated((f"{path} ({reason})" for path, reason in left_out.items()), 30)


def draw_budget_bar(console: Console, used: int, budget: int) -> list[Part]:
    filled = min(_BAR_CELLS, -(-used * _BAR_CELLS // budget))
    cells = Styled(
        console.adapt_drawing("█" * filled + "░" * (_BAR_CELLS - filled)), "bad" if used > budget else "good"
    )
    return [cells, f" {used / budget:.0%} of the budget of {budget:,} characters"]
