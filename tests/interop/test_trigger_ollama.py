"""`skillkit test --model` with a real Ollama. Its model is too small to choose well, so this proves the protocol."""

import socket
import subprocess
import time

import pytest

from tests.support import peers
from tests.support.triggers import by_query, cases

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_PATIENCE_SECONDS = 60
_TEMPLATE = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"


def download(folder):
    hf = peers.python_environment("huggingface-hub", "huggingface_hub").with_name("hf")
    files = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
    peers.set_up(hf, "download", MODEL, *files, "--local-dir", folder)


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    """Ollama on loopback, with the model as `small`."""
    try:
        program = peers.installed("ollama-0.24.0-cpu", lambda to: peers.conda_environment(to, "ollama=0.24.0=cpu*"))
        weights = peers.installed(MODEL, download)
    except peers.UnavailableError as error:
        pytest.skip(f"Ollama can't be run: {error}")
    folder, ollama = tmp_path_factory.mktemp("ollama"), program / "bin/ollama"
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    environment = peers.bare_environment(folder / "home") | {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    modelfile = f'FROM {weights}\nTEMPLATE """{_TEMPLATE}"""\nPARAMETER num_thread 1\nPARAMETER num_predict 64\n'
    (folder / "Modelfile").write_text(modelfile)
    options = {"env": environment, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([ollama, "serve"], **options) as server:
        try:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while subprocess.run([ollama, "list"], **options).returncode:
                assert time.monotonic() < deadline, "Ollama didn't start"
                time.sleep(0.2)
            subprocess.run([ollama, "create", "small"], check=True, **options)
            yield f"http://{host}/v1"
        finally:
            server.terminate()


def test_every_run_of_a_model_without_tool_calling_gives_a_choice(project, endpoint):
    project.add("ui/resize", cases(["Make this screen fit a tablet"], ["What is 2+2?"]))
    project.add("review", description="Reviews a change. Use when asked to look over a pull request.")
    options = ("test", "--model", "small", "--endpoint", endpoint, "--timeout", 600)

    report = project.json(*options, code=None)

    assert list(by_query(report, "runs", "errors").values()) == [(3, 0), (3, 0)]
    assert report["choosers"] == [{"name": "small", "kind": "model"}]
    again = project.json(*options, code=int(not all(passed for (passed,) in by_query(report, "passed").values())))
    assert (again["cached"], by_query(again, "rate")) == (6, by_query(report, "rate"))


def test_a_model_that_the_server_lacks_is_an_error(project, endpoint):
    project.add("resize", cases(should_not=["What is 2+2?"]))

    assert "not found" in project.run("test", "--model", "absent", "--endpoint", endpoint, code=3).stderr
