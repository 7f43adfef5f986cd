"""Keeps passwords and tokens out of identities, entries, logs and messages.

A secret is either withheld or masked. A withheld secret only grants access, so it is not stored and
does not affect which result answers. A masked secret may also identify the user or the resource.
It is stored as *** and a short hash, so that two users' queries get separate results.
"""

from __future__ import annotations

import json
import os
import re

from axs_core.store.digests import fingerprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

MASK = "***"

# A password may contain an unescaped / ? or #. In that case the text after the colon is not a port.
_USER_INFO = r"(?<=://)(?!\[)([^/?#\s:]*?)(?::([^/?#\s]*|(?!\d*[/?#])[^\s@]*))?@(?![^/?#\s]*@)"
_URL_FIELD = r"(?<=[?&#])([\w-]+)=([^&#\s,'\"]*)(&?)"
# The fields of a signed URL that grant access or change at each signing, but do not name the file.
_SIGNATURE_FIELD = r"(?i)\w*token|api_?key|password|secret|sig|signature|x-(?:amz|goog)-[\w-]+"
_OTHER_SECRET_FIELDS = ("key", "auth", "code", "pass", "pwd", "jwt", "sas", "awsaccesskeyid")

_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "_pwd", "_pass")
_SECRET_ENDINGS = (
    *("secret", "credential", "credentials", "authorization", "bearer", "cookie", "jwt", "_auth"),
    *("token", "apikey", "secretkey", "accesskey", "privatekey", "key_id", "github_pat", "gh_pat"),
)
_KINDS_OF_KEY = (
    *("api", "secret", "access", "private", "auth", "license", "account", "session", "signing"),
    *("encryption", "master", "client", "app", "service", "subscription", "ssh", "deploy"),
    *("openai", "anthropic", "wandb", "ngc", "aws", "hf"),
)
_KINDS_OF_MODEL_TOKEN = (
    *("eos", "bos", "eot", "pad", "unk", "sep", "cls", "mask", "stop", "start", "end", "special"),
    *("first", "last", "next", "per", "new", "max", "min", "image", "prefix", "suffix", "think"),
)
# Masking shorter values, such as "1" or "true", would garble logs.
_MIN_ENVIRONMENT_SECRET_LENGTH = 8


def is_withheld_name(name: str) -> bool:
    """Whether a parameter of this name is `secret: true` unless its recipe says otherwise."""
    if name.endswith("token"):
        return name in ("token", "hf_token", "api_token", "auth_token", "access_token")
    return f"_{name}".endswith(("_password", "_secret", "_api_key"))


def is_secret_name(name: str) -> bool:
    """Whether the name suggests a secret. A model's tokens, such as eos_token, are not secrets."""
    name = name.lower().replace("-", "_").rpartition(".")[2].rstrip("_0123456789")
    stem, _, last = name.rpartition("_")
    kind = stem.rpartition("_")[2]
    if last == "key":
        return kind in _KINDS_OF_KEY
    is_model_token = last == "token" and kind in _KINDS_OF_MODEL_TOKEN
    return name.endswith((*_PASSWORD_ENDINGS, *_SECRET_ENDINGS)) and not is_model_token


def masked(name: str, secret: Any) -> str:
    text = str(secret)
    if text.startswith(MASK) or not text:
        return text
    # A password does not identify a user, and its hash would let someone guess it.
    is_password = f"_{name.lower()}".endswith(_PASSWORD_ENDINGS)
    return MASK if is_password else MASK + fingerprint(text)[:10]


def is_distinctive(secret: str) -> bool:
    """Whether the secret is unlikely to occur by chance, unlike a short word or number."""
    is_word = secret.isalpha() and (secret[1:].islower() or secret.isupper())
    return len(secret) >= 16 or (len(secret) >= 6 and not (is_word or secret.isdigit()))


def is_masked(value: Any, is_whole_secret: bool) -> bool:
    """Whether the value is a mask that was stored in place of a secret."""
    if not isinstance(value, str) or MASK not in value:
        return False
    pattern = r"^\*{3}\w*$" if is_whole_secret else r"://\*{3}\w+@|://\S*[?&#][\w-]+=\*{3}"
    return bool(re.search(pattern, value))


