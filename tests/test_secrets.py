"""A guess may mask a value but never merges two queries, and no key is stored or printed."""

import fcntl
import json
import os
import re
import signal
import subprocess
import sys

import pytest
from support import ROOT, wait_until

from axs_core.errors import AxsError, plain
from axs_core.recipe.credentials import Scrubber, redact, secrets_in, without_withheld

ECHO = "result['got'] = json.dumps([request[k] for k in {}])[::-1]"  # Reversed, to pass unmasked.


def stored_text(folder):
    return "".join(p.read_text(errors="replace") for p in folder.rglob("*") if p.is_file())


@pytest.mark.parametrize(
    "template",
    [
        "serve --auth-token {} --port 1",
        "curl -u me:{} --port 1",
        "serve --api-keys other {} /model",
        "serve --api_key=other,{}",
        "serve -hft '{} and more'",
        "AWS_SECRET_ACCESS_KEY=/{}= serve",
        "--env=HF_TOKEN={} -e HF_TOKEN",
        "-e MY_KEY={}",
        '-H "Authorization: Bearer {}"',
        "-H X-Api-Key:{}",
        "-H 'Cookie: a=b; c={}'",
        '--config \'{{"auth": {{"api_keys": ["other", "{}"]}}}}\'',
        '--config "{{\\"password\\": \\"{}\\"}}"',
        "sh -c 'serve --token {}'",
        "['serve', '--api-key', '{}']",
        "http://h/x?page_token={}&v=1",
    ],
)
def test_a_key_in_text_is_masked_and_still_tells_two_texts_apart(template):
    first, second = (redact(template.format(key)) for key in ("canary1", "canary2"))
    assert "canary" not in first + second
    assert first != second
    assert redact(first) == first
    assert [first.count(quote) for quote in "'\""] == [template.count(quote) for quote in "'\""]
    assert any("canary1" in secret for secret in secrets_in("", template.format("canary1")))


@pytest.mark.parametrize(
    "text",
    [
        "--max-num-batched-tokens 8192 --tokenizer /t --ssl-keyfile /k --api-key-file /f",
        "--eos-token </s> --use-auth-token --port {port} --no-auth model --num-passes 2",
        "-e HF_TOKEN -e TOKENIZERS_PARALLELISM=false --api-key $KEY",
        '{"max_tokens": 5, "key": "name"} unknown token: word',
        "https://h/x?x-amz-version-id=3",
    ],
)
def test_ordinary_text_stays_readable(text):
    assert redact(text) == text


def test_only_a_password_or_a_signature_leaves_a_url_and_a_command_keeps_both():
    url = "https://ada:{0}@h/x?X-Amz-Date={0}&X-Amz-Signature={0}"
    assert redact(url.format(1)) == redact(url.format(2))
    assert without_withheld(url.format(1) + "&page_token=2") == "https://h/x?page_token=2"
    assert without_withheld(command := f"--from={url.format(1)}") == command


def test_a_short_secret_does_not_garble_other_words():
    assert Scrubber(["beam"])("beam, beams and sunbeam") == "***, beams and sunbeam"


def test_names_that_look_secret_count_in_the_identity_and_reach_the_program(axs):
    yaml = """
        provides: job
        parameters:
          second_pass: {default: none}
          use_password: {type: bool, default: false}
          pin_secret: {type: int, default: 0}
          url: {default: null}
    """
    names = ["second_pass", "use_password", "pin_secret", "url", "label"]
    axs.recipe("job", yaml, "request.setdefault('label', None); " + ECHO.format(names))
    unset = dict(zip(names, ["none", False, 0, None, None], strict=True))
    cases = {
        "second_pass=greedy": {"second_pass": "greedy"},
        "second_pass=beam": {"second_pass": "beam"},
        "use_password+": {"use_password": True},
        "pin_secret=48151623": {"pin_secret": 48151623},
        "url=http://h/?page_token=2": {"url": "http://h/?page_token=2"},
        "url=http://h/": {"url": "http://h/"},
        "label.api_key=canary": {"label": {"api_key": "canary"}},
    }
    for condition, changed in cases.items():
        got = json.loads(axs.get(f"job,{condition}", "got")[::-1])
        assert got == list((unset | changed).values())
    assert axs("--strict", "byquery", "job,pin_secret=48151623", "---")
    assert len(axs("all_byquery", "job,pin_secret=48151623")) == 1
    axs.fails("byquery", "job,pin_secret>5", status=2)
    assert not re.search("greedy|48151623|canary", stored_text(axs.work / "results"))


def test_a_result_whose_value_was_dropped_as_a_secret_does_not_answer(axs):
    yaml = "provides: job\nparameters: {{db_password: {{default: a{}}}}}"
    axs.recipe("job", yaml.format(", secret: true"))
    axs.name("job,db_password=b")
    axs.recipe("job", yaml.format(""))
    done = axs.run("byquery", "job", "---")
    assert "db_password that was not recorded" in done.stderr


def test_a_killed_axs_leaves_no_key_on_disk(axs, tmp_path):
    axs.recipe("job", "provides: job\nparameters: {command: }", "print(request); time.sleep(60)")
    (temporary := tmp_path / "temporary").mkdir()
    query = "job,command=serve --auth-token canary1"
    with axs.start("byquery", query, env={"TMPDIR": temporary}) as child:
        wait_until(lambda: any(p.read_text() for p in axs.work.glob("results/*/axs.log")))
        child.kill()
        os.kill(axs.starts("job")[0], signal.SIGKILL)
        said = "".join(child.communicate())
    assert "--auth-token ***" in said
    assert "canary" not in said + stored_text(axs.work) + stored_text(temporary)


def test_a_servers_output_is_scrubbed_as_a_programs_is(tmp_path):
    script = "env; echo $0; printf 'Authorization: Basic canary4 \\033[31mred'; exit 3"
    keeper = [sys.executable, ROOT / "programs", "endpoint.keeper", tmp_path / "slot", "process"]
    env = {"PATH": os.defpath, "MY_SERVICE_KEY": "canary-22", Scrubber.VARIABLE: '["canary1"]'}
    with (tmp_path / "open").open("w") as session:
        fcntl.flock(session, fcntl.LOCK_EX)
        done = subprocess.run(
            [*keeper, "sh", "-c", script, "canary1"], env=env, capture_output=True, text=True
        )
    assert done.returncode == 3
    assert "canary" not in done.stdout + done.stderr
    assert done.stdout.endswith(" red") and "MY_SERVICE_KEY=***\n" in done.stdout


def test_terminal_escapes_are_not_printed_but_a_value_stays_exact(axs):
    hostile = "a\x1b[2J\x1b]0;title\x07b\x9b1m\x08"
    assert plain(f"é\t{hostile}\n") == "é\tab\\x08\n"
    assert str(AxsError(hostile)) == "ab\\x08"
    program = "print(request['note']); result.update(__caveats=[request['note']])"
    axs.recipe("job", "provides: job\nparameters: {note: }", program)
    query = f"job,note={hostile}"
    runs = [axs.run(command, query) for command in ("byquery", "why", "list", "log")]
    for text in (runs[0].stderr, *(run.stdout for run in runs[1:])):
        assert "ab\\x08" in text and not re.search("[\x1b\x9b\x07\x08]", text)
    assert axs.run("byquery", query, ",", "get", "note").stdout == hostile + "\n"
