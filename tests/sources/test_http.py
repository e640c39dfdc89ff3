import base64
import json
import shutil
import socket
import ssl
import time

import pytest
import trustme

from skillkit.sources.http import choose_auth
from tests.support.archives import zip_bytes
from tests.support.skills import skill_md, write_files

ARCHIVE = zip_bytes({"SKILL.md": skill_md()})


@pytest.fixture
def server(serve):
    started = serve()
    (started.folder / "x.zip").write_bytes(ARCHIVE)
    return started


def authorizations(server):
    return [headers["Authorization"] for _, headers in server.requests]


def test_an_archive_url_installs_and_updates_and_its_token_is_not_kept(project, server):
    project.run("install", server.url + "/x.zip?v=1&token=s3cr3t")
    (server.folder / "x.zip").write_bytes(zip_bytes({"SKILL.md": skill_md(version="1.1")}))

    project.run("update")

    assert server.paths == ["/x.zip?v=1&token=s3cr3t", "/x.zip?v=1"]
    assert project.lock["resize"]["version"] == "1.1"


def test_a_url_without_a_telling_name_is_tried_as_each_kind(project, server):
    (server.folder / "download").write_bytes(ARCHIVE)

    project.run("install", server.url + "/download")

    assert project.lock["resize"]["source"]["type"] == "archive"


