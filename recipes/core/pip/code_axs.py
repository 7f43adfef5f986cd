from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def name_after_package(
    package_name: str, desired_python_version: Any, package_version: Any = None
) -> str:
    version = f"_{package_version}" if package_version else ""
    return f"{package_name}{version}_package_for_python{desired_python_version}"


def install(
    package_name: str,
    python_tool_entry: Any,
    __entry__: Any,
    package_version: Any = None,
    installable: Any = None,
    pip_options: Any = None,
    distribution_name: str | None = None,
) -> Any:
    """Install `installable`, or else the named package, for `desired_python_version`."""
    import shlex

    from axs_core.produce.classic.attempt import run_bundled

    def words(value: Any) -> list[str]:
        return (
            [str(word) for word in value] if isinstance(value, list) else shlex.split(value or "")
        )

    pinned = (distribution_name or package_name) + (
        f"=={package_version}" if package_version else ""
    )
    request = {
        "job": "install",
        "python": python_tool_entry["tool_path"],
        "arguments": [*words(pip_options), *(words(installable) or [pinned])],
        "target": __entry__["abs_install_dir"],
    }
    run_bundled(__entry__, "fetch.classic", request)
    return __entry__["stored_newborn_entry"]
