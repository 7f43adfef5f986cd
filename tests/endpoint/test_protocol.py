"""What the endpoint system makes of a server's answers, good and bad."""

import pytest
from completions import ANSWER

from programs.endpoint.client import Client
from programs.endpoint.dialect import learn_dialect
from programs.endpoint.system import Endpoint
from programs.llm.system import Prompt
from programs.llm.tokenizers import load_tokenizer
from programs.protocol import Failure

PROMPT = Prompt(list(range(10, 50)))


def connect(server, suffix=""):
    client = Client(server.url + suffix, patience=10)
    dialect = learn_dialect(client, None, server.tokenizer)
    return Endpoint(client, dialect, server.tokenizer, range(2, 65), 1)


def complete(endpoint, prompt=PROMPT):
    first = []
    tokens = endpoint.complete(prompt, range(2, 65), first.extend)
    assert first == tokens[:1]
    return tokens


@pytest.mark.parametrize("dialect", ["vllm", "plain"])
@pytest.mark.parametrize("suffix", ["", "/", "/v1", "/v1/chat/completions"])
def test_ids_are_taken_if_given_and_made_again_if_not(completions, dialect, suffix):
    completions.dialect = dialect
    endpoint = connect(completions, suffix)
    assert complete(endpoint) == [*completions.encode(ANSWER), 2]
    assert endpoint.counts["retokenised"] == (dialect == "plain")
    assert endpoint.counts["ours"] == endpoint.counts["theirs"]
    assert isinstance(completions.bodies[-1]["prompt"], list) == (dialect == "vllm")


def test_it_asks_for_greedy_decoding_without_reuse(completions):
    endpoint = connect(completions)
    complete(endpoint), complete(endpoint)
    first, second = completions.bodies[-2:]
    assert (first["temperature"], first["min_tokens"], first["cache_prompt"]) == (0, 2, False)
    assert first["cache_salt"] != second["cache_salt"]


def test_a_stop_stays_in_the_response(completions):
    completions.dialect, completions.answer = "plain", "x = 1\n```\nand so on"
    tokens = complete(connect(completions), Prompt(PROMPT.tokens, None, ("\n```\n",)))
    assert completions.tokenizer.decode(tokens) == "x = 1\n```\n"


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (500, "answered 500"),
        (429, "answered 429"),
        ("drop", "ended its stream before the response was finished"),
        ("error event", "the engine died"),
        ("abort", "ended a response with 'abort'"),
        ("short context", "cut a response"),
        ("cut prompt", "read 20 tokens of a prompt of 40"),
        ("overrun", "where max_tokens was 64"),
        ("empty", "no token at all"),
        ("miscount", "tokens in a response of"),
    ],
)
def test_a_faulty_answer_is_a_failure(completions, fault, complaint):
    endpoint = connect(completions)
    completions.faults = [fault]
    with pytest.raises(Failure, match=complaint):
        complete(endpoint)


def test_counts_that_drift_apart_fail_the_run(completions):
    completions.dialect = "plain"
    endpoint = connect(completions)
    completions.faults = ["miscount"]
    complete(endpoint)
    with pytest.raises(Failure, match="every token figure would be wrong"):
        endpoint.require_agreeing_counts()


def test_another_tokenizer_is_noticed(completions, smol):
    with pytest.raises(Failure, match="the server has another tokenizer"):
        learn_dialect(Client(completions.url, 10), None, load_tokenizer(smol))


def test_a_model_that_is_not_served_is_refused(completions):
    with pytest.raises(Failure, match="serves tiny"):
        learn_dialect(Client(completions.url, 10), "typo", completions.tokenizer)


def test_a_wrong_key_is_not_echoed(completions, monkeypatch):
    completions.key = "the-right-key"
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    with pytest.raises(Failure, match=r"Bearer \*\*\* Set OPENAI_API_KEY"):
        connect(completions)


def test_a_silent_server_is_given_up_on(completions):
    completions.seconds = 1
    with pytest.raises(Failure, match=r"was silent for 0\.1 s"):
        learn_dialect(Client(completions.url, 0.1), "tiny", completions.tokenizer)
