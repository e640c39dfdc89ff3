"""Short names for a report's projects."""

import re
from collections.abc import Sequence

from skillkit.fleet.rows import ProjectRow


def short_names(projects: Sequence[ProjectRow]) -> dict[str, str]:
    """Each location, less the start that all repositories share and `.git`. None is shortened if two would be alike."""
    folders = {
        re.sub(r"[^/:]*$", "", project.repository.partition("#")[0].removesuffix("/.git")) for project in projects
    }
    start = min(folders, default="")
    while not all(folder.startswith(start) for folder in folders):
        start = re.sub(r"[^/:]*.$", "", start, count=1, flags=re.DOTALL)
    names = {
        project.location: re.sub(r"^\w+://|(?<=.)/?\.git(?=$|[/#])", "", project.location.removeprefix(start))
        for project in projects
    }
    is_distinct = len(set(names.values())) == len(names) and all(names.values())
    return names if is_distinct else {location: location for location in names}
