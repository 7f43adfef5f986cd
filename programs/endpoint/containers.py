"""Finds an image in Docker or Podman, and builds the command that creates a server's container."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from programs.endpoint.gpus import visible_gpus
from programs.endpoint.mounts import mounts_for
from programs.endpoint.parameters import ClientRequest
from programs.protocol import Failure

ENGINES = ("docker", "podman")
_ANSWER_SECONDS = 30
# The variables that a server would have inherited, and that mean the same inside an image.
_PASSED_ON = r"(VLLM|SGLANG|LLAMA|TRTLLM|NCCL)_\w+|OPENAI_API_KEY|HF_TOKEN|HF_HUB_OFFLINE"
_RESERVED = (
    r"(--(net|network|publish|publish-all|gpus|entrypoint|pull|restart|detach|pod)|-[dP])(=.*)?"
    r"|-p[=\d].*|-p"
)


@dataclass(frozen=True)
class Image:
    engine: str
    digest: str


def find_image(request: ClientRequest, digest: str | None = None) -> Image:
    """Look in each engine for the request's image, or for the `digest` that it had. Never pull."""
    name = digest or request["container"] or ""
    if not re.fullmatch(r"\w[\w.:/@-]*", name):
        raise Failure(f"container must name an image, such as vllm/vllm-openai:TAG, not {name!r}.")
    wanted = [request["container_engine"]] if request["container_engine"] else ENGINES
    if not (engines := [engine for engine in wanted if shutil.which(engine)]):
        raise Failure(f"container= needs {' or '.join(wanted)} on PATH. Install it.")
    problems = []
    for engine in engines:
        found = _ask(engine, "image", "inspect", "--format", "{{.Id}}", name)
        if not found.returncode:
            return Image(engine, "sha256:" + found.stdout.strip().removeprefix("sha256:"))
        if re.search(r"(?i)no such (image|object)|image not known", found.stderr):
            problems.append(f"{engine} has no image {name}. Fetch it with `{engine} pull {name}`.")
        else:
            cause = " ".join(found.stderr.split())[:300].rstrip(".")
            problems.append(f"{engine} does not work for this user: {cause}.")
    raise Failure(" ".join(problems))


def extra_arguments(request: ClientRequest) -> list[str]:
    try:
        words = shlex.split(request["container_args"] or "")
    except ValueError as error:
        raise Failure(f"cannot read container_args: {error}.") from None
    if reserved := [word for word in words if re.fullmatch(_RESERVED, word)]:
        raise Failure(
            f"container_args cannot contain {reserved[0]}, since axs chooses the container's "
            "network, GPUs, program and lifetime. Remove it."
        )
    if words and not words[0].startswith("-"):
        raise Failure(f"container_args takes options for `docker create`, not {words[0]!r}.")
    return words


def create_command(
    image: Image, command: list[str], paths: list[Path], variables: list[str], extra: list[str]
) -> list[str]:
    """The container sees `paths` read-only, and inherits the `variables` that are named."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    names = {*variables, *(name for name in os.environ if re.fullmatch(_PASSED_ON, name))}
    own = _mounted_by(extra)
    paths = [path for path in paths if not any(map(path.is_relative_to, own))]
    return [
        *(image.engine, "create", "--pull=never", "--label=axs", "--no-healthcheck"),
        # A published port would put a proxy, with its delays, between the client and the server.
        "--network=host",
        f"--shm-size={memory // 2 >> 20}m",  # As on the host. NCCL needs more than the 64 MB.
        "--stop-signal=SIGKILL",  # Process 1 ignores SIGTERM unless it handles it.
        "--log-driver=none",  # The output goes to server.log, where keys are masked.
        "--security-opt=label=disable",  # SELinux would hide the mounts and the GPUs.
        *_gpu_options(image.engine),
        *(f"--mount={mount}" for mount in mounts_for(paths)),
        *(f"--env={name}" for name in sorted(names)),
        *extra,
        f"--entrypoint={command[0]}",
        image.digest,
        *command[1:],
    ]


def _mounted_by(extra: list[str]) -> list[str]:
    """The paths in the container at which the user's own options mount something."""
    pattern = r"(?:(?:-v|--volume)[ =][^ :]+:|--tmpfs[ =]|\b(?:target|dst|destination)=)(/[^ :,]+)"
    return re.findall(pattern, " ".join(extra))


def _gpu_options(engine: str) -> list[str]:
    if not (gpus := visible_gpus()):
        return ["--env=NVIDIA_VISIBLE_DEVICES=void"]  # CUDA's images ask for all GPUs by default.
    if "podman" in _ask(engine, "--version").stdout.lower():  # It may be installed as `docker`.
        return [f"--device=nvidia.com/gpu={gpu}" for gpu in gpus]
    return [f'--gpus="device={",".join(gpus)}"']  # Docker reads this value as a line of CSV.


def _ask(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_ANSWER_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))
