"""A model on an OpenAI-compatible server.

The address and the key come from the command line and the environment, and never from a project.
"""

import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

import requests
import urllib3

from skillkit.base import limits
from skillkit.base.about import __version__
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import ErrorCode, UsageError
from skillkit.evaluate.runs import (
    FatalRunError,
    PromptCutError,
    RateLimitError,
    RunError,
    quote_safely,
    raise_if_out_of_quota,
)
from skillkit.sources.admission import is_loopback, require_encryption
from skillkit.sources.http import describe_root_cause, find_ca_bundle, parse_retry_after

KEY_VARIABLE = "SKILLKIT_API_KEY"

_PATH = "/chat/completions"
_OPENAI = "https://api.openai.com"
_BUSY = (429, 503, 529)
_LARGEST_ANSWER = 4 * limits.MIB
_READ_BYTES = 64 * limits.KIB
_THINKING = re.compile(r"(?s)^.*</(think|thinking|thought)>|<(think|thinking|thought)>.*")
_SMALLEST_CONTEXT_TOKENS = 256
_MOST_CHARS_PER_TOKEN = 5.5
_PADDING = " and so on," * 20


class _BadRequestError(RunError):
    """The server rejected a request, perhaps only because it doesn't support an optional part of it."""


class Model:
    """A model that answers in JSON. `option` is the command-line option that named it."""

    def __init__(self, name: str, address: str | None, *, option: str, allow_http: bool) -> None:
        if not name.strip():  # This usually comes from a shell variable that isn't set.
            raise UsageError(
                f"{option} was given as an empty string", "give the name that the server has for the model"
            )
        given_by = "--endpoint" if address else "OPENAI_BASE_URL"
        address = address or os.environ.get("OPENAI_BASE_URL")
        if not address:
            hint = (
                "add --endpoint URL, such as http://localhost:11434/v1 for Ollama; to choose an agent's model, "
                "use that agent's own settings"
            )
            raise UsageError(f"{option} needs the address of the model's server", hint)
        self.name = name
        self.endpoint = Endpoint(_parse_address(address, given_by), allow_http=allow_http)
        self.title = f"{name} at {self.endpoint.shown}"
        self._takes_schema = True

    def ask(self, instructions: str, question: str, properties: Mapping[str, object], timeout: float) -> str:
        """Return the model's answer, without its thinking.

        `properties` describe the JSON object that is wanted. Not every server enforces that, so check the answer.
        """
        answer, tokens = self._complete(instructions, question, properties, timeout)
        if _may_be_cut(len(instructions) + len(question), tokens):
            # To be sure, send a longer prompt. If the server reports no more tokens for it, the first prompt was cut.
            longer = self._make_request(instructions, question + _PADDING) | {"max_tokens": 1}
            if self.endpoint.complete(longer, timeout)[1] <= tokens:
                message = f"{self.title} read only {tokens:,} tokens of the prompt, as its context is too small"
                raise PromptCutError(message, "give the model a larger context; for Ollama, set OLLAMA_CONTEXT_LENGTH")
        # An answer that starts as JSON has no thinking before it, although it may quote such tags.
        return (answer if answer.lstrip().startswith("{") else _THINKING.sub("", answer)).strip()

    def _complete(
        self, instructions: str, question: str, properties: Mapping[str, object], timeout: float
    ) -> tuple[str, int]:
        request = self._make_request(instructions, question)
        if self._takes_schema:
            # A schema keeps a small model to the form of the answer, but not every server takes one.
            schema = {
                "type": "object",
                "properties": properties,
                "required": [*properties],
                "additionalProperties": False,
            }
            form = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
            with suppress(_BadRequestError):
                return self.endpoint.complete(request | {"response_format": form}, timeout)
        completion = self.endpoint.complete(request, timeout)
        self._takes_schema = False
        return completion

    def _make_request(self, instructions: str, question: str) -> dict[str, object]:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": question}]
        return {"model": self.name, "messages": messages}


def _may_be_cut(chars: int, tokens: int) -> bool:
    """Return whether a server may have cut the prompt, judging by how many tokens it read.

    Ollama cuts a long prompt without saying so.

    The signs are too few tokens for the text, or about as many as a context holds, which is usually a power of two.
    """
    if tokens < _SMALLEST_CONTEXT_TOKENS:
        return False
    return chars > tokens * _MOST_CHARS_PER_TOKEN or (tokens - 8).bit_length() != (tokens + 8).bit_length()


