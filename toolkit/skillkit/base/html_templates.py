"""Loading the templates of the HTML pages that skillkit writes."""

from collections.abc import Callable
from pathlib import Path

import jinja2


def make_html_environment(theme: Path, finalize: Callable[[object], object] | None = None) -> jinja2.Environment:
    """Return a Jinja environment that escapes every value and fails on undefined ones.

    `finalize` may change each value first.
    """
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(theme),
        autoescape=True,
        auto_reload=False,
        finalize=finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
