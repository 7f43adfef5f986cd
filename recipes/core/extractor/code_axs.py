from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.store.entry import Entry


def extract(archive_path: str, __entry__: Entry, strip_components: int | None = 0) -> Entry | None:
    """Unpack an archive into a new entry. The format is detected from the content."""
    from axs_core.errors import AxsError
    from axs_core.produce.classic.attempt import run_bundled
    from axs_core.produce.classic.newborn import decline, removed_on_failure

    entry: Entry = __entry__["stored_newborn_entry"]
    request = {
        "job": "extract",
        "archive": os.path.abspath(archive_path),
        "target": __entry__["abs_install_dir"],
        "strip_components": strip_components or 0,
    }
    try:
        with removed_on_failure(entry):
            run_bundled(__entry__, "fetch.classic", request)
    except AxsError as failure:
        decline(__entry__, f"{archive_path} was not extracted: {failure.message}")
        return None
    entry["file_name"] = __entry__["rel_result_path"]
    return entry.save()