class Endpoint:
    """The server's API for chat completions."""

    def __init__(self, url: SplitResult, *, allow_http: bool) -> None:
        require_encryption(url.geturl(), allow_http=allow_http)
        base = url.path.rstrip("/").removesuffix(_PATH) or "/v1"
        self.shown = strip_credentials(url._replace(path=base).geturl())
        self._url = url._replace(path=base + _PATH).geturl()
        self._is_local = is_loopback(url.hostname or "")
        self._key = _find_key(url)

    def quote(self, text: str) -> str:
        """Return what the server said as one short line, without the key."""
        return quote_safely(text, self._key)

    def complete(self, request: Mapping[str, object], timeout: float) -> tuple[str, int]:
        """Return the model's answer, and the number of tokens in the prompt, which is 0 if the server doesn't say."""
        try:
            response, body = self._post(request, timeout)
        except (requests.Timeout, urllib3.exceptions.TimeoutError, TimeoutError):
            raise RunError(f"{self.shown} timed out", "raise --timeout, or lower --jobs") from None
        except (OSError, urllib3.exceptions.HTTPError) as error:
            message = f"{self.shown} can't be reached: {self.quote(describe_root_cause(error))}"
            hint = "check that the address is right and that the server is running"
            raise RunError(message, hint, code=ErrorCode.UNREACHABLE) from None
        except ValueError as error:  # requests parses the target of a redirect, even one that it doesn't follow.
            message = f"{self.shown} sent an answer that can't be read: {self.quote(str(error))}"
            raise RunError(message, "check the address") from None
        self._raise_for_status(response, body)
        with suppress(ValueError, RecursionError):
            match json.loads(body):
                case {"choices": [{"message": {"content": content}}, *_], "usage": {"prompt_tokens": int(tokens)}}:
                    return _extract_text(content), tokens
                case {"choices": [{"message": {"content": content}}, *_]}:
                    return _extract_text(content), 0
        raise RunError(
            f"{self.shown} sent an answer that is not a chat completion: {self.quote(body)}", "check the address"
        )

    def _post(self, request: Mapping[str, object], timeout: float) -> tuple[requests.Response, str]:
        deadline, body = time.monotonic() + timeout, b""
        with requests.Session() as session:
            # Use no proxy for a server on this machine, since the proxy would get the key unencrypted.
            session.trust_env = not self._is_local
            response = session.post(
                self._url,
                json=dict(request),
                headers={"User-Agent": f"skillkit/{__version__}"},
                auth=self._sign,
                timeout=timeout,
                allow_redirects=False,
                stream=True,
                verify=find_ca_bundle(),
            )
            with response:
                while len(body) < _LARGEST_ANSWER and (part := response.raw.read1(_READ_BYTES, decode_content=True)):
                    body += part
                    if time.monotonic() > deadline:
                        raise TimeoutError
        return response, body.decode(errors="replace")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Add the API key to a request, if there is a key.

        Pass this as `auth` even when there is none, or the requests library would send a password from netrc.
        """
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _raise_for_status(self, response: requests.Response, body: str) -> None:
        status = response.status_code
        message = f"{self.shown} answered HTTP {status}"
        if status in (401, 403):  # The body is left out, since it may have a part of the key.
            raise FatalRunError(
                f"{message}, refusing access", f"set {KEY_VARIABLE} to the server's API key", code=ErrorCode.DENIED
            )
        if 300 <= status < 400:
            target = self.quote(strip_credentials(response.headers.get("Location", "")))
            hint = "if you trust that server, give its address with --endpoint"
            raise RunError(f"{message}, a redirect to {target}, which isn't followed", hint)
        message += f": {self.quote(body)}"
        if status != 200:
            raise_if_out_of_quota(body, message)
        if status in _BUSY:
            raise RateLimitError(message, parse_retry_after(response.headers.get("Retry-After", "")))
        if status != 200:
            kind = _BadRequestError if status in (400, 422, 500, 501) else RunError
            if status >= 500:
                raise kind(message, "try again later, or see the server's log; finished runs are cached")
            raise kind(message, "check the model's name and the address, which usually ends in /v1")


def _extract_text(content: object) -> str:
    """Return a message's text. A reasoning model may send null, or a list of parts of which some are its thoughts."""
    match content:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case list(parts):
            return "".join(map(_extract_text, parts))
    return ""


def _parse_address(address: str, given_by: str) -> SplitResult:
    with suppress(ValueError):
        url = urlsplit(address.strip())
        if "@" in url.netloc:
            raise UsageError(f"the address in {given_by} contains a login", f"put the key in {KEY_VARIABLE} instead")
        # Parsers differ on which host an address with a backslash names.
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and "\\" not in url.netloc:
            return url
    raise UsageError(f"{given_by} is not a valid http or https address", "write it like http://localhost:11434/v1")


def _find_key(url: SplitResult) -> str:
    """Return the API key to send to a server, or `""` if there is none.

    OPENAI_API_KEY is often set for other tools, so it is sent only to OpenAI, to OPENAI_BASE_URL and to this machine.
    """
    its_servers = (_OPENAI, os.environ.get("OPENAI_BASE_URL", ""))
    is_its_server = any(f"{server}/".startswith(f"{url.scheme}://{url.netloc}/") for server in its_servers)
    names = [KEY_VARIABLE, "OPENAI_API_KEY"] if is_its_server or is_loopback(url.hostname or "") else [KEY_VARIABLE]
    for name in names:
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise UsageError(f"{name} has a character that can't be part of an API key", "set it to the key alone")
            return key
    return ""
