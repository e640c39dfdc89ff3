import json
import shutil
import subprocess

import pytest

INDEX = "site/.well-known/agent-skills/index.json"


@pytest.fixture
def key(make_key, project, author):
    path, signer = make_key()
    project.write({"skillkit.yaml": f"policy:\n  signers: ['{signer}']\n"})
    author.add("ui/resize")
    return path


@pytest.fixture(params=["archive", "catalogue"])
def share(request, author, serve):
    """Shares the author's skill, and returns its URL and the file that the signature covers."""
    server = serve(author.root)

    def share(*flags):
        if request.param == "archive":
            author.run("pack", "-o", "x.skill", *flags)
            return server.url + "/x.skill", author.root / "x.skill"
        author.run("publish", "site", *flags)
        return server.url + "/site", author.root / INDEX

    return share


def test_the_lock_records_who_signed(project, share, key):
    project.run("install", share("--sign", key)[0])

    assert project.lock["ui/resize"]["signer"] == "platform@example.com"
    shutil.rmtree(project.skills)
    project.run("install", "--offline")


@pytest.mark.parametrize(
    ("fault", "said"), [("unsigned", "not signed"), ("altered", "altered"), ("stranger", "not signed by any")]
)
def test_anything_else_is_refused_on_install_restore_and_update(project, share, key, make_key, fault, said):
    url, signed = share("--sign", key)
    project.run("install", url)
    shutil.rmtree(project.skills)
    before = project.snapshot()
    if fault == "unsigned":
        signed.with_name(signed.name + ".sig").unlink()
    elif fault == "altered":
        signed.write_bytes(signed.read_bytes() + b" ")
    else:
        share("--sign", make_key("stranger")[0])

    for command in (["install", url], ["install"], ["update"]):
        assert said in project.run(*command, code=4).stderr
    assert project.snapshot() == before


def test_git_and_folders_need_no_signature(project, key, upstream):
    project.run("install", upstream.url)

    assert "signer" not in project.lock["ui-flows/resize"]


def test_signing_again_writes_nothing_and_a_signed_catalogue_stays_signed(author, make_key):
    key, _ = make_key(kind="ecdsa")  # Which never gives the same signature twice.
    author.add("x")
    author.run("publish", "site", "--sign", key)

    assert author.json("publish", "site", "--sign", key)["written"] == []
    author.add("y")
    assert "--sign" in author.run("publish", "site", code=1).stderr


def test_a_bad_key_leaves_no_archive(author, key):
    assert "signing with" in author.run("pack", "--sign", "missing.key", code=1).stderr
    assert not list(author.root.glob("dist/*"))


def test_signing_again_does_not_launder_a_skill_that_was_slipped_in(author, project, key):
    author.run("publish", "site", "--sign", key)
    signature = author.root / f"{INDEX}.sig"
    signed = signature.read_bytes()
    signature.unlink()
    project.add("intruder")
    project.run("publish", author.root / "site")

    assert "covers these earlier archives: intruder" in author.run("publish", "site", "--sign", key, "--dry-run").stderr
    signature.write_bytes(signed)
    assert "altered" in author.run("publish", "site", "--sign", key, code=4).stderr
    author.run("publish", "site", "--sign", key, "--trust")


def trust(project, *lines):
    project.write({"skillkit.yaml": f"policy:\n  signers: {json.dumps(lines)}\n"})


def public(key):
    return key.with_name(key.name + ".pub").read_text().strip()


@pytest.fixture
def archive(author, key):
    return author.root / author.json("pack", "--sign", key)["path"]


@pytest.mark.parametrize(
    ("starts", "signer"),
    [
        (['"Jane Doe"'], "Jane Doe"),
        (['"jane@example.com,ops@example.com" namespaces="git,skill*"'], "jane@example.com"),
        (["!guest@example.com,renovate[bot]"], "renovate[bot]"),
        (['commits@example.com namespaces="git"', "skills@example.com"], "skills@example.com"),
    ],
)
def test_any_valid_line_is_accepted_offline_too(project, archive, key, starts, signer):
    trust(project, *(f"{start} {public(key)}" for start in starts))

    project.run("install", archive)
    shutil.rmtree(project.skills)
    project.run("install", "--offline")

    assert project.lock["ui/resize"]["signer"] == signer


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ('namespaces="git"', "other namespaces"),
        ('valid-before="20200101"', "expired"),
        ("namespaces=git", "bad options"),
    ],
)
def test_a_line_that_does_not_apply_is_not_taken_for_tampering(project, archive, key, option, said):
    trust(project, f"jane@example.com {option} {public(key)}")

    message = project.run("install", archive, code=4).stderr

    assert said in message
    assert "altered" not in message


def test_a_line_for_commits_does_not_count_offline_either(project, archive, key):
    project.run("install", archive)
    shutil.rmtree(project.skills)
    trust(project, f'platform@example.com namespaces="git" {public(key)}')

    project.run("install", "--offline", code=4)


def test_a_signature_made_for_another_use_says_so(project, archive, key):
    archive.with_name(archive.name + ".sig").unlink()
    subprocess.run(["ssh-keygen", "-q", "-Y", "sign", "-n", "file", "-f", key, archive], check=True)

    assert "signed for 'file'" in project.run("install", archive, code=4).stderr


def test_a_wildcard_authority_is_accepted_offline(project, author, key, make_key):
    authority, _ = make_key("authority")
    subprocess.run(["ssh-keygen", "-q", "-s", authority, "-I", "id", "-n", "ann@example.com", f"{key}.pub"], check=True)
    trust(project, f"*@example.com cert-authority {public(authority)}")

    project.run("install", author.root / author.json("pack", "--sign", f"{key}-cert.pub")["path"])
    shutil.rmtree(project.skills)
    project.run("install", "--offline")

    assert (project.ids(), project.lock["ui/resize"]["signer"]) == (["ui/resize"], "ann@example.com")


def test_a_signers_quoted_name_may_have_several_words(author, project, make_key):
    key, line = make_key()
    author.add("x")
    archive = author.root / author.json("pack", "--sign", key)["path"]
    signer = '"The Platform Team" namespaces="skillkit" ' + line.partition(" ")[2]
    project.write({"skillkit.yaml": f"policy:\n  signers: ['{signer}']\n"})

    project.run("install", archive)

    assert project.lock["x"]["signer"] == "The Platform Team"
