import pytest
from own_work import OwnWork


@pytest.fixture(scope="session")
def tokenizer_folder(tmp_path_factory, tiny_tokenizer):
    folder = tmp_path_factory.mktemp("tokenizer")
    tiny_tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def own(axs, tokenizer_folder):
    return OwnWork(axs, tokenizer_folder)
