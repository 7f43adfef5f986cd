"""Where a checkpoint's weights came from. It is stored in the folder, so that copies keep it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from programs.protocol import Failure

_FILE, _FORMAT = "lineage.json", 1


@dataclass(frozen=True)
class Lineage:
    source: str
    steps: tuple[str, ...] = ()
    quantized_to: str | None = None

    @classmethod
    def of(cls, model: Mapping[str, Any]) -> Lineage:
        """`model` is a dependency, as it appears in request.json."""
        path = Path(model["path"]) / _FILE
        if path.is_file():
            try:
                stored = json.loads(path.read_bytes())
                return cls(stored["source"], tuple(stored["steps"]), stored["quantized_to"])
            except (ValueError, LookupError, TypeError):
                raise Failure(f"{path} is damaged. Prepare the model again.") from None
        if model.get("commit"):
            return cls(f"https://huggingface.co/{model['repo_id']}/tree/{model['commit']}")
        if "model_name" in model:
            return cls(f"MLCommons' {model['model_name']} checkpoint")
        return cls(path.parent.name)

    def write(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps({"format": _FORMAT, **asdict(self)}, indent=4))
