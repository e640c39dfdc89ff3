"""An empty argument usually comes from a shell variable that isn't set, and must not stand for anything."""

import shlex

import pytest

TAKE_A_PATH_OR_SKILL = """
accept ''
accept resize ''
adopt ''
adopt resize --from ''
attach '' scripts/a.sh
attach resize ''
attach resize references/a.md --from ''
audit ''
audit . --skill ''
check ''
contribute ''
contribute resize --to ''
diff ''
doctor ''
eval ''
eval --junit ''
eval --markdown ''
export ''
export out ''
fleet status ''
fleet status --from ''
fleet status . --skill ''
fleet status . --html ''
fleet status . --csv ''
fleet sync . --trust-folder ''
fleet sync . --standards ''
init --standards ''
install ''
install . --skill ''
install . --as ''
list ''
mv '' other
mv resize ''
new ''
new other --from ''
new other --template ''
outdated ''
outdated --source ''
pack ''
pack --output ''
pack --sign ''
publish ''
publish site --sign ''
publish site --withdraw ''
publish site --delete ''
publish site --take-over ''
release ''
remove '' --force
search resize --in ''
show ''
split '' --section Steps
status ''
template new ''
template new made --from ''
template show ''
template test ''
template update ''
test ''
test --junit ''
update ''
update resize --follow ''
""".strip().splitlines()


@pytest.mark.parametrize("line", TAKE_A_PATH_OR_SKILL)
def test_an_empty_path_or_skill_is_a_usage_error(project, upstream, line):
    project.run("install", upstream.url, "--all")
    project.append("ui-flows/resize/SKILL.md", "Ask design first.\n")
    before = project.snapshot()

    run = project.run(*shlex.split(line), code=None)

    assert "was given as an empty string" in run.stderr
    assert project.json(*shlex.split(line), code=2)["error"]["code"] == "usage"
    assert project.snapshot() == before


@pytest.mark.parametrize(("line", "name"), [("check ''", "PATH|SKILL"), ("pack -o ''", "--output")])
def test_the_error_names_the_argument(project, line, name):
    assert project.json(*shlex.split(line), code=2)["error"]["message"] == f"{name} was given as an empty string"


@pytest.mark.parametrize("line", ["-C '' list", "list -C ''", "publish site --title '' --url ''"])
def test_free_text_and_the_folder_to_start_in_may_be_empty(project, line):
    project.add("resize")

    project.run(*shlex.split(line))
