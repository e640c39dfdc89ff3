"""What other tools leave in a project when they install a skill. tests/interop holds the real ones to the same."""

import hashlib
import json
import os
import shutil
from datetime import UTC, datetime

import yaml

from tests.support.projects import git

FOLDER = "skills/ui-flows/resize"


def copy_skill(upstream, project, home=".agents/skills", folder=FOLDER, ignore=()):
    """A hand copy."""
    place = project.root / home / folder.rpartition("/")[2]
    shutil.copytree(upstream.root / folder, place, ignore=shutil.ignore_patterns(*ignore))
    return place


def computed_hash(folder):
    """Lower case gives JavaScript's order for the names that these tests use."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    data = b"".join(name.encode() + files[name].read_bytes() for name in sorted(files, key=str.lower))
    return hashlib.sha256(data).hexdigest()


def with_skills(upstream, project, folder=FOLDER, *, link=False, lock="skills-lock.json", **entry):
    place = copy_skill(upstream, project, folder=folder, ignore=["metadata.json"])
    path, is_project = project.root / lock, lock == "skills-lock.json"
    document = json.loads(path.read_text()) if path.exists() else {"version": 1 if is_project else 3, "skills": {}}
    recorded = {
        "source": upstream.url,
        "sourceUrl": upstream.url,
        "sourceType": "git",
        "skillPath": f"{folder}/SKILL.md",
        "computedHash" if is_project else "skillFolderHash": computed_hash(upstream.root / folder),
    }
    document["skills"][place.name] = {key: value for key, value in (recorded | entry).items() if value is not None}
    project.write({lock: json.dumps(document, indent=2) + "\n"})
    if link:
        (project.root / ".claude/skills").mkdir(parents=True, exist_ok=True)
        os.symlink(
            os.path.join("..", "..", ".agents", "skills", place.name), project.root / ".claude/skills" / place.name
        )
    return place


class _LikeGo(yaml.SafeDumper):
    def increase_indent(self, flow=False, indentless=False):
        return super().increase_indent(flow, indentless=False)

    def choose_scalar_style(self):
        return super().choose_scalar_style().replace("'", '"')


def with_gh(upstream, project, folder=FOLDER, *, home=".agents/skills", ref="refs/heads/main", **keys):
    """gh takes the repository from the network, so git is told to find it on this disk."""
    url = f"https://github.example/acme/{upstream.root.name}"
    git(project.root, "config", "--global", f"url.{upstream.url}.insteadOf", f"{url}.git")
    place = copy_skill(upstream, project, home, folder)
    _, front, body = (place / "SKILL.md").read_text().split("---\n", 2)
    values = yaml.safe_load(front)
    tree = git(upstream.root, "rev-parse", f"HEAD:{folder}")
    recorded = {"github-path": folder, "github-ref": ref, "github-repo": url, "github-tree-sha": tree}
    values["metadata"] = values.get("metadata", {}) | recorded | {f"github-{key}": each for key, each in keys.items()}
    front = yaml.dump(values, Dumper=_LikeGo, indent=4, width=10_000)
    (place / "SKILL.md").write_bytes(f"---\n{front}---\n{body.lstrip()}".encode())
    for file in filter(os.path.isfile, place.rglob("*")):
        file.chmod(0o644)
    return place


def with_openskills(upstream, project, folder=FOLDER, *, home=".claude/skills", **keys):
    place = copy_skill(upstream, project, home, folder)
    recorded = {"source": upstream.url, "sourceType": "git", "repoUrl": upstream.url, "subpath": folder}
    recorded["installedAt"] = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    (place / ".openskills.json").write_text(json.dumps(recorded | keys, indent=2))
    return place


def with_apm(upstream, project, folder=FOLDER, *, homes=(".agents/skills",), **keys):
    repository = f"acme/{upstream.root.name}"
    git(project.root, "config", "--global", f"url.{upstream.url}.insteadOf", f"http://127.0.0.1:8902/{repository}.git")
    places = [copy_skill(upstream, project, home, folder) for home in homes]
    everything = [path for place in places for path in (place, *sorted(filter(os.path.isfile, place.rglob("*"))))]
    deployed = {path.relative_to(project.root).as_posix(): path for path in everything}
    hashes = {
        name: f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
        for name, path in deployed.items()
        if path.is_file()
    }
    dependency = {
        "repo_url": repository,
        "name": places[0].name,
        "host": "127.0.0.1",
        "port": 8902,
        "resolved_commit": git(upstream.root, "rev-parse", "HEAD"),
        "resolved_ref": "main",
        "virtual_path": folder,
        "is_virtual": True,
        "package_type": "claude_skill",
        "deployed_files": list(deployed),
        "deployed_file_hashes": hashes,
        "is_insecure": True,
    }
    deployments = [{"kind": "project-relative", "value": name, "content_hash": hashes.get(name)} for name in deployed]
    lock = {"lockfile_version": "1", "dependencies": [dependency | keys], "deployments": deployments}
    manifest = (
        "name: demo\nversion: 1.0.0\ndependencies:\n  apm:\n"
        f"    - git: http://127.0.0.1:8902/{repository}.git\n      path: {folder}\n      ref: main\n"
        "  # Our servers\n  mcp: [search]\n"
    )
    project.write({"apm.lock.yaml": yaml.safe_dump(lock, sort_keys=False), "apm.yml": manifest})
    return places[0]


def edit(folder, old, new, path="SKILL.md"):
    data = (folder / path).read_bytes()
    assert old.encode() in data
    (folder / path).write_bytes(data.replace(old.encode(), new.encode()))


def changed_lines(project, *arguments):
    """The lines that `diff` shows as removed or added."""
    lines = project.run("diff", *arguments).stdout.splitlines()
    return [line for line in lines if line.startswith(("+", "-")) and not line.startswith(("+++", "--- "))]
