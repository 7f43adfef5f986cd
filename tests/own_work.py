"""A user's folder, outside the work collection, with a task, a metric, a system and a round."""

import textwrap

from support import json_lines, write

RUN = "loadgen_output,task=support,framework=echo"
ROWS = [
    {"Question": "yes please", "Answer": "yes please"},
    {"Question": "one two three four", "Answer": "one two three four"},
    {"Question": "no thanks", "Answer": "no thanks"},
    {"Question": "maybe so", "Answer": "never"},
]
# The echo system needs none of these, and transformers would spend seconds of each run on them.
UNNEEDED = "torch torchao sklearn scipy"
FILES = {
    "support/rows.jsonl": json_lines(ROWS),
    "support/entry.yaml": """\
        tags: [task]
        task_name: support
        dataset: rows.jsonl
        model: ../../tokenizer
        columns: {prompt: question, target: answer}
        max_new_tokens: 24
        metrics: [exact_match, "metrics.py:brevity"]
        targets: {exact_match: 50, brevity: 70}
        """,
    "support/metrics.py": """\
        def brevity(rows, responses):
            assert rows[0]["Question"] == rows[0]["question"]
            return {"brevity": 100 * sum(len(r.split()) <= 2 for r in responses) / len(rows)}
        """,
    "echo/entry.yaml": """\
        tags: [system]
        framework: echo
        code: system.py
        parameters:
          skip: {type: int, default: 0}
        """,
    "echo/system.py": """\
        class Echo:
            def __init__(self, settings):
                self.skip = settings["skip"]

            def generate(self, prompt_ids, max_new_tokens):
                yield from prompt_ids * 9 if self.skip < 0 else prompt_ids[self.skip :]

        def load(settings):
            return Echo(settings)
        """,
    "autumn/entry.yaml": """\
        tags: [mlperf_round]
        round_name: autumn
        seeds: {qsl: 11, sample_index: 22, schedule: 33}
        benchmarks: {support: support-qa}
        """,
}


class OwnWork:
    def __init__(self, axs, tokenizer_folder):
        self.folder = axs.home / "ours"
        (axs.home / "tokenizer").symlink_to(tokenizer_folder)
        for name, text in FILES.items():
            self.write(name, text)
        axs.env["AXS_OFFLINE"] = "1"
        axs.env["TEST_HIDDEN"] = UNNEEDED
        axs("attach", self.folder)

    def write(self, name, text):
        return write(self.folder / name, textwrap.dedent(text))

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        write(self.folder / name, text.replace(old, new))

    def add(self, name, line):
        write(self.folder / name, f"{(self.folder / name).read_text()}{line}\n")
