"""An error in YAML comes with a hint that fits its cause."""

import pytest

from skillkit.base import yamltree


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("name: a\ndescription: the user\x92s file\n", "delete that character"),
        ("name: a\ndescription: \x1b[1mbold\n", "delete that character"),
        ("name: a\nlicense:\xa0MIT\nother: b\n", "type a plain space"),
        ("name: a\ndescription: use: this\n", "quote values"),
    ],
)
def test_the_hint_fits_the_mistake(text, hint):
    with pytest.raises(yamltree.YamlError) as caught:
        yamltree.parse(text)

    assert hint in yamltree.explain(caught.value, text)[2]
