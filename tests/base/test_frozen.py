import pickle
from dataclasses import field, replace
from functools import cached_property

import pytest

from skillkit.base.frozen import frozen


@frozen
class Login:
    user: str
    token: str = field(default="", compare=False, repr=False)


@frozen
class Guest:
    user: str

    @cached_property
    def letters(self):
        return list(self.user)


def test_instances_are_equal_if_their_class_and_compared_fields_are():
    assert len({Login("ann", "a"), Login("ann", "b"), Login("bob")}) == 2
    assert Login("ann") != Guest("ann")
    assert Login("ann") != "ann"


def test_defaults_apply_to_the_first_instance_and_to_later_ones():
    @frozen
    class Basket:
        owner: str
        items: list = field(default_factory=list)
        size: int = 3

    first, second = Basket("ann"), Basket("bob", size=5)

    assert (first.owner, first.items, first.size) == ("ann", [], 3)
    assert (second.owner, second.items, second.size) == ("bob", [], 5)
    assert first.items is not second.items
    with pytest.raises(TypeError, match="owner"):
        Basket()


def test_a_hidden_field_is_not_shown():
    assert repr(Login("ann", "secret")) == "Login(user='ann')"


def test_an_instance_can_be_copied_with_changes_and_sent_by_a_worker():
    sent = pickle.loads(pickle.dumps(replace(Login("ann", "secret"), user="bob")))

    assert (sent.user, sent.token) == ("bob", "secret")


def test_a_property_can_be_cached():
    guest = Guest("ann")

    assert guest.letters is guest.letters
