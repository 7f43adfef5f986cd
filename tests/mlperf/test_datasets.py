import gzip
import io
import json
import os
import pickle
import tracemalloc
from collections import Counter

import pandas
import pytest
from bundled import TASKS
from support import FIXTURES, demo_rows, json_lines, outside_data, write

from programs.benchmark import pickles
from programs.benchmark.datasets import Dataset
from programs.benchmark.pickles import write_frame
from programs.benchmark.prompts import make_prompts, response_of
from programs.llm.tokenizers import load_tokenizer
from programs.protocol import Failure

MIXTRAL, LLAMA2 = TASKS["mixtral"], TASKS["llama2"]
ROWS = [
    {"dataset": "GSM8K", "id": "a", "input": "1+1\u2028é", "gt_output": "2", "tok_input": [1, 5]},
    {"dataset": "MBXP", "id": "python_f", "input": "def", "gt_output": "x", "tok_input": [1]},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def read_rows(path, task):
    return Dataset(path, task).rows()


def draw(folder, rows, count):
    dataset = Dataset(write(folder / "rows", json_lines(rows)), MIXTRAL)
    return [row["source_row"] for row in dataset.draw(count)]


def parquet():
    buffer = io.BytesIO()
    pandas.DataFrame(ROWS).to_parquet(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
        LINES.encode("utf-16"),
        LINES.replace('"input"', '" Input"').replace("GSM8K", "gsm8k").replace('"2"', "2"),
        json.dumps(ROWS, indent=2),
        pickle.dumps(pandas.DataFrame(ROWS)),
        pickle.dumps(pandas.DataFrame(ROWS).astype({"dataset": "category"}), protocol=2),
        gzip.compress(pickle.dumps(pandas.DataFrame(ROWS))),
        parquet(),
    ],
    ids=["lines", "windows", "utf-16", "spelling", "list", "pickle", "category", "gzip", "parquet"],
)
def test_every_format_gives_the_same_rows(tmp_path, content):
    assert read_rows(write(tmp_path / "rows", content), MIXTRAL) == ROWS


@pytest.mark.parametrize("version", ["1.1.5", "1.3.0", "1.3.5", "1.5.3", "2.0.3", "2.2.3"])
def test_pickles_of_old_pandas(version):
    """Each holds ROWS and a column of lengths, shuffled out of a larger frame as MLPerf's were."""
    rows = read_rows(FIXTURES / f"pickles/pandas-{version}.pkl", MIXTRAL)
    assert rows == [row | {"length": len(row["tok_input"])} for row in ROWS]


def test_mlperfs_own_calibration_pickle():
    folder = outside_data("data/openorca")
    rows = read_rows(folder / "open_orca_gpt4_tokenized_llama.calibration_1000.pkl", LLAMA2)
    assert len(rows) == 1000
    assert rows[:300] == read_rows(folder / "calibration_first300.jsonl", LLAMA2)


def test_a_pickle_cannot_run_code(tmp_path):
    class Builder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(Failure, match=r"asks to run posix\.mkdir"):
        read_rows(write(tmp_path / "rows.pkl", pickle.dumps(Builder())), MIXTRAL)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "it has no rows"),
        (LINES + "\n{oops", "line 4, column 2, is not JSON"),
        (json_lines([{"input": "x"}]), "line 1 has no dataset, gt_output"),
        (json_lines([ROWS[0] | {"dataset": "GSM9K"}]), "the dataset of line 1 is 'GSM9K'"),
        (json_lines([ROWS[0] | {"input": " "}]), "the input of line 1 is empty"),
        (pickle.dumps(pandas.DataFrame(ROWS))[:-30], "complete pandas pickle"),
        (pickle.dumps([1]), "holds a list"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "pickle",
)
def test_a_bad_dataset_is_explained(tmp_path, content, complaint):
    with pytest.raises(Failure, match=complaint):
        read_rows(write(tmp_path / "rows", content), MIXTRAL)


def test_rows_that_are_left_beside_a_log_open_in_plain_pandas(tmp_path):
    write_frame(ROWS, tmp_path / "rows.pkl")
    assert pandas.read_pickle(tmp_path / "rows.pkl").to_dict("records") == ROWS


