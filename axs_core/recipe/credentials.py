"""Keeps passwords and tokens out of identities, entries, logs and messages."""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_USER_INFO = r"(?<=://)[^/?#\s]*@"
# The parts of a signed URL that grant access or change at each signing, without naming the file.
_SIGNATURE = (
    r"(?i)(?<=[?&])(?:\w*token|api_?key|password|secret|sig|signature|x-(?:amz|goog)-[\w-]+)"
    r"=[^&#\s,'\"]*&?"
)
_SECRET_VARIABLE = r"(?i)(?:^|_)(?:token|password|passwd|secret|api_?key|access_key)$"
_SHORTEST_ENVIRONMENT_SECRET = 8  # Shorter values, such as "1" or "true", would garble logs.


def is_secret_name(name: str) -> bool:
    """Not every `token` is one: a model has an eos_token."""
    return bool(
        re.fullmatch(r"(\w+_)?(password|secret|api_key)|((hf|api|auth|access)_)?token", name)
    )


def redact(value: Any) -> Any:
    """The value without any credentials that a URL in it carries."""
    if isinstance(value, list):
        return [redact(item) for item in value]
    if not isinstance(value, str) or "://" not in value or not ("@" in value or "?" in value):
        return value
    without_user = re.sub(_USER_INFO, "", value)
    unsigned = re.sub(_SIGNATURE, "", without_user)
    return unsigned if unsigned == without_user else unsigned.rstrip("?&")


class Scrubber:
    """Blanks out, in text, the given secrets and those of the environment."""

    def __init__(self, secrets: Iterable[str]) -> None:
        inherited = [
            value
            for name, value in os.environ.items()
            if re.search(_SECRET_VARIABLE, name) and len(value) >= _SHORTEST_ENVIRONMENT_SECRET
        ]
        self._secrets = sorted(filter(None, {*secrets, *inherited}), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return str(redact(text))
