import pytest
from support import Axs, write

COUNT = """
provides: counted
parameters:
  text: {type: path}
"""


@pytest.fixture
def there(tmp_path):
    """Another machine, with no network and none of our recipes."""
    (tmp_path / "there").mkdir()
    axs = Axs(tmp_path.resolve() / "there").with_warm_index()
    axs.env["AXS_OFFLINE"] = "1"
    return axs


@pytest.fixture
def make(axs):
    """A result whose input is a download's file. Returns the download's query."""

    def make(on=axs, content=b"to be or not to be"):
        on("work_collection")
        on.recipe("count", COUNT, "result['size'] = os.path.getsize(request['text'])")
        download = f"downloaded,url={write(axs.home / 'source/text.bin', content).as_uri()}"
        on.name(f"counted,text={on.path(download)}")
        return download

    return make
