"""`skillkit template list`: the templates that `skillkit new -t` takes by name."""

from typing import NamedTuple

from skillkit.project.project import Project
from skillkit.scaffold.lookup import TemplateLookup
from skillkit.scaffold.template import Template
from skillkit.sources.fetcher import Access, Fetcher


class TemplateList(NamedTuple):
    templates: list[Template]
    default: str


def list_templates(project: Project, access: Access) -> TemplateList:
    lookup = TemplateLookup.of(project, Fetcher(project, access))
    return TemplateList(lookup.all(), lookup.default_name)
