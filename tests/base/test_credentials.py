"""Telling a token from a person's name, when either may be the user name in a URL."""

import random
import string

import pytest

from skillkit.base.credentials import is_plain_name, is_token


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
