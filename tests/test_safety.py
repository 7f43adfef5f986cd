"""Secrets, names that a shell would run, signals, and two users on one collection."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, Axs, is_alive, mentions, wait_until, write

from axs_core.recipe.credentials import Scrubber, is_secret_name, redact


def everything_under(*paths):
    files = [p for path in paths for p in [path, *path.rglob("*")] if p.is_file()]
    return "".join(str(file) + file.read_text(errors="replace") for file in files)


def test_which_names_are_those_of_secrets():
    secrets = "github_token secret_key APP_SECRET_KEY AWS_SECRET_ACCESS_KEY PGPASSWORD apiKey"
    secrets += " client_secret private_key db_passwd WANDB_API_KEY authorization slackToken"
    others = "eos_token PAD_TOKEN text_key key max_tokens tokenizer ms_per_token PWD secretary"
    assert [
        name for name in f"{secrets} {others}".split() if is_secret_name(name)
    ] == secrets.split()


@given(st.text("a:/@?&=*", max_size=12), st.sampled_from(["", "?key=k", "?v=1&sig=s"]))
def test_redacting_twice_changes_nothing_more(middle, end):
    once = redact(f"https://{middle}host/x{end}")
    assert redact(once) == once


def test_no_secret_lands_anywhere_and_the_program_still_gets_each(axs):
    write(axs.work / "site/entry.yaml", "tags: site\nservice_token: canary-5")
    program = """
        seen = [request["github_token"], request["url"], request["s"]["service_token"]]
        print(seen, os.environ["APP_SECRET_KEY"], os.environ["AXS_SECRET_URL"])
        result.update(count=str(seen).count("canary"), github_token=request["github_token"])
    """
    yaml = "provides: job\nparameters: {github_token: , secret_key: , url: }\nneeds: {s: site}"
    axs.recipe("job", yaml, program)
    query = "job,github_token=canary-1,secret_key=canary-2,url=https://u:canary-3@h/x?key=canary-4"
    query += ",label.deploy_token=canary-6"
    done = axs.run("byquery", query, ",", "lock", "a.lock", env={"APP_SECRET_KEY": "canary-789"})
    assert axs("--strict", "byquery", query, ",", "get", "count") == 3
    assert mentions(axs.fails("export", "job", "a.tar"), "site", "secret")
    axs("export", "job", "a.tar", "--dependencies-")
    places = [axs.work / "results", axs.home / "a.lock", axs.home / "a.tar"]
    assert "canary" not in everything_under(*places) + done.stderr
    assert "has to be given again" in axs.run("reproduce", "a.lock", status=1).stderr


def test_a_classic_product_keeps_no_secret_and_is_found_again(axs):
    code = "def make(hf_token, __record_entry__):\n"
    code += "    return __record_entry__.plant('length', len(hf_token)).save()"
    axs.entry("rule", {"_producer_rules": [[["job"], [["make"]]]]}, code)
    query = "job,hf_token=canary-1,url=https://ada:canary-2@h/x"
    assert axs.get(query, "length") == 8
    assert axs.name(query) != axs.name(query.replace("ada", "bob"))
    assert len(axs("list", "job")) == 2
    assert "canary" not in everything_under(axs.work)


@pytest.mark.parametrize(
    "condition", ["db=postgres://{}@db/x", "db=https://{}:pw@h/", "db=s3://b?key={}", "gh_token={}"]
)
def test_two_users_queries_stay_two(axs, condition):
    yaml = "provides: who\nparameters: {db: {default: null}, gh_token: {default: null}}"
    program = "result['is_ada'] = 'ada' in os.getenv('AXS_SECRET_DB', str(request['gh_token']))"
    axs.recipe("who", yaml, program)
    names = ["ada", "bob", "ada"]
    assert [axs.get(f"who,{condition.format(n)}", "is_ada") for n in names] == [True, False, True]
    assert len(axs.starts("who")) == 2


def test_redaction_leaves_values_alone_and_says_so_where_it_cannot(axs):
    values = {
        "t": "ends with <|endoftext|>",
        "u": "see https://a@h/p?sig=1&x=2 ok?",
        "w": "postgres",
    }
    axs.recipe("job", "provides: job", f"result.update({values!r}, echo=os.getenv('MY_TOKEN'))")
    env = {"EOS_TOKEN": "<|endoftext|>", "DB_PASSWORD": "postgres"}
    assert axs("byquery", "job", ",", "slice", *values, env=env) == values
    done = axs.run("byquery", "job", "--fresh+", ",", "get", "echo", env={"MY_TOKEN": "canary-123"})
    assert (done.stdout, "a secret was reported in echo" in done.stderr) == ("***\n", True)


@pytest.mark.parametrize("name", ["x$(touch ran)", "x;touch ran", "x`touch ran`", "x'*' !"])
def test_a_name_with_shell_syntax_is_completed_as_text_and_is_not_imported(axs, name):
    axs.recipe("toy", "provides: toy")
    axs.path("toy").rename(axs.work / "results" / name)
    word = axs.run("--complete", "byname x").stdout.strip("\n")
    typed = subprocess.check_output(["bash", "-c", f"printf %s {word}"], cwd=axs.home, text=True)
    assert typed == name
    axs("export", "toy", "toy.tar")
    env = {"AXS_WORK_COLLECTION": axs.home / "other"}
    assert "that a shell would act on" in axs.fails("import", "toy.tar", env=env)
    assert axs("list", env=env) == []


def test_sigterm_stops_what_a_program_has_asked_for_in_turn(axs):
    axs.recipe("inner", "provides: inner", "time.sleep(120)")
    ask = (
        'import subprocess; subprocess.run([sys.executable, "-m", "axs_core", "byquery", "inner"])'
    )
    axs.recipe("outer", "provides: outer", ask)
    with axs.start("byquery", "outer") as child:
        (inner,) = wait_until(lambda: axs.starts("inner"))
        child.send_signal(signal.SIGTERM)
        child.communicate(timeout=30)
    assert not is_alive(inner)
    assert axs.states() == ["failed", "failed"]


@pytest.fixture
def open_folder():
    """With a copy of axs, and a Python, that any user can run."""
    python = "/usr/bin/python3"
    is_usable = os.path.exists(python) and os.geteuid() == 0
    is_the_same = f"import sys; sys.exit(sys.version_info[:2] != {sys.version_info[:2]})"
    if not is_usable or subprocess.call([python, "-c", is_the_same]):
        pytest.skip("it takes root, and this version of Python as /usr/bin/python3")
    import msgspec
    import packaging
    import rich
    import yaml

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        folder.chmod(0o755)
        packages = [Path(module.__file__).parent for module in (msgspec, packaging, rich, yaml)]
        for source in (ROOT / "axs_core", ROOT / "recipes", *packages):
            shutil.copytree(source, folder / "code" / source.name)
        yield folder


@pytest.mark.parametrize("mode", [0o775, 0o2775])
def test_two_users_with_umask_022_share_a_collection_and_a_team_cache(open_folder, mode):
    group = 61000
    for name in ("work", "team", "second", "caches"):
        (open_folder / name).mkdir()
        os.chown(open_folder / name, -1, group)
        (open_folder / name).chmod(mode)
    script = 'mkdir -p part; echo $0 >> part/log; [ -z \\"$FAIL\\" ]'
    yaml = "provides: job\nresumable: true\nparameters: {n: {type: int}}\n"
    write(open_folder / "work/job/recipe.yaml", yaml + f'run: [sh, -c, "{script}", "${{n}}"]')

    def user(uid):
        axs = Axs(open_folder, ["/usr/bin/python3", "-m", "axs_core"])
        axs.env |= {
            "PYTHONPATH": f"{open_folder}/code",
            "AXS_CACHE_DIR": f"{open_folder}/caches/{uid}",
        }
        who = {"user": uid, "group": uid, "extra_groups": [group], "umask": 0o022}
        return lambda *words, **options: axs.run("--json", *words, **who, **options).stdout

    ada, bob = user(61001), user(61002)
    ada("byquery", "job,n=1")
    ada("byquery", "job,n=2", env={"FAIL": 1}, status=1)
    ada("push", "job,n=1", "team")
    for query in ("job,n=1", "job,n=2", "job,n=3"):
        bob("byquery", query)
    bob("byquery", "job,n=1", "--fresh+")
    assert '"deleted": true' in bob("gc", "--superseded+", "--yes+")
    bob("push", "job", "team")
    ada("pull", "job,n=2", "team", env={"AXS_WORK_COLLECTION": open_folder / "second"})
    bob("pull", "job", "team", env={"AXS_WORK_COLLECTION": open_folder / "second"})
    assert ada("remove", "job", "--yes+").count('"deleted": true') == 3


@pytest.mark.parametrize("secret", ["api_key=canary-1", "url=http://h/?sig=canary-1"])
def test_update_does_not_make_a_result_again_without_its_secret(axs, secret):
    yaml = "provides: {}\nparameters: {{api_key: {{default: null}}, url: {{default: null}}}}\n"
    program = "result['v'] = 'canary' in str(dict(os.environ)), {}"
    axs.recipe("inner", yaml.format("inner"), program.format(1))
    need = "needs: {i: 'inner,api_key=${api_key},url=${url}'}"
    axs.recipe("outer", yaml.format("outer") + need, "result['v'] = request['i']['v']")
    axs.name(f"outer,{secret}")
    axs.recipe("inner", yaml.format("inner"), program.format(2))
    assert "has to be given again" in axs.fails("update")
    anonymous = "outer" if "api_key" in secret else "outer,url=http://h/"
    assert "has to be given again" in axs.fails("update", anonymous, status=2)
    axs("update", f"outer,{secret}")
    assert axs("--strict", "byquery", f"outer,{secret}", ",", "get", "v") == [True, 2]


@pytest.mark.parametrize("declared", ["cred: {secret: true}", "my_token: {}"])
def test_a_secret_that_a_recipe_passes_to_its_need_is_not_stored_there(axs, declared):
    name = declared.partition(":")[0]
    program = "print(request['where']); result['v'] = request['where'].endswith('canary-1')"
    axs.recipe("inner", "provides: inner\nparameters: {where: }", program)
    yaml = f"provides: outer\nparameters: {{{declared}}}\nneeds: {{i: 'inner,where=h/${{{name}}}'}}"
    axs.recipe("outer", yaml, "result['v'] = request['i']['v']")
    for _ in range(2):
        assert axs("--strict", "byquery", f"outer,{name}=canary-1", ",", "get", "v") is True
    assert "canary" not in everything_under(axs.work / "results")


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("http://h/#access_token=canary", "http://h/#access_token=***"),
        ("http://git:can/ary@h/x", "http://git@h/x"),
        ("http://h:80/pkg@1?v=2", "http://h:80/pkg@1?v=2"),
        ("http://[::1]:80/pkg@1", "http://[::1]:80/pkg@1"),
    ],
)
def test_what_is_stored_of_a_url(url, stored):
    assert re.sub(r"(?<=\*\*\*)\w+", "", redact(url)) == stored


def test_a_log_hides_a_secret_in_its_escaped_spellings():
    secret = "can\\ary-é/1"
    assert (
        Scrubber([secret])(f"{json.dumps(secret)} {secret!r} {quote(secret, '')}")
        == "\"***\" '***' ***"
    )
