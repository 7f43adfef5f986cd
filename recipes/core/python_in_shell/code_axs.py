from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INHERITED = (
    *("PATH", "HOME", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "LD_LIBRARY_PATH"),
    *("AXS_WORK_COLLECTION", "AXS_CACHE_DIR", "AXS_OFFLINE", "AXS_MIRRORS"),
    *("CUDA_VISIBLE_DEVICES", "HF_HOME", "NLTK_DATA", "NODE_PATH"),
    *("http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"),
)


def build_environment(python_deps: list[Any], extra_env: dict[str, Any]) -> dict[str, Any]:
    folders = []
    for dependency in python_deps or ():
        if isinstance(dependency, str):
            folders.append(dependency)
        else:
            folders += dependency.get("abs_packages_dirs") or [dependency.call("get_path")]
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | {"PYTHONPATH": os.pathsep.join(folders)} | (extra_env or {})
