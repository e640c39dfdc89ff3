"""Inputs that could make a command's time grow with the square of their size. Each runs at 500 and at 5,000."""

from tests.benchmarks.bench import HOME
from tests.benchmarks.measuring import require
from tests.support.skills import skill_md, write_files, write_skill


def write_broken_links(root, count):
    links = "".join(f"- [Page {number}](references/gone-{number}.md)\n" for number in range(count))
    pages = {f"references/page-{number}.md": f"Page {number}.\n" for number in range(count)}
    write_skill(root / HOME / "linked", pages, body=links)


def check_broken_links(root, trial):
    require("[broken-link]" in trial.time("skillkit", "check", cwd=root, code=1), "no broken link was found")


def write_namesakes(root, count):
    write_skill(root / "skills/wanted")
    for number in range(count):
        write_skill(root / f"plugins/p{number}/skills/review", body=f"Review number {number}.\n")


def write_near_misses(root, count):
    write_skill(root / "skills/wanted")
    write_files(root, {f"skills/near-{number}/skill.md": skill_md(f"near-{number}") for number in range(count)})


def install_wanted(root, trial):
    trial.time("skillkit", "install", root, "-s", "wanted")
    require((trial.project / HOME / "wanted/SKILL.md").is_file(), "the skill was not installed")


def install_one_namesake(root, trial):
    trial.time("skillkit", "install", root, "-s", "plugins/p7/skills/review")
    require((trial.project / HOME / "review/SKILL.md").read_text().endswith(" 7.\n"), "another skill was installed")
