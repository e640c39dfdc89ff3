"""What the everyday commands may import. With twenty skills, importing takes most of their time."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.skills import SCRIPT

ALLOWED_FILE = Path(__file__).with_name("start_up_imports.txt")
# The rest of the standard library is left out of the list, since it differs between versions of Python and click.
SLOW_STANDARD_MODULES = {"asyncio", "difflib", "logging", "multiprocessing", "ssl", "subprocess", "tarfile", "zipfile"}

LIST_NEW_IMPORTS = """
import sys
import click, yaml

before = set(sys.modules)
from skillkit import cli

code = cli.run(sys.argv[1:])
print(*sorted(set(sys.modules) - before))
sys.exit(code)
"""

ADVICE = """
`skillkit {command}` now imports {modules}, which makes every run of it slower.

If the command doesn't call that code in an ordinary run, move the import into the function or branch that does, and put
any names that only annotations need under `if TYPE_CHECKING:`. To see who imports it, run
`python -X importtime -m skillkit {command}` and find the next line below it that is indented less.

If the command does need it every time, add `{command}` to the module's line in tests/cli/start_up_imports.txt. Then
keep the module cheap to import: use `@frozen` for its classes, and leave its patterns as strings until they are used.
"""


def read_allowed_commands():
    rows = (line.split() for line in ALLOWED_FILE.read_text().splitlines() if not line.startswith("#"))
    return {module: commands for module, *commands in rows}


def list_imports(project, *arguments):
    """Run a command, and return the modules of skillkit that it imported, and the libraries that count as slow."""
    command = [sys.executable, "-c", LIST_NEW_IMPORTS, *map(str, arguments)]
    result = subprocess.run(command, cwd=project.root, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    modules = result.stdout.splitlines()[-1].split()
    libraries = {module.partition(".")[0] for module in modules} - {"skillkit", "click", "yaml"}
    slow_libraries = libraries - (sys.stdlib_module_names - SLOW_STANDARD_MODULES)
    return {module for module in modules if module.startswith("skillkit.")} | slow_libraries


@pytest.mark.needs_posix
@pytest.mark.parametrize("command", ["status", "list", "install", "sync"])
def test_an_everyday_command_imports_only_what_is_listed_for_it(command, project, author):
    author.add("ui-flows/resize", {"scripts/measure.sh": SCRIPT})
    if command == "install":
        imported = list_imports(project, "install", author.root, "--all")
    else:
        project.run("install", author.root, "--all", "--save")
        project.commit()
        imported = list_imports(project, command)

    allowed = {module for module, commands in read_allowed_commands().items() if command in commands}

    if unexpected := sorted(imported - allowed):
        pytest.fail(ADVICE.format(command=command, modules=", ".join(unexpected)), pytrace=False)


def test_install_has_the_same_rules_whether_or_not_all_rules_are_loaded():
    def list_rules(modules):
        script = f"import {modules}; print([rule.name for rule in safety.FORMAT_RULES + safety.SAFETY_RULES])"
        return subprocess.run([sys.executable, "-c", script], capture_output=True, check=True, text=True).stdout

    alone = list_rules("skillkit.install.safety as safety")
    after_all = list_rules("skillkit.lint.rules.all_rules, skillkit.install.safety as safety")

    assert "private-key" in alone
    assert alone == after_all, "install would skip a rule; import the rule's module in install/safety.py"


def test_pyyaml_works_although_the_command_line_put_off_compiling_its_patterns(project):
    script = """
import re
from skillkit import cli

cli.run(["list"])
import yaml

assert not isinstance(yaml.reader.Reader.NON_PRINTABLE, re.Pattern)
assert isinstance(re.compile("a"), re.Pattern)
print(yaml.safe_load("[1, 1.5, no, 2024-01-02, text]"))
yaml.safe_load("\\x01")
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=project.root, capture_output=True, text=True)

    assert result.stdout.endswith("[1, 1.5, False, datetime.date(2024, 1, 2), 'text']\n"), result.stderr
    assert "special characters are not allowed" in result.stderr


def test_the_quick_exit_keeps_buffered_output_and_the_exit_code(project):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}

    process = project.spawn("show", "absent", "--json", env=environment)
    stdout, _ = process.communicate()

    assert (process.returncode, json.loads(stdout)["error"]["code"]) == (1, "unknown-skill")


def test_the_list_names_only_modules_that_exist():
    assert [module for module in read_allowed_commands() if find_spec(module) is None] == []
