"""What git or an editor does to line ends and encodings is never taken for a change, or passed on as one."""

import codecs
import zipfile

import pytest

from skillkit.base.tree import File
from tests.support.projects import git

FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "BOM and CRLF": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "UTF-16 and CRLF": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
}
NOTES = "Größen\n\nUse 600dp.\n"
each_form = pytest.mark.parametrize("save", FORMS.values(), ids=FORMS)


@pytest.fixture
def released(author):
    """A repository whose skill is exported, committed and tagged."""
    author.add("resize", {"notes.md": NOTES, "run.ps1": NOTES}, version="1.0")
    author.run("export", "plugin", "--name", "acme")
    author.commit("v1.0.0")
    return author


def require_no_change(project):
    project.run("export", "plugin", "--check")
    assert project.run("release", "--check").stdout.count("resize") == 0


@each_form
def test_a_hash_matches_every_form_of_its_text_and_no_other_text(save):
    for recorded in (
        File.from_bytes(NOTES.encode()).hash,
        *(File.from_bytes(other(NOTES)).hash for other in FORMS.values()),
    ):
        assert recorded.has_same_content(File.from_bytes(save(NOTES)))
        assert recorded.has_same_content(File.from_bytes(NOTES.encode()))
        assert not recorded.has_same_content(File.from_bytes(save(NOTES + "More.\n")))


def test_bytes_that_look_like_line_ends_in_a_binary_file_are_a_change():
    assert not File.from_bytes(b"\x89PNG\0\0\r\n").hash.has_same_content(File.from_bytes(b"\x89PNG\0\0\n"))


@each_form
def test_an_installed_file_that_an_editor_saved_again_is_clean(upstream, project, save):
    upstream.write({"skills/ui-flows/resize/notes.md": NOTES})
    upstream.commit("v1.1.0")
    project.run("install", upstream.url)

    (project.skills / "ui-flows/resize/notes.md").write_bytes(save(NOTES))

    assert project.states() == {"ui-flows/resize": "clean"}
    assert "no local edits" in project.run("contribute", "resize", "--dry-run", code=1).stderr


def test_an_update_keeps_the_encoding_that_a_file_was_converted_to(upstream, project):
    upstream.write({"skills/ui-flows/resize/run.ps1": NOTES})
    upstream.commit("v1.1.0")
    project.run("install", upstream.url)
    save, file = FORMS["UTF-16 and CRLF"], project.skills / "ui-flows/resize/run.ps1"
    file.write_bytes(save(NOTES))
    upstream.release("ui-flows/resize/run.ps1", "600", "840", "v1.2.0")

    project.run("update")

    assert file.read_bytes() == save(NOTES.replace("600", "840"))
    assert project.states() == {"ui-flows/resize": "clean"}


@pytest.mark.needs_git
@each_form
def test_contribute_offers_the_edit_in_upstreams_form(upstream, project, save):
    upstream.write({"skills/ui-flows/resize/notes.md": NOTES})
    upstream.commit("v1.1.0")
    project.run("install", upstream.url)
    (project.skills / "ui-flows/resize/notes.md").write_bytes(save(NOTES.replace("600", "840")))

    project.run("contribute", "resize", "--to", upstream.root)

    git(upstream.root, "checkout", "--quiet", "skillkit/contribute-resize")
    assert upstream.read("ui-flows/resize/notes.md") == NOTES.replace("600", "840")


@each_form
def test_saving_a_file_again_needs_no_release_export_or_new_version(released, tmp_path, save):
    released.run("publish", tmp_path / "site")

    (released.skills / "resize/notes.md").write_bytes(save(NOTES))

    require_no_change(released)
    assert "already published" not in released.run("publish", tmp_path / "site").text
    (released.skills / "resize/notes.md").write_bytes(save(NOTES + "More.\n"))
    released.run("export", "plugin", "--check", code=1)
    released.run("release", "--check", code=1)


def test_a_clone_with_autocrlf_has_no_change_and_shares_the_repositorys_bytes(released, project):
    clone = released.clone("crlf", "--config", "core.autocrlf=true")
    assert "\r\n" in clone.read("resize/notes.md")
    require_no_change(clone)

    clone.append("resize/notes.md", "More.\r\n")
    clone.run("export", "plugin")
    clone.run("pack", "-o", "out.zip")
    project.run("install", clone.root)

    expected = NOTES + "More.\n"
    assert (clone.root / "plugin/skills/resize/notes.md").read_bytes() == expected.encode()
    assert project.read("resize/notes.md") == expected
    with zipfile.ZipFile(clone.root / "out.zip") as archive:
        assert archive.read("resize/notes.md") == expected.encode()


@pytest.mark.parametrize("attribute", ["text eol=crlf", "text eol=crlf working-tree-encoding=UTF-16LE-BOM"])
def test_attributes_that_convert_a_file_at_checkout_are_no_change(released, attribute):
    released.write({".gitattributes": f"*.ps1 {attribute}\n"})
    git(released.root, "add", ".gitattributes")
    git(released.root, "commit", "--quiet", "--message", "Add attributes")

    clone = released.clone("converted")

    assert (clone.skills / "resize/run.ps1").read_bytes() != NOTES.encode()
    require_no_change(clone)


@pytest.mark.parametrize("attribute", ["ident", "working-tree-encoding=ISO-8859-1"])
def test_release_asks_git_about_conversions_that_only_git_can_undo(author, attribute):
    author.write({".gitattributes": f"*.txt {attribute}\n"})
    author.add("resize", {"notes.txt": "Größen $Id$\n".encode("latin-1")}, version="1.0")
    author.commit("v1.0.0")
    clone = author.clone("converted")

    clone.run("release", "--check")

    with open(clone.skills / "resize/notes.txt", "ab") as file:
        file.write(b"More.\n")
    clone.run("release", "--check", code=1)


def test_an_export_passes_on_the_repair_of_a_script_that_had_crlf(author):
    author.add("resize", {"scripts/run.sh": "#!/bin/sh\r\necho hello\r\n"})
    author.run("export", "plugin", "--name", "acme")

    author.replace("resize/scripts/run.sh", "\r\n", "\n")
    author.run("export", "plugin")

    assert (author.root / "plugin/skills/resize/scripts/run.sh").read_bytes() == b"#!/bin/sh\necho hello\n"


def test_an_export_leaves_out_a_mark_that_would_break_a_file_with_a_real_edit(released):
    folder, exported = released.skills / "resize", released.root / "plugin/skills/resize"
    texts = {"SKILL.md": released.read("resize/SKILL.md") + "More.\n", "run.sh": "#!/bin/sh\n", "run.ps1": "Größe\n"}
    for name, text in texts.items():
        (folder / name).write_bytes(FORMS["BOM"](text))

    released.run("export", "plugin")

    assert (exported / "SKILL.md").read_bytes() == texts["SKILL.md"].encode()
    assert (exported / "run.sh").read_bytes() == texts["run.sh"].encode()
    assert (exported / "run.ps1").read_bytes() == FORMS["BOM"](texts["run.ps1"])  # Windows PowerShell needs the mark.
    released.run("export", "plugin", "--check")