@pytest.mark.parametrize("count", range(1, 25))
def test_a_short_run_draws_evenly(tmp_path, count):
    rows = demo_rows()
    drawn = draw(tmp_path, rows, count)
    shares = Counter(rows[i]["dataset"] for i in drawn)
    assert len(set(drawn)) == count
    assert sorted(shares.values()) == sorted(filter(None, ((count + i) // 3 for i in range(3))))


def test_a_scarce_kind_leaves_its_share_to_the_others_and_a_full_run_keeps_its_order(tmp_path):
    rows = demo_rows()[7:]
    assert Counter(rows[i]["dataset"] for i in draw(tmp_path, rows, 9))["MBXP"] == 4
    assert draw(tmp_path, rows, 17) == list(range(17))


def test_tok_input_is_used_only_with_its_own_tokenizer(smol, tiny_tokenizer):
    tokenizer = load_tokenizer(smol)
    # As in Llama 2's dataset, the ids are not quite what tokenising the text would give.
    own = [row | {"tok_input": [1, *tokenizer(row["input"]).input_ids]} for row in demo_rows()]
    prompts, source = make_prompts(own, tokenizer, MIXTRAL)
    assert (source, prompts[0].tokens) == ("tok_input", own[0]["tok_input"])

    foreign = [row | {"tok_input": tiny_tokenizer(row["input"]).input_ids} for row in own]
    prompts, source = make_prompts(foreign, tokenizer, MIXTRAL)
    assert (source, prompts[0].tokens) == ("input", own[0]["tok_input"][1:])


def test_a_published_files_ids_are_sent_even_if_they_depart_from_its_text(smol, tiny_tokenizer):
    tokenizer = load_tokenizer(smol)

    def source_of(encoder, is_published):
        rows = [
            r | {"tok_input": encoder(f"Be brief. {r['input']}").input_ids} for r in demo_rows()
        ]
        return make_prompts(rows, tokenizer, MIXTRAL, is_published)[1]

    assert source_of(tokenizer, is_published=True) == "tok_input"
    assert source_of(tokenizer, is_published=False) == "input"
    assert source_of(tiny_tokenizer, is_published=True) == "input"


def test_a_pickles_token_ids_are_compacted_while_it_loads(monkeypatch):
    monkeypatch.setattr(pickles, "_BYTES_BETWEEN_COMPACTIONS", 1 << 16)
    lists = [list(range(1000 + row, 3000 + row)) for row in range(200)]
    content = pickle.dumps(pandas.DataFrame({"tok_input": lists}))
    tracemalloc.start()
    frame = pickles.read_frame(io.BufferedReader(io.BytesIO(content)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frame["tok_input"].tolist() == lists and peak < 20 * 2000 * 200


def test_code_stops_at_its_fence_in_any_tokenisation(tiny_tokenizer):
    prompts, _ = make_prompts(demo_rows(), tiny_tokenizer, MIXTRAL)
    assert [prompt.stop is not None for prompt in prompts] == [False] * 16 + [True] * 8
    stop = prompts[-1].stop
    assert stop(tiny_tokenizer("f(x)\n```\n").input_ids)
    assert not stop(tiny_tokenizer("f(x)\n```").input_ids)


def test_mixtrals_tokenizer_stops_at_the_official_ids(tmp_path):
    write(
        tmp_path / "tokenizer.model",
        outside_data("data/tokenizers/mistral-v1/tokenizer.model").read_bytes(),
    )
    write(tmp_path / "tokenizer_config.json", {"tokenizer_class": "LlamaTokenizer"})
    stop = make_prompts(demo_rows(), load_tokenizer(tmp_path), MIXTRAL)[0][-1].stop
    assert stop([7, 13, 13940, 28832, 13])
    assert not stop([13, 28832, 28832, 28832, 13])  # The same text, which the reference passes by.


def test_what_is_reported_of_a_response():
    assert response_of([5, 6, 7, 0, 2], MIXTRAL, {0, 2}) == [5, 6, 7]
    assert response_of([5, 0, 2], MIXTRAL, {0, 2}) == [5, 0]
    assert response_of([5, 2], LLAMA2, {0, 2}) == [5, 2]
