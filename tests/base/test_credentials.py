"""Telling the secrets in a URL from its ordinary user names and parameters."""

import random
import string

import pytest

from skillkit.base.credentials import is_plain_name, is_token, strip_credentials


@pytest.mark.parametrize(
    "name", ["alice", "gloria-lee", "glen-smith@acme.com", "christopherjohnson85", "ann.lee2@acme.com"]
)
def test_a_persons_name_is_no_token(name):
    assert is_plain_name(name)
    assert not is_token(name)


@pytest.mark.parametrize(
    ("prefix", "letters", "length"),
    [
        ("glpat-", string.ascii_letters + string.digits + "_-", 20),
        ("ghp_", string.ascii_letters + string.digits, 36),
        ("", "0123456789abcdef", 40),
    ],
)
def test_a_random_token_is_no_name(prefix, letters, length):
    generator = random.Random(0)
    for _ in range(1000):
        token = prefix + "".join(generator.choices(letters, k=length))
        assert is_token(token)
        assert not is_plain_name(token)


@pytest.mark.parametrize("name", ["glen-smith_acme", "global-ci-2", "global-k8s", "glen-smith+ci@acme.com"])
def test_a_name_that_starts_like_a_gitlab_token_is_no_token(name):
    assert not is_token(name)


def test_a_known_prefix_makes_a_token_even_if_the_rest_is_like_words():
    assert is_token("glpat-oDrvXmpy-ypGyeUgyhvx")


def test_only_the_parameters_that_may_be_secrets_leave_a_stored_url():
    page = "https://example.com/view?spaceKey=ENG&author=ann&keywords=a"

    assert strip_credentials(f"{page}&key=1&apiKey=2&authorization=3&author_token=4&sig=5&project_key=6") == page
