"""Keeping a data source's passwords out of messages and records."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

MASK = "***"
_SECRET_WORDS = r"pass|pwd|secret|token|credential|auth|signature|\bsig\b|(?:api|access|account|private)[._-]?key"
_SECRET_NAME = re.compile(_SECRET_WORDS, re.IGNORECASE)
# Each pattern's one group is the secret.
_SECRETS_IN_URL = [
    re.compile(rf"[?&][\w.-]*(?:{_SECRET_WORDS})[\w.-]*=([^&]+)", re.IGNORECASE),  # ?password=...
    re.compile(rf"[;:(,][\w.-]*(?:{_SECRET_WORDS})[\w.-]*=(\{{.*?\}}(?=;|$)|[^;]+)", re.IGNORECASE),  # ;password={...}
    re.compile(r"://[^/:@;?]*:([^/;?]+)@"),  # user:password@host
    re.compile(r"^jdbc:oracle:\w+:[^/@]+/(.+)@"),  # user/password@host
]


def mask_url(url: str) -> str:
    """Return the URL with each password or token in it replaced by `MASK`."""
    for pattern in _SECRETS_IN_URL:
        for match in reversed(list(pattern.finditer(url))):  # From the end, so that earlier offsets still hold.
            url = url[: match.start(1)] + MASK + url[match.end(1) :]
    return url


def mask_options(options: Mapping[str, object]) -> dict[str, object]:
    """Return a copy that may be logged: options with a secret's name are masked, and so are secrets inside URLs."""
    masked = dict(options)
    for name, value in options.items():
        if _SECRET_NAME.search(name):
            masked[name] = MASK
        elif isinstance(value, str):
            masked[name] = mask_url(value)
    return masked


def secrets_in(options: Mapping[str, str]) -> set[str]:
    """Return the secrets that these options hold, both as written and with percent escapes decoded, for `scrub`."""
    secrets = {value for name, value in options.items() if _SECRET_NAME.search(name)}
    for value in options.values():
        for pattern in _SECRETS_IN_URL:
            secrets.update(pattern.findall(value))
    secrets.discard("")
    return secrets | {unquote(secret) for secret in secrets}


def scrub(message: str, secrets: Iterable[str]) -> str:
    """Return the message with each secret masked, since drivers quote the connection's URL in their errors."""
    for secret in sorted(secrets, key=len, reverse=True):  # Longest first: one secret may hold another.
        message = message.replace(secret, MASK)
    return message