def may_hold_url_secret(text: str) -> bool:
    return "://" in text and any(mark in text for mark in "@?#")


def redact(value: Any) -> Any:
    """Return the value with the secrets removed from its URLs, so it can be stored or shown."""
    return _rewrite_urls(value, is_for_storage=True)


def without_withheld(value: Any) -> Any:
    """Return the value for request.json, with the user and signature removed from its URLs."""
    return _rewrite_urls(value, is_for_storage=False)


def redact_named(name: str, value: Any) -> Any:
    """Redact data that no recipe describes, recognising its secrets by their key names."""
    if isinstance(value, dict):
        return {key: redact_named(str(key), item) for key, item in value.items()}
    if not (isinstance(value, str) and is_secret_name(name)):
        return redact(value)
    return MASK if is_withheld_name(name) else masked(name, value)


def secrets_in(name: str, value: Any) -> Iterator[str]:
    """Yield the strings that `redact_named` would hide, except for user names."""
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else (("", item) for item in value)
        for key, item in pairs:
            yield from secrets_in(str(key), item)
    elif isinstance(value, str) and is_secret_name(name):
        yield value
    elif isinstance(value, str) and "://" in value:
        for user, password in re.findall(_USER_INFO, value):
            yield from [password] if password else []
            yield from [user] if len(user) >= 20 else []  # A user name this long is a token.
        for field, text, _ in re.findall(_URL_FIELD, value):
            if (
                field.lower() in ("sig", "signature")
                or _is_secret_field(field)
                or field.lower().endswith("-signature")
            ):
                yield text


def _is_secret_field(name: str) -> bool:
    return name.lower() in _OTHER_SECRET_FIELDS or is_secret_name(name)


def _rewrite_urls(value: Any, is_for_storage: bool) -> Any:
    if isinstance(value, list):
        return [_rewrite_urls(item, is_for_storage) for item in value]
    if not (isinstance(value, str) and may_hold_url_secret(value)):
        return value

    def user(match: re.Match[str]) -> str:
        if not (is_for_storage and match[1]):
            return ""
        return "git@" if match[1] == "git" else f"{masked('user', match[1])}@"

    def field(match: re.Match[str]) -> str:
        is_in_fragment = "#" in match.string[: match.start()].rpartition("://")[2]
        if re.fullmatch(_SIGNATURE_FIELD, match[1]) and not is_in_fragment:
            return ""
        if is_for_storage and _is_secret_field(match[1]):
            return f"{match[1]}={masked(match[1], match[2])}{match[3]}"
        return match[0]

    anonymous = re.sub(_USER_INFO, user, value)
    unsigned = re.sub(_URL_FIELD, field, anonymous)
    return unsigned if unsigned == anonymous else unsigned.rstrip("?&")


class Scrubber:
    """Masks the given secrets, and the secrets in the environment variables."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        from urllib.parse import quote

        inherited = [
            line
            for name, value in os.environ.items()
            for secret in secrets_in(name, value)
            # Logs are scrubbed by line, and a key may span several.
            for line in secret.splitlines()
            if len(line) >= _MIN_ENVIRONMENT_SECRET_LENGTH and not os.path.isabs(line)
        ]
        # A secret is escaped in these ways when a program prints JSON, a dict or a URL.
        spellings = {
            spelling
            for secret in filter(None, (*secrets, *inherited))
            for spelling in (
                secret,
                json.dumps(secret)[1:-1],
                repr(secret)[1:-1],
                quote(secret, ""),
            )
        }
        self._secrets = sorted(spellings, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        """Scrub a log line or a message, where masking too much does no harm."""
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return str(redact(text))

    def in_values(self, value: Any) -> Any:
        """Scrub a result's values. Only distinctive secrets are masked, to avoid altering data."""
        if isinstance(value, list):
            return [self.in_values(item) for item in value]
        if isinstance(value, dict):
            return {self.in_values(key): self.in_values(item) for key, item in value.items()}
        for secret in self._secrets if isinstance(value, str) else ():
            if is_distinctive(secret):
                value = value.replace(secret, MASK)
        return value
