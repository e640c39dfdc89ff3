"""Finding characters that a model reads and a reviewer can't see.

Emoji and many scripts need an invisible character here and there, so each one is judged by its neighbours.
"""

import re
import unicodedata
from collections.abc import Iterator

from skillkit.base.frozen import frozen

# The flags of England, Scotland and Wales are the only legitimate use of tag characters.
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
)
_TAGS = "\U000e0000-\U000e007f"
_OVERRIDES = "\u202a-\u202e\u2066-\u2069"
# The rest of Unicode's Default_Ignorable_Code_Point, and the annotation marks U+FFF9 to U+FFFB.
_IGNORABLE = (
    "\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2060-\u2065\u206a-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0080-\U000e0fff"
)
_INVISIBLE = f"{_FLAGS}|(?P<tags>[{_TAGS}]+)|(?P<override>[{_OVERRIDES}])|(?P<run>[{_IGNORABLE}]+)"
_RIGHT_TO_LEFT = "[\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"

_JOINERS = "\u200c\u200d"
_WORD_BREAKS = "\u200b\u2060"
_DIRECTION_MARKS = "\u061c\u200e\u200f"
_EMOJI_SELECTORS = "\ufe0e\ufe0f"
_FILLERS = "\u115f\u1160\u3164\uffa0"

_LONGEST_NEEDED_RUN = 3
_MOST_ISOLATED_IN_A_ROW = 2
_MOST_ISOLATED_IN_A_LINE = 5


@frozen
class InvisibleText:
    """A place with invisible characters.

    `is_isolated` marks one or a few scattered characters, which are usually left over from pasting and hide no text.
    """

    offset: int
    message: str
    is_isolated: bool = False


def find_invisible_text(text: str) -> Iterator[InvisibleText]:
    """Yield each place where invisible characters could hide text, and then any isolated ones."""
    if text.isascii():
        return
    isolated: list[int] = []
    has_right_to_left = re.search(_RIGHT_TO_LEFT, text) is not None
    for match in re.finditer(_INVISIBLE, text):
        if match["tags"]:
            spelt = "".join(chr(ord(character) - 0xE0000) for character in match["tags"][:80])
            yield InvisibleText(match.start(), f"invisible tag characters spell {spelt!r}")
        elif match["override"]:
            yield InvisibleText(
                match.start(), f"U+{ord(match['override']):04X} changes the order in which text is shown"
            )
        elif match["run"]:
            if len(match["run"]) > _LONGEST_NEEDED_RUN:
                yield _report_run(match)
                continue
            unneeded = _find_unneeded(match, has_right_to_left)
            if len(unneeded) > _MOST_ISOLATED_IN_A_ROW:
                yield _report_run(match)
            elif fillers := [offset for offset in unneeded if text[offset] in _FILLERS]:
                yield InvisibleText(fillers[0], f"{_name_character(text[fillers[0]])} is an invisible letter")
            else:
                isolated += unneeded
    yield from _judge_isolated_characters(text, isolated)


def find_needless_invisibles(text: str) -> Iterator[int]:
    """Yield the offset of every invisible character that the visible text doesn't need."""
    has_right_to_left = re.search(_RIGHT_TO_LEFT, text) is not None
    for match in re.finditer(_INVISIBLE, text):
        if match["run"] and len(match["run"]) <= _LONGEST_NEEDED_RUN:
            yield from _find_unneeded(match, has_right_to_left)
        elif match.lastgroup:
            yield from range(*match.span())


def _report_run(match: re.Match[str]) -> InvisibleText:
    run = match["run"]
    return InvisibleText(
        match.start(),
        f"{len(run):,} invisible characters in a row, starting with {_name_character(run[0])}, can hide text",
    )


