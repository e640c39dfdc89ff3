"""Keeping the credentials in a URL out of files and messages."""

import re

SIGN_IN_HINT = "add the host to your netrc file, or set SKILLKIT_TOKEN and SKILLKIT_TOKEN_HOST (HOST or HOST:PORT)"

_USERINFO = r"(?i)\b((?:https?|ftps?)://)[^/\s]*@"
_PASSWORD = r"(?i)\b([a-z][a-z+]{1,15}://[^/\s:@]*):[^/\s]*@"
# These choose a page, as `spaceKey` does in Confluence, although they contain "auth" or "key".
_HARMLESS_PARAMETER = r"(authors?|author_?(id|name)|keywords?|(space|issue)_?key)$"
_SECRET_PARAMETER = (
    rf"(?i)^(?!{_HARMLESS_PARAMETER}).*(token|secret|passw|credential|auth|signature|key)"
    r"|^(sig|jwt|code|x-amz-.*|x-goog-.*)$"
)
_SURELY_SECRET_PARAMETER = r"(?i)(token|secret|password|passwd|credential|signature|(api|access)[-_]?key|^sig|^jwt)$"
_RANDOM_VALUE = r"(?=[A-Za-z_-]{0,15}\d)[\w-]{16}|[A-Za-z]{24}"
_PLACEHOLDER = r"[$<{]|$"
_MASK = "********"
_URL = r"\b[A-Za-z+]{2,16}://[^\s'\"]+"
_TOKEN_PREFIX = r"gh[a-z]_|github_pat_|gl(pat|oas|dt|cbt|ptt|rt|ft|soat|imt|ffct|wt)-|BBDC-|AT[AC]TT|ATBB"
# Words and then a number, as in `ChristopherJohnson85`. Random text is hardly ever like that.
_NAME_AND_NUMBER = r"[A-Za-z][a-z]{1,18}([A-Z][a-z]{2,18}){0,2}\d{1,6}"
_PLAIN_NAME = r"[A-Za-z]{1,19}\d{0,6}([._@-][A-Za-z]{1,19}\d{0,6}){0,5}"


def strip_credentials(url: str) -> str:
    """Return `url` without its password, and without the query parameters whose names suggest a secret.

    An HTTP or FTP user name is removed too, since it may be a token. An SSH user name is no secret, and stays.
    """
    if "://" not in url:
        return url
    url, hash_sign, fragment = re.sub(_PASSWORD, r"\1@", re.sub(_USERINFO, r"\1", url)).partition("#")
    address, _, query = url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not re.search(_SECRET_PARAMETER, pair.partition("=")[0]))
    return address + ("?" + kept if kept else "") + hash_sign + fragment


def redact(message: str) -> str:
    """Return `message` with the credentials taken out of every URL in it."""
    if "://" not in message:
        return message
    return re.sub(_URL, lambda url: strip_credentials(url[0]), message)


def mask_credentials(text: str) -> str:
    """Return `text` with asterisks in place of the credentials in its URLs, and with all else as it was written.

    Use this for text that people wrote. `redact` instead removes whatever may be a secret, and leaves no mark.
    """
    return re.sub(_URL, lambda url: _mask_url(url[0]), text) if "://" in text else text


def _mask_url(url: str) -> str:
    def mask_login(match: re.Match[str]) -> str:
        user, colon, password = match[2].partition(":")
        user = user if is_plain_name(user) or re.match(_PLACEHOLDER, user) else _MASK
        return f"{match[1]}{user}{colon}{password if re.match(_PLACEHOLDER, password) else _MASK}@"

    def mask_parameter(match: re.Match[str]) -> str:
        name, value = match[1], match[2]
        is_secret = re.search(_SURELY_SECRET_PARAMETER, name) or (
            re.search(_SECRET_PARAMETER, name) and re.search(_RANDOM_VALUE, value)
        )
        return f"{name}={_MASK}" if is_secret and not re.match(_PLACEHOLDER, value) else match[0]

    url = re.sub(r"^([^/]*//)([^/]*)@", mask_login, url)
    return re.sub(r"(?<=[?&#])([^?&#=]+)=([^&#)>`]*)", mask_parameter, url)


def is_token(user: str) -> bool:
    """Return whether the user name in a URL is surely a token.

    For a name that could be either a token or a person's name, both this function and `is_plain_name` return False.
    """
    long_parts = re.findall(r"[A-Za-z\d]{20,}", user)
    looks_random = any(not part.isalpha() and not re.fullmatch(_NAME_AND_NUMBER, part) for part in long_parts)
    return looks_random or re.match(_TOKEN_PREFIX, user) is not None


def is_plain_name(user: str) -> bool:
    """Return whether the user name in a URL is clearly no token, like `alice`, `acme-labs` or `ann.lee2@acme.com`."""
    return bool(re.fullmatch(_PLAIN_NAME, user)) and not is_token(user) and not re.search("(?i)token|secret", user)
