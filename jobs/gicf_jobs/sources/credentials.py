"""Keeping a data source's passwords out of messages and records."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

MASK = "***"
_SECRET_WORDS = r"pass|pwd|secret|token|credential|auth|signature|(?:api|access|account|private)[._-]?key"
_SECRET_KEY = re.compile(_SECRET_WORDS, re.IGNORECASE)
_SECRETS_IN_URL = [
    re.compile(rf"[?&][\w.-]*(?:{_SECRET_WORDS})[\w.-]*=([^&]+)", re.IGNORECASE),
    re.compile(rf"[;:(,][\w.-]*(?:{_SECRET_WORDS})[\w.-]*=(\{{.*?\}}(?=;|$)|[^;]+)", re.IGNORECASE),
    re.compile(r"://[^/:@;?]*:([^/;?]+)@"),  # user:password@host
    re.compile(r"^jdbc:oracle:\w+:[^/@]+/(.+)@"),  # user/password@host
]


def mask_url(url: str) -> str:
    for pattern in _SECRETS_IN_URL:
        for match in reversed(list(pattern.finditer(url))):
            url = url[: match.start(1)] + MASK + url[match.end(1) :]
    return url


def mask_options(options: Mapping[str, object]) -> dict[str, object]:
    return {
        key: MASK if _SECRET_KEY.search(key) else mask_url(value) if isinstance(value, str) else value
        for key, value in options.items()
    }


def secrets_in(options: Mapping[str, str]) -> set[str]:
    """Every spelling of the secrets that these options hold."""
    found = {value for key, value in options.items() if _SECRET_KEY.search(key)}
    for value in options.values():
        found.update(secret for pattern in _SECRETS_IN_URL for secret in pattern.findall(value))
    return {spelling for secret in found for spelling in (secret, unquote(secret)) if spelling}


def scrub(message: str, secrets: Iterable[str]) -> str:
    """Drivers quote the connection's URL in their errors."""
    for secret in sorted(secrets, key=len, reverse=True):
        message = message.replace(secret, MASK)
    return message