def test_retries_are_bounded_and_honour_retry_after(project, server, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    server.script["/x.zip"] = [(503, {"Retry-After": "7"}), (200, {"Content-Length": "999"}, b"cut off")]
    project.run("install", server.url + "/x.zip")
    assert pauses == [7, 0.5]

    server.script["/x.zip"] = [(200, {"Content-Length": "999"}, ARCHIVE[:50])] * 3 + [(429, {"Retry-After": "3600"})]
    assert "cut off" in project.run("update", code=3).stderr
    assert "3600 seconds" in project.run("update", code=3).stderr


@pytest.mark.parametrize(
    ("response", "said"),
    [
        ((404,), "not found"),
        ((401,), "SKILLKIT_TOKEN"),
        ((400,), "answered with HTTP 400"),
        ((200, {}, b"\n<!DOCTYPE html><title>Sign in</title>"), "login page"),
        ((302, {"Location": "/x.zip"}), "loop"),
    ],
)
def test_a_failed_download_says_why(project, server, response, said):
    server.script["/x.zip"] = [response] * 20

    assert said in project.run("install", server.url + "/x.zip", code=3).stderr
    assert project.snapshot() == {}


def test_a_silent_server_times_out(project, monkeypatch):
    monkeypatch.setenv("SKILLKIT_HTTP_TIMEOUT", "0.05")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "timed out" in project.run("install", f"http://127.0.0.1:{silent.getsockname()[1]}/x.zip", code=3).stderr


def test_a_token_with_a_line_break_is_blamed_rather_than_the_address(project, server, monkeypatch):
    monkeypatch.setenv("SKILLKIT_TOKEN", "s3c\nr3t")
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", "127.0.0.1")

    said = project.run("install", server.url + "/x.zip", code=3).stderr

    assert "SKILLKIT_TOKEN has a control character" in said
    assert "set it again" in said
    assert "s3c" not in said


def test_a_bearer_token_is_bound_to_one_host_and_dropped_on_a_redirect(project, server, serve, monkeypatch):
    front = serve()
    front.script["/x.zip"] = [(302, {"Location": "/y.zip"})]
    front.script["/y.zip"] = [(302, {"Location": server.url.replace("127.0.0.1", "localhost") + "/x.zip"})]
    monkeypatch.setenv("SKILLKIT_TOKEN", "s3cr3t")
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", "127.0.0.1")

    project.run("install", front.url + "/x.zip")

    assert (authorizations(front), authorizations(server)) == (["Bearer s3cr3t"] * 2, [None])


@pytest.mark.parametrize("names_the_port", [False, True])
def test_a_bearer_token_is_not_sent_to_another_port_of_its_host(project, server, serve, monkeypatch, names_the_port):
    front = serve()
    front.script["/x.zip"] = [(302, {"Location": server.url + "/x.zip"})]
    monkeypatch.setenv("SKILLKIT_TOKEN", "s3cr3t")
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", front.url.removeprefix("http://") if names_the_port else "127.0.0.1")

    project.run("install", front.url + "/x.zip")

    assert (authorizations(front), authorizations(server)) == (["Bearer s3cr3t"], [None])


def test_a_catalogue_that_redirects_to_another_port_gets_no_token_there(
    project, author, server, serve, make_key, monkeypatch
):
    key, signer = make_key()
    project.write({"skillkit.yaml": f"policy:\n  signers: ['{signer}']\n"})
    author.add("x")
    author.run("publish", server.folder / "site", "--sign", key)
    front, index = serve(), "/.well-known/agent-skills/index.json"
    front.script[index] = [(302, {"Location": f"{server.url}/site{index}"})]
    monkeypatch.setenv("SKILLKIT_TOKEN", "s3cr3t")
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", "127.0.0.1")

    project.run("install", front.url)

    assert set(authorizations(front)) == {"Bearer s3cr3t"}
    assert authorizations(server) == [None] * 3  # The index, its signature and the skill.


def test_a_bearer_token_for_one_port_is_not_sent_to_the_port_that_was_typed(project, server, serve, monkeypatch):
    monkeypatch.setenv("SKILLKIT_TOKEN", "s3cr3t")
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", serve().url.removeprefix("http://"))

    project.run("install", server.url + "/x.zip")

    assert authorizations(server) == [None]


@pytest.mark.parametrize(
    ("host", "first_url", "url", "is_sent"),
    [
        ("a.test:443", "https://a.test/x", "https://a.test/x", True),
        ("a.test", "https://a.test/x", "https://a.test:443/y", True),
        ("a.test", "https://a.test:443/x", "https://a.test/y", True),
        ("a.test", "http://a.test/x", "https://a.test/y", True),
        ("a.test:443", "http://a.test/x", "http://a.test/x", False),
        ("a.test:8443", "https://a.test/x", "https://a.test/x", False),
    ],
)
def test_the_usual_port_may_be_written_out(monkeypatch, host, first_url, url, is_sent):
    monkeypatch.setenv("SKILLKIT_TOKEN", "s3cr3t")
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", host)

    assert (choose_auth(url, first_url) is not None) == is_sent


def test_a_failure_of_the_proxy_is_blamed_on_the_proxy(project, server, monkeypatch):
    def fail_through(proxy):
        monkeypatch.setenv("http_proxy", proxy)
        return project.run("install", "http://skills.invalid/x.zip", "--allow-http", code=3).stderr

    monkeypatch.setenv("no_proxy", "")
    server.script["http://skills.invalid/x.zip"] = [(407,)]
    with socket.create_server(("127.0.0.1", 0)) as closed:
        port = closed.getsockname()[1]

    assert "the proxy failed" in fail_through(f"http://127.0.0.1:{port}")
    assert "HTTPS_PROXY" in fail_through(server.url)
    assert "s3cr3t" not in fail_through(f"http://bob:s3cr3t#x@127.0.0.1:{port}")


def test_a_catalogues_file_that_redirects_to_a_login_page_is_not_installed(project, server):
    redirects = {"page.html": "/blob.html", "base.j2": "/blob", "run.py": "/login.html"}
    index = {"skills": [{"name": "resize", "description": "Resizes.", "files": ["SKILL.md", *redirects]}]}
    folder, page = "/.well-known/skills", "<!DOCTYPE html><title>Sign in</title>"
    write_files(server.folder / folder[1:], {"index.json": json.dumps(index), "resize/SKILL.md": skill_md()})
    write_files(server.folder, {target[1:]: page for target in redirects.values()})
    server.script = {f"{folder}/resize/{name}": [(302, {"Location": target})] for name, target in redirects.items()}

    assert "run.py is an HTML web page, probably a login page" in project.run("install", server.url, code=3).stderr
    assert project.ids() == []


def test_netrc_is_used(project, server, home):
    (home / ".netrc").write_text("machine 127.0.0.1 login bot password s3cr3t\n")

    project.run("install", server.url + "/x.zip")

    assert authorizations(server) == ["Basic " + base64.b64encode(b"bot:s3cr3t").decode()]


def test_plain_http_beyond_loopback_needs_a_flag_and_goes_through_the_proxy(project, server, monkeypatch):
    url = "http://skills.invalid/x.zip"
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server.script = {url: [(200, {}, ARCHIVE)], "/hop.zip": [(302, {"Location": url})]}

    for source in (url, server.url + "/hop.zip", "http://skills.invalid/x.git"):
        assert "--allow-http" in project.run("install", source, code=1).stderr
    project.run("install", url, "--allow-http")

    assert server.paths == ["/hop.zip", url]


def test_a_private_certificate_authority_can_be_trusted(project, server, serve, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    url = serve(server.folder, context).url + "/x.zip"

    assert "REQUESTS_CA_BUNDLE" in project.run("install", url, code=3).stderr
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    project.run("install", url)


@pytest.mark.parametrize("path", ["/SKILL.md", "/docs/skill.md", "/a/b/raw/c/SKILL.md", "/resize.md", "/paste/7"])
def test_a_lone_skill_md_is_locked_restored_and_updated(project, server, empty_the_cache, path):
    write_files(server.folder, {path[1:]: skill_md()})

    assert "warning" not in project.run("install", server.url + path).stderr
    assert project.lock["resize"]["source"] == {"type": "file", "location": server.url + path}

    shutil.rmtree(project.skills)
    empty_the_cache()
    project.run("install")
    project.append("resize/SKILL.md", "Mine.\n")
    write_files(server.folder, {path[1:]: skill_md(version="1.1")})
    project.run("update")

    assert project.read("resize/SKILL.md") == skill_md(version="1.1") + "Mine.\n"


def test_a_lone_skill_md_that_has_changed_is_not_restored(project, server, empty_the_cache):
    write_files(server.folder, {"SKILL.md": skill_md()})
    project.run("install", server.url + "/SKILL.md")
    write_files(server.folder, {"SKILL.md": skill_md(version="6.6")})
    shutil.rmtree(project.skills)
    empty_the_cache()

    project.run("install", code=4)

    assert project.ids() == []


def test_a_lone_skill_md_names_the_files_that_did_not_come(project, server):
    body = "Read [the guide](guide.md) and [the web](https://example.com/assets/a.md). Run `scripts/fit.py`.\n"
    write_files(server.folder, {"SKILL.md": skill_md(body=body)})

    assert "refers to guide.md, scripts/fit.py, but" in project.run("install", server.url + "/SKILL.md").stderr


def test_a_lone_skill_md_needs_a_signature_where_the_policy_lists_signers(project, server, make_key):
    project.write({"skillkit.yaml": f"policy:\n  signers: ['{make_key()[1]}']\n"})
    write_files(server.folder, {"SKILL.md": skill_md()})

    assert "not signed" in project.run("install", server.url + "/SKILL.md", code=4).stderr


def test_an_index_that_redirects_is_read_from_where_it_ends_up(project, author, server, make_key):
    key, signer = make_key()
    project.write({"skillkit.yaml": f"policy:\n  signers: ['{signer}']\n"})
    author.add("x")
    author.run("publish", server.folder / "v2", "--sign", key)
    index = "/.well-known/agent-skills/index.json"
    server.script[index] = [(302, {"Location": f"{server.url}/v2{index}"})]

    project.run("install", server.url.replace("//", "//bot:s3cr3t@"))

    assert project.lock["x"]["source"]["location"] == server.url
    assert set(authorizations(server)) == {"Basic " + base64.b64encode(b"bot:s3cr3t").decode()}


def test_a_catalogues_link_keeps_its_own_login(project, author, server, home):
    (home / ".netrc").write_text("machine 127.0.0.1 login alice password other\n")
    author.add("x")
    author.run("publish", server.folder / "site")
    index = server.folder / "site/.well-known/agent-skills/index.json"
    with_login = server.url.replace("//", "//bot:s3cr3t@") + "/site/.well-known/agent-skills/"
    index.write_text(index.read_text().replace('"url": "', f'"url": "{with_login}'))

    project.run("install", server.url + "/site")

    assert authorizations(server)[-1] == "Basic " + base64.b64encode(b"bot:s3cr3t").decode()


def test_a_user_name_alone_does_not_keep_netrc_from_being_used(project, server, home):
    (home / ".netrc").write_text("machine 127.0.0.1 login alice password s3cr3t\n")

    project.run("install", server.url.replace("//", "//alice@") + "/x.zip")

    assert authorizations(server) == ["Basic " + base64.b64encode(b"alice:s3cr3t").decode()]
