"""Chooses the files that a server's container sees. Each has the same path as on the host."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

# A command that names a path in these folders means the image's own file.
_IMAGES_OWN = (
    r"/(bin|sbin|lib\w*|usr|etc|proc|sys|run|dev(?!/shm/.))(/.*)?|/(tmp|opt|var|home|root)?"
)


def paths_named_by(words: list[str]) -> list[Path]:
    """The host's files and folders that are words, or parts of words as in JSON or NAME=PATH."""
    found: list[str] = []
    for word in words:
        wholes = (word, word.partition("=")[2], *re.findall(r'"(/[^"]*)"', word))
        parts = re.findall(r"""(?<![^\s=,'"])/[^\s,;'"]*""", word)
        existing = [text for text in wholes if os.path.isabs(text) and os.path.exists(text)]
        found += map(os.path.normpath, existing or filter(os.path.exists, parts))
    return [Path(path) for path in found if not re.fullmatch(_IMAGES_OWN, path)]


def mounts_for(paths: list[Path]) -> list[str]:
    """Values for --mount, which cover the paths and whatever the links inside them point to."""
    sources: dict[Path, Path] = {}  # By the path in the container.
    pending = [(path, path.resolve()) for path in sorted(paths)]
    for target, source in pending:
        if not any(target.is_relative_to(mounted) for mounted in sources):
            sources = {t: s for t, s in sources.items() if not t.is_relative_to(target)}
            sources[target] = source
            pending += _links_in(source, target)
    return [
        f"type=bind,{_field('source', source)},{_field('target', target)},readonly"
        for target, source in sorted(sources.items())
    ]


def _links_in(source: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    """Where each link leads in the container, and on the host. The Hugging Face cache has them."""
    for folder, folders, files in os.walk(source):
        for link in (Path(folder, name) for name in sorted(folders + files)):
            if link.is_symlink() and os.path.exists(link):
                inside = target / link.parent.relative_to(source) / link.readlink()
                yield Path(os.path.normpath(inside)), link.resolve()


def _field(name: str, path: Path) -> str:
    """--mount takes a line of CSV."""
    text = f"{name}={path}"
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,"\n]', text) else text
