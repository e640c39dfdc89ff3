"""JUnit XML, which CI systems show as tests."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skillkit.base.credentials import redact
from skillkit.base.errors import SkillkitError
from skillkit.base.text import make_printable
from skillkit.evaluate.selection import Untested

_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


class JUnitTest(NamedTuple):
    """One test of a skill. It passed unless it has an `error`, a reason to be `skipped` or a `failure`."""

    skill: str
    name: str
    file: str
    output: str
    error: SkillkitError | None = None
    skipped: str | None = None
    failure: str | None = None


def make_junit_xml(title: str, tests: Iterable[JUnitTest], untested: Iterable[Untested]) -> bytes:
    """Return a document with a suite for each skill."""
    root = Element("testsuites", name=title)
    for skill, own_tests in groupby(sorted(tests, key=lambda test: test.skill), lambda test: test.skill):
        suite = _add_element(root, "testsuite", name=skill)
        for test in own_tests:
            _add_test(suite, test)
    for each in untested:
        suite = _add_element(root, "testsuite", name=each.skill.id)
        element = _add_element(suite, "testcase", classname=each.skill.id, name="cases")
        _add_element(element, "error" if each.is_failure else "skipped", message=each.reason.message)
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for total, tag in _TOTALS.items():
            element.set(total, str(len(element.findall(f".//{tag}"))))
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _add_test(suite: Element, test: JUnitTest) -> None:
    element = _add_element(suite, "testcase", classname=test.skill, name=test.name, file=test.file)
    if test.error:
        _add_element(element, "error", type=test.error.code, message=redact(test.error.message))
    elif test.skipped:
        _add_element(element, "skipped", message=test.skipped)
    elif test.failure:
        _add_element(element, "failure", message=test.failure)
    _add_element(element, "system-out").text = make_printable(test.output)


def _add_element(parent: Element, tag: str, **attributes: str) -> Element:
    """Add a child to `parent`. XML can't hold most control characters, even escaped, so they are spelt out."""
    return SubElement(parent, tag, {name: make_printable(str(value)) for name, value in attributes.items()})
