"""`test --model`, against a scripted server on loopback."""

import socket
import threading

import pytest

from tests.support.scripted_model import Pick, Refuse, Say, ScriptedModel
from tests.support.skills import snapshot, write_files
from tests.support.triggers import by_query, cases

KEY = "k3y"
ONCE = ("--runs", "1")


@pytest.fixture(autouse=True)
def skills(project):
    project.add("resize", cases(["Q-fit"]))
    project.add("review")


def test_a_model_chooses_from_the_whole_listing_without_tools(project, model):
    project.add("manual", front="disable-model-invocation: true\n")
    model.script["Q-fit"] = Pick("resize")

    run = project.run("test", *model.options)

    assert "pass 3/3" in run.stdout
    assert "No real agent was run" in run.stdout
    request = model.requests[0]
    assert request.has("- resize: Resizes UI components.")
    assert request.has("- review: Use when review matters.")
    assert not request.has("manual")
    assert (request.body["model"], request.tools) == ("tiny", {})
    assert "Authorization" not in request.headers


@pytest.mark.parametrize(
    ("answer", "rate"),
    [
        ('```json\n{"skill": "resize"}\n```', 1),
        ('<think>Not review.</think>\n{"skill": "Resize"}', 1),
        ('Sure! I would load:\n```json\n{"skill": "resize"}\n```\nHope that helps.', 1),
        ('<thinking>{"skill": "resize"}? No.</thinking>{"skill": "review"}, since resize is for screens', 0),
        ([{"type": "thinking", "text": "review"}, {"type": "text", "text": '{"skill": "resize"}'}], 1),
        ('<think>Perhaps {"skill": "resize"}, but', None),
        ('{"skill": "resize"} or {"skill": "review"}', None),
        (None, None),
        ("`resize`", 1),
        ("None.", 0),
        ('{"skill": null}', 0),
        ("review", 0),
        ('{"skill": "resize-it"}', None),
        ('{"skill": ""}', None),
        ('{"skill": "resi', None),
        ("I would not use resize here.", None),
        ("", None),
    ],
)
def test_an_answer_names_a_listed_skill_or_none_or_else_is_an_error(project, model, answer, rate):
    model.script["Q-fit"] = Say(answer)

    report = project.json("test", *model.options, *ONCE, code={1: 0, 0: 1, None: 3}[rate])

    assert by_query(report, "rate") == {"Q-fit": (rate,)}


def test_a_server_that_takes_no_schema_is_asked_without_one(project, model):
    model.script["Q-fit"] = lambda request: Refuse(400) if "response_format" in request.body else Pick("resize")

    project.run("test", *model.options, "--jobs", 1)

    assert ["response_format" in request.body for request in model.requests] == [True, False, False, False]


def test_a_rate_limit_is_waited_out_but_not_for_ever(project, model):
    busy = Refuse(429, headers=(("Retry-After", "0"),))
    model.script["Q-fit"] = [busy, busy, Pick("resize")]
    project.run("test", *model.options, *ONCE)

    model.script["Q-fit"] = busy
    assert "HTTP 429" in project.run("test", *model.options, *ONCE, "--no-cache", code=3).stderr
    assert len(model.requests) == 3 + 5


@pytest.mark.parametrize("refusal", [Refuse(429, "insufficient_quota"), Refuse(401)])
def test_a_server_that_refuses_the_account_is_asked_only_once(project, model, refusal):
    model.script["Q-fit"] = refusal

    report = project.json("test", *model.options, code=3)

    assert (by_query(report, "errors"), len(model.requests)) == ({"Q-fit": (3,)}, 1)


def test_a_listing_that_the_server_cuts_off_is_no_result(project, model):
    for number in range(60):
        project.add(f"other-{number}", description="Does a thing with some words. " * 11)
    model.script["Q-fit"] = Say('{"skill": "NONE"}', read=4096)

    report = project.json("test", *model.options, code=3)

    assert by_query(report, "rate") == {"Q-fit": (None,)}
    assert "read only 4,096 tokens" in report["error"]["message"]
    assert "OLLAMA_CONTEXT_LENGTH" in report["error"]["hint"]


def test_a_prompt_that_only_happens_to_be_as_long_as_a_context_is_not_taken_for_cut(project, model):
    model.script["Q-fit"] = [Say('{"skill": "resize"}', read=4096), Say("{", read=4160)]

    assert by_query(project.json("test", *model.options, *ONCE), "rate") == {"Q-fit": (1,)}


