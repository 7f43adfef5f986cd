"""Refuses an endpoint's parameters before anything is downloaded."""

from __future__ import annotations

import os
import re
import shlex
import shutil

from programs.protocol import Failure, Request

_KEY_OPTION = (
    r"(--([\w-]*(api[-_]key|hf[-_]token|password|secret)|token)|-hft)(=.*)?"
    r"|\w*(API_KEY|TOKEN|PASSWORD|SECRET)=.+"
)


def check_endpoint(request: Request) -> None:
    url, command = request["endpoint_url"], request["server_command"]
    if url and not re.match(r"https?://[^/\s]", url):
        raise Failure(f"endpoint_url must be like http://HOST:PORT, not {url!r}.")
    if request["tokenizer_path"] and (request["model_path"] or request["hf_model"]):
        raise Failure("the model that is named has a tokenizer. Leave out it, or tokenizer_path.")
    if not command:
        if not url:
            raise Failure(
                "give endpoint_url=http://HOST:PORT, or server_command= to start a server."
            )
        return
    try:
        words = shlex.split(command) or [""]
    except ValueError as error:
        raise Failure(f"cannot read server_command: {error}.") from None
    if any(re.fullmatch(_KEY_OPTION, word) for word in words):
        raise Failure(
            "server_command is stored with the result, so it must hold no key. "
            "The server inherits your environment: set VLLM_API_KEY or LLAMA_API_KEY there."
        )
    if bool(url) == ("{port}" in command):
        raise Failure("put {port} in server_command, or give its endpoint_url; but not both.")
    if not shutil.which(words[0]) or (os.sep in words[0] and not os.path.isabs(words[0])):
        raise Failure(
            f"server_command starts with {words[0]!r}, which is not on PATH or a full path."
        )
