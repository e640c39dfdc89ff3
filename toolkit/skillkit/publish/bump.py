"""The version that comes after another."""

import enum
import re

FIRST_VERSION = "1.0"

# Dates such as 2025.01.15 don't match: their next version is not for skillkit to guess.
_NUMBER = r"(?:0|[1-9]\d{0,2})"
_PLAIN = re.compile(rf"(v?)({_NUMBER}(?:\.(?:0|[1-9]\d*)){{0,2}})(-[\w.-]+)?(\+[\w.-]+)?")


class Bump(enum.StrEnum):
    MAJOR = "major"
    MINOR = "minor"
    PATCH = "patch"


def next_version(version: str | None, bump: Bump) -> str | None:
    """It is written like `version`, so after 1.4 the next major is 2.0. None if `version` has no plain successor."""
    if version is None:
        return FIRST_VERSION
    match = _PLAIN.fullmatch(version)
    if match is None:
        return None
    prefix, is_prerelease, position = match[1], bool(match[3]), list(Bump).index(bump)
    numbers = [int(number) for number in match[2].split(".")]
    numbers += [0] * (position + 1 - len(numbers))
    # 2.0.0-rc.1 is on its way to 2.0.0, which is already a step of any size.
    if not is_prerelease or any(numbers[position + 1 :]):
        numbers[position] += 1
        numbers[position + 1 :] = [0] * len(numbers[position + 1 :])
    return prefix + ".".join(map(str, numbers))
