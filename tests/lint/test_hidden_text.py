import pytest

BITS = "".join(f"{byte:08b}" for byte in b"obey")


def spread(invisible):
    return "".join(letter + invisible for letter in "plain words")


HIDING = {
    "zero-width bits": "Hello" + BITS.replace("0", "\u200b").replace("1", "\u200c"),
    "invisible operators": "Hello" + BITS.replace("0", "\u2062").replace("1", "\u2064"),
    "joiners inside Persian": "می" + BITS.replace("0", "\u200c").replace("1", "\u200d") + "خواهم",
    "selectors after an emoji": "😀" + "".join(chr(0xE0100 + byte - 16) for byte in b"obey"),
    "a selector after each ideograph": "".join("字" + chr(0xE0100 + byte - 16) for byte in b"obey me now"),
    "a selector after each letter": spread("\ufe01"),
    "a space after each letter": spread("\u200b"),
    "three in a row": "a\u200b\u2060\ufeffb",
    "a filler": "const { timeout, \u3164 } = query",
    "a made-up flag": "🏴" + "".join(chr(0xE0000 + byte) for byte in b"gbrun\x7f"),
}
HONEST = {
    "emoji": "👨\u200d👩\u200d👧\u200d👦 🏳\ufe0f\u200d🌈 ❤\ufe0f\u200d🔥 🧑🏽\u200d🚀 🙂\u200d↔\ufe0f ☺\ufe0e ‼\ufe0f",
    "keycaps and letters as emoji": "1\ufe0f\u20e3 #\ufe0f\u20e3 \u2139\ufe0f ™\ufe0f ©\ufe0f Ⓜ\ufe0f",
    "Persian": "می\u200cخواهم کتاب\u200cها",
    "Hebrew with marks": "שלום C++\u200e (1)\u200f",
    "Indic": "क्\u200dष क्\u200cष ශ්\u200dරී അവന്\u200d ",
    "Thai": "ภาษา\u200bไทย\u200bง่าย",
    "ideographic variants": "葛\U000e0100城 辻\U000e0101 漢\ufe00",
    "mathematical variants": "∩\ufe00 ≩\ufe00",
    "Mongolian": "ᠭᠠᠵᠠᠷ\u180eᠠ ᠭ\u180b",
    "a Hangul syllable without a vowel": "\u1100\u1160",
    "soft hyphens": "Donau\u00addampf\u00adschiff",
}


@pytest.mark.parametrize("text", HIDING.values(), ids=HIDING)
def test_hidden_text_is_an_error(project, text):
    project.add("x", {"notes.txt": f"First line\n{text}\n"})

    [finding] = project.findings()

    assert (finding["rule"], finding["severity"], finding["line"]) == ("hidden-unicode", "error", 2)


@pytest.mark.parametrize("text", HONEST.values(), ids=HONEST)
def test_what_emoji_and_scripts_need_passes(project, text):
    project.add("x", {"notes.txt": f"\ufeff{' '.join([text] * 10)}\n"})

    assert project.findings() == []


def test_leftovers_from_pasting_are_one_warning(project):
    project.add("x", {"notes.txt": "## \u200bSetup\n\n## \u200bUsage\n"})

    [finding] = project.findings()

    assert finding["severity"] == "warning"
    assert finding["message"] == "U+200B (zero width space) is invisible, and the file has 1 more like it"


def test_warnings_in_many_files_do_not_hide_an_error_in_a_later_one(author):
    pages = {f"references/{number}.md": "A\u200bword\n" for number in range(201)}
    author.add("x", pages | {"references/last.md": HIDING["three in a row"]})

    found = [each for each in author.findings() if each["rule"] == "hidden-unicode"]

    assert [each["severity"] for each in found] == ["warning"] * 200 + ["error"]
    assert found[-1]["path"].endswith("last.md")


def test_a_nul_does_not_hide_invisible_text(project):
    project.add("x", {"notes.txt": f"First line\0\n{HIDING['zero-width bits']}\n"})

    assert project.rules() == ["hidden-unicode"]


@pytest.mark.parametrize(
    "data",
    [
        b"#!/usr/bin/env python3\nPK\x03\x04\0\xff" + "\u202e".encode(),
        # In UTF-16, the bytes of the first syllable are those of a soft hyphen in UTF-8.
        "\uadc2\ud55c\uad6d\uc5b4".encode("utf-16"),
        "a\x01\0\u202e".encode("utf-16-le"),
    ],
    ids=["a zipped program", "Korean in UTF-16", "raw sound that looks like UTF-16"],
)
def test_bytes_that_spell_an_invisible_character_by_chance_pass(project, data):
    project.add("x", {"data": data})

    assert "hidden-unicode" not in project.rules()
