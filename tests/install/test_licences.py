"""A `license` that only points to a file is judged by that file's text."""

import shutil

import pytest
from identify.vendor.licenses import LICENSES

from tests.support.pages import Page

TEXTS = dict(LICENSES)
POINTER = "license: Complete terms in LICENSE.txt\n"
POLICY = {"skillkit.yaml": "policy: {licenses: [Apache-2.0]}\n"}


@pytest.fixture(params=["skills/terms/LICENSE.txt", "LICENSE.txt"])
def licensed(request, upstream):
    """A repository whose skill `terms` points to the Apache licence, in the skill or at the repository's root."""
    upstream.add("terms", front=POINTER)
    upstream.write({request.param: TEXTS["Apache-2.0"]})
    upstream.commit()
    return upstream


def test_it_is_admitted_checked_updated_and_restored(licensed, project, empty_the_cache):
    project.write(POLICY)

    project.run("install", licensed.url, "-s", "terms")

    assert "policy-license" not in project.rules()
    project.run("update")
    empty_the_cache()
    shutil.rmtree(project.skills)
    project.run("install")
    assert project.states() == {"terms": "clean"}


def test_the_authors_own_check_reads_the_file_too(licensed):
    licensed.write(POLICY)
    assert "policy-license" not in licensed.rules("terms")

    licensed.write({"skillkit.yaml": "policy: {licenses: [MIT]}\n"})
    [finding] = [each for each in licensed.findings("terms") if each["rule"] == "policy-license"]
    assert "the license 'Apache-2.0' is not allowed" in finding["message"]


@pytest.mark.parametrize("kind", ["catalogue", "repository", "export"])
def test_the_licence_is_still_known_behind_a_mirror(licensed, author, project, tmp_path, kind):
    author.run("install", licensed.url, "-s", "terms")
    author.write({"LICENSE.txt": TEXTS["MIT"]})
    author.run("publish", tmp_path / "site", "--include-installed")
    author.run("export", tmp_path / "export", "--include-installed")
    author.commit()
    project.write(POLICY)
    sources = {"catalogue": tmp_path / "site", "repository": author.url, "export": tmp_path / "export"}

    project.run("install", sources[kind], "-s", "terms")

    assert "Apache-2.0" in Page(tmp_path / "site/skills/terms/index.html").one("dl").words


def test_the_licence_of_an_own_skill_is_still_known_in_an_export(licensed, project, tmp_path):
    licensed.run("export", tmp_path / "export", "--by-category")
    project.write(POLICY)

    project.run("install", tmp_path / "export", "-s", "terms")


def test_the_licence_beside_an_export_is_not_taken_for_that_of_a_mirrored_skill(upstream, author, project):
    upstream.add("terms", front=POINTER)
    author.run("install", upstream.root, "-s", "terms")
    author.run("export", "out", "--include-installed")
    author.write({"out/LICENSE.txt": TEXTS["Apache-2.0"]})
    project.write(POLICY)

    assert "which is not allowed" in project.run("install", author.root / "out", code=1).text


@pytest.mark.parametrize(
    ("written", "text", "refused_as"),
    [
        ("SEE LICENSE IN license.txt", TEXTS["Apache-2.0"].replace("\n", "\r\n").encode("utf-8-sig"), None),
        ("LICENSE.txt", TEXTS["Apache-2.0"].encode("utf-16"), None),
        ("See ./LICENSE.txt for details.", TEXTS["Apache-2.0"], None),
        ("LICENSE.txt", TEXTS["GPL-3.0"], "GPL-3.0"),
        ("LICENSE.txt", "All rights reserved.\n", "LICENSE.txt"),
        ("LICENSE.txt", b"", "LICENSE.txt"),
        ("LICENSE.txt", b"\xff\x00\xfe", "LICENSE.txt"),
        ("COPYING", TEXTS["Apache-2.0"], "COPYING"),
        ("Proprietary. See LICENSE.txt", TEXTS["Apache-2.0"], "Proprietary. See LICENSE.txt"),
    ],
    ids=range(9),
)
def test_only_a_plain_pointer_to_an_allowed_text_is_admitted(author, project, written, text, refused_as):
    author.add("terms", {"LICENSE.txt": text}, front=f"license: {written}\n")
    author.write({"LICENSE.txt": TEXTS["Apache-2.0"]})  # The skill's own file comes first.
    project.write(POLICY)

    run = project.run("install", author.root, code=1 if refused_as else 0)

    assert refused_as is None or f"has the license {refused_as!r}, which is not allowed" in run.text


def test_a_policy_may_still_list_the_words_themselves(licensed, project):
    project.write({"skillkit.yaml": "policy: {licenses: [Complete terms in LICENSE.txt]}\n"})

    project.run("install", licensed.url, "-s", "terms")

    assert "policy-license" not in project.rules()


@pytest.mark.parametrize(
    ("written", "code"),
    [("../../../LICENSE", 0), ("See third_party/csv/LICENSE", 1), ("https://example.com/other/LICENSE", 1)],
)
def test_the_roots_licence_does_not_stand_in_for_another_file_of_that_name(author, project, written, code):
    author.add("terms", front=f"license: {written}\n")
    author.write({"LICENSE": TEXTS["Apache-2.0"], "third_party/csv/LICENSE": TEXTS["GPL-3.0"]})
    project.write(POLICY)

    run = project.run("install", author.root, code=code)

    assert ("which is not allowed" in run.text) == bool(code)
    project.write({"skillkit.yaml": f"policy: {{licenses: [Apache-2.0, '{written}']}}\n"})
    project.run("install", author.root)