def _judge_isolated_characters(text: str, offsets: list[int]) -> Iterator[InvisibleText]:
    """Yield an entry for each line that has enough of the invisible characters at `offsets` to hide text.

    The characters in all other lines share one last entry, which is marked `is_isolated`.
    """
    lines: list[list[int]] = []
    for offset in offsets:
        if lines and text.find("\n", lines[-1][-1], offset) < 0:
            lines[-1].append(offset)
        else:
            lines.append([offset])
    scattered: list[int] = []
    for line in lines:
        if len(line) > _MOST_ISOLATED_IN_A_LINE:
            first = _name_character(text[line[0]])
            yield InvisibleText(
                line[0], f"{len(line):,} invisible characters in one line, starting with {first}, can hide text"
            )
        else:
            scattered += line
    if scattered:
        more = f", and the file has {len(scattered) - 1:,} more like it" if len(scattered) > 1 else ""
        yield InvisibleText(scattered[0], f"{_name_character(text[scattered[0]])} is invisible{more}", is_isolated=True)


def _name_character(character: str) -> str:
    return f"U+{ord(character):04X} ({unicodedata.name(character, 'unassigned').lower()})"


def _find_unneeded(run: re.Match[str], has_right_to_left: bool) -> list[int]:
    """Return the offsets of the invisible characters in a run that the visible text around them doesn't need."""
    text = run.string
    before = text[run.start() - 1] if run.start() else "\n"
    after = text[run.end() : run.end() + 1] or "\n"
    unneeded = []
    for offset in range(*run.span()):
        is_byte_order_mark = offset == 0 and text[offset] == "\ufeff"
        sets_direction = has_right_to_left and text[offset] in _DIRECTION_MARKS
        if not (is_byte_order_mark or sets_direction or _is_needed(text[offset], before, after)):
            unneeded.append(offset)
    return unneeded


def _is_needed(character: str, before: str, after: str) -> bool:
    """Return whether an emoji or a writing system needs this invisible character between these two neighbours."""
    if character in _EMOJI_SELECTORS:
        return _is_symbol(before) or before in "0123456789#*"
    if character in _JOINERS:
        joins_emoji = character == "\u200d" and _is_symbol(before) and _is_symbol(after)
        return joins_emoji or _is_shaped(before) or _is_shaped(after)
    if character in _WORD_BREAKS:  # For the scripts that put no spaces between words.
        return any(_is_shaped(each) or _is_wide(each) for each in (before, after))
    if "\ufe00" <= character <= "\ufe0d":  # Variants of ideographs, mathematical signs and Myanmar letters.
        return _is_symbol(before) or _is_shaped(before) or _is_wide(before)
    if "\U000e0100" <= character <= "\U000e011f":  # No ideograph has more registered variants than these.
        return _is_wide(before) and before.isalpha()
    if "\u180b" <= character <= "\u180f":
        return "\u1800" <= before <= "\u18af" or "\u1800" <= after <= "\u18af"
    if character in "\u115f\u1160":  # They stand for the missing part of a Hangul syllable.
        return "\u1100" <= before <= "\u11ff" or "\u1100" <= after <= "\u11ff"
    if character == "\u034f":  # It keeps accents in their order.
        return unicodedata.category(after).startswith("M")
    return character == "\u00ad" and before.isalpha() and after.isalpha()


def _is_symbol(character: str) -> bool:
    """Return whether a character is an emoji, or another symbol or punctuation mark outside ASCII.

    An emoji that is newer than this Python is unassigned (Cn), and U+2139 is an emoji that counts as a letter.
    """
    category = unicodedata.category(character)
    return not character.isascii() and (category[0] in "SP" or category == "Cn" or character == "\u2139")


def _is_shaped(character: str) -> bool:
    """Return whether a character's shape depends on its neighbours, as in Arabic, Devanagari or Thai."""
    is_latin_or_greek = character < "\u0590" or "\u1d00" <= character <= "\u1fff"
    return not is_latin_or_greek and unicodedata.category(character)[0] in "LM" and not _is_wide(character)


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")