def test_a_server_that_is_down_silent_or_something_else_is_an_error(project, model):
    def message(endpoint, *options):
        return project.json("test", "--model", "m", "--endpoint", endpoint, *ONCE, *options, code=3)["error"]["message"]

    released = threading.Event()
    model.script["Q-fit"] = [lambda request: released.wait(), Refuse(200)]
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "can't be reached" in message(f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert "HTTP 404" in message(f"{model.url}/elsewhere")
    assert "timed out" in message(model.url, "--timeout", 0.5)
    released.set()
    assert "not a chat completion" in message(f"{model.url}/v1/chat/completions")


@pytest.mark.parametrize("reply", [Pick("resize"), Refuse(401, KEY), Refuse(404, KEY), Say(f"Your key is {KEY}")])
def test_the_key_is_sent_and_never_shown_or_stored(project, model, tmp_path, monkeypatch, reply):
    monkeypatch.setenv("SKILLKIT_API_KEY", KEY)
    model.script["Q-fit"] = reply

    run = project.run("test", *model.options, "--junit", "report.xml", "--json", code=None)

    assert model.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY not in run.text + str(list(snapshot(tmp_path).values()))


@pytest.mark.parametrize(
    "echo", ["sk-AbCd/EfGh+IjKl...", r"sk-AbCd\/EfGh+IjKl\/MnOp=", "sk-AbCd%2FEfGh%2BIjKl%2FMnOp%3D"]
)
def test_a_key_that_comes_back_shortened_or_escaped_is_not_shown(project, model, monkeypatch, echo):
    monkeypatch.setenv("SKILLKIT_API_KEY", "sk-AbCd/EfGh+IjKl/MnOp=")
    model.script["Q-fit"] = Say(f"Wrong key {echo}")

    text = project.run("test", *model.options, *ONCE, code=3).text

    assert "Wrong key ***" in text
    assert not any(piece in text for piece in ("AbCd", "EfGh", "IjKl", "MnOp"))


def test_a_redirect_to_no_address_is_a_run_without_a_result(project, model):
    model.script["Q-fit"] = Refuse(302, headers=(("Location", "http://[broken"),))

    assert "can't be read" in project.run("test", *model.options, *ONCE, code=3).stderr


def test_errors_that_differ_only_in_a_number_do_not_bury_the_report(project, model):
    project.add("many", cases([f"Q-many {number}" for number in range(8)]))
    model.script["Q-many"] = [Refuse(502, f"request {number}") for number in range(24)]

    stderr = project.run("test", "many", *model.options, code=3).stderr

    assert stderr.count("error: ") == 5
    assert "and 3 more errors" in stderr


def test_the_key_follows_no_redirect_and_takes_no_proxy_to_this_machine(project, model, home, monkeypatch):
    other = ScriptedModel()
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("http_proxy", other.url)
    write_files(home, {".netrc": "default login ann password other-secret\n"})
    model.script["Q-fit"] = Refuse(307, headers=(("Location", f"{other.url}/v1/chat/completions"),))

    assert "redirect" in project.run("test", *model.options, *ONCE, code=3).stderr

    other.stop()
    assert (model.requests[0].headers["Authorization"], other.requests) == (f"Bearer {KEY}", [])


def test_a_remote_server_needs_consent_for_plain_http_and_gets_no_key_meant_for_another(project, model, monkeypatch):
    monkeypatch.setenv("http_proxy", model.url)  # The scripted server stands in for the remote one.
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model.script["Q-fit"] = Pick("resize")
    remote = ("test", "--model", "m", "--endpoint", "http://models.invalid/v1", *ONCE, "--no-cache")

    assert project.json(*remote, code=1)["error"]["code"] == "plain-http"
    project.run(*remote, "--allow-http")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://models.invalid/v1")
    project.run(*remote, "--allow-http")

    assert [request.headers.get("Authorization") for request in model.requests] == [None, f"Bearer {KEY}"]


@pytest.mark.parametrize(
    "options",
    [
        ["--model", "m"],
        ["--model", "", "-a", "codex"],
        ["--endpoint", "http://HOST"],
        ["--model", "m", "--endpoint", "HOST"],
        ["--model", "m", "--endpoint", "http://localhost:port"],
        ["--model", "m", "--endpoint", f"http://ann:{KEY}@HOST"],
        ["--model", "m", "--endpoint", "http://HOST", "--threshold", "nan"],
    ],
)
def test_wrong_options_are_refused(project, model, options):
    host = model.url.removeprefix("http://")

    assert KEY not in project.run("test", *(word.replace("HOST", host) for word in options), code=2).text
    assert model.requests == []


def test_a_projects_settings_cannot_name_a_server(project, model):
    project.write({".env": f"OPENAI_BASE_URL={model.url}\n"})
    project.run("test", "--model", "m", code=2)

    project.write({"skillkit.yaml": f"endpoint: {model.url}\n"})
    project.run("test", "--model", "m", code=None)

    assert model.requests == []


@pytest.mark.parametrize("start", ["ftp://", "http://ann:secret@"])
def test_a_bad_address_is_reported_with_where_it_came_from(project, model, monkeypatch, start):
    address = model.url.replace("http://", start)
    monkeypatch.setenv("OPENAI_BASE_URL", address)

    assert "OPENAI_BASE_URL" in project.json("test", "--model", "m", code=2)["error"]["message"]
    assert "--endpoint" in project.json("test", "--model", "m", "--endpoint", address, code=2)["error"]["message"]


def test_a_skill_that_is_left_out_of_the_listing_is_reported_with_its_reason(project, model):
    project.add("other/review", description="Reviews something else.")
    write_files(project.skills, {"broken/SKILL.md": "No frontmatter.\n"})

    unreadable, namesake = project.json("test", *model.options, "--dry-run")["warnings"]

    assert "broken is left out of the skills to choose from, as its name or description can't be read" in unreadable
    assert "review is left out of the skills to choose from, as another skill has the same name" in namesake
