"""Model-written rows and responses for each of MLPerf's tasks, many of them awkward.

`fixtures/official_scores.json` holds the figures that MLCommons' scripts give for them.
"""

import base64
import json
import pickle
import random
import uuid
import zlib
from array import array

from support import json_lines, write

HARMONY = ["<|channel|>", "<|message|>", "<|end|>", "<|start|>", "<|return|>", "<|constrain|>"]
CHOICES = [
    *("Answer: {x}", "ANSWER: ({x})", "answer={x}", "Final Answer {x}.", "finalanswer: {x}"),
    *("The answer is {x}", "Answer: {y}. No wait. Answer: {x}", "Answer: {x}. Or {y}", "{x}"),
    *("**Answer:** {x}", "**{x}**", "Answer: **{x}**", "Answer:\\n{x}", "['Answer: {x}']", ""),
    *(
        "Answer: {x}{y}",
        "Answer: {x}é",
        "Answer: {x}2",
        "Answers: {x}",
        "Answer. {x}",
        "({x}) is it",
    ),
    *("I think it is a case of {x}", "{x} is what I pick", "Answer:\n\n  ( {x} )\n", "1. {x}"),
    *("Answer: \\boxed{{{x}}}", "_answer: {x}", "Answer: answer {x}", "answer{x}", "Answer: K"),
    *(
        '["{x}"]',
        "Answer: {x}_",
        "Answer: \u017f {x}",
        "Answer: \u0131",
        "It\\'s {x}",
        "Answer: {x}\u212a",
    ),
]
NUMBERS = [
    *("\\boxed{{{x}}}", "\\boxed{{ {x} }}", "\\boxed{{0{x}}}", "\\boxed{{{y}}} or \\boxed{{{x}}}"),
    *("Answer: {x}", "answer:{x}\n", "Answer: {x}.", "Answer: {x}.0", "Answer: {x}th", "{x}", ""),
    *("Answer: {x}\n\\boxed{{{y}}}", "\\boxed{{\\text{{{y}}}}} Answer: {x}", "**Answer:** {x}"),
    *(
        "\\boxed{{{x}}} \\boxed{{1000}}",
        "Answer: {x},000",
        "Answer: -{x}",
        "Answer: {x} Answer: 7.",
    ),
    *(
        "\\boxed{{{x}}} \\boxed{{x}}",
        "\\boxed{{٤٢}}",
        "\\boxed{{" + "9" * 5000 + "}}",
        "Answer: {x}_",
    ),
]
MATHS = [
    *[
        ("\\frac{1}{2}", given)
        for given in ("\\frac12", "0.5", "\\dfrac{1}{2}", "2/4", "1/2", ".5")
    ],
    *[("6", given) for given in ("6", "6.0", "12/2", "x=6", "6\\text{ cm}", "7", "", "6^\\circ")],
    *[("2\\sqrt{2}", given) for given in ("\\sqrt{8}", "2\\sqrt2", "2.828", "\\sqrt{2}\\cdot 2")],
    *[("(1,2)", given) for given in ("(1, 2)", "[1,2]", "(2,1)", "\\left(1,2\\right)", "1,2")],
    *[("x^2+2x+1", given) for given in ("(x+1)^2", "1+2x+x^2", "x^{2}+2x+1", "(x-1)^2", "1/0")],
    *[("10,\\!000", given) for given in ("10000", "10,000", "10^4", "1e4", "\\$10,\\!000")],
    *[("\\text{Evelyn}", given) for given in ("Evelyn", "\\text{evelyn}", "Eve", "{", "}{")],
    *[("\\frac{\\pi}{2}", given) for given in ("\\pi/2", "\\frac{1}{2}\\pi", "90", "exit()")],
]
BOXES = ["\\boxed{%s}", "So $\\boxed{ %s }$.", "\\boxed{3} but no: \\boxed{%s}", "\\boxed{%s", "%s"]
# Programs for the problem "sum", which reads a count and then that many numbers, one a line.
_BODY = "print(sum(int(input()) for _ in range(int(input()))))"
_READ = "print(sum(map(int, %s.split()[1:])))"
READING = [
    *(_BODY, _BODY.replace("sum", "max"), _BODY + "\nprint()", _BODY + "\nprint(0)", "def f(:"),
    *(_BODY.replace("print(", "print(1.0 * "), _BODY.replace("print(", "print(1e-9 + ")),
    *(f"{_BODY}\n{end}" for end in ("exit()", "quit()", "sys.exit(3)", "1 / 0", "os._exit(0)")),
    *(_READ % source for source in ("sys.stdin.read()", "open(0).read()", "stdin.read()")),
    *(_READ % source for source in ("sys.stdin.buffer.read()", "''.join(sys.stdin)")),
    *(_READ % source for source in ("' '.join(sys.stdin.readlines())", "stdin.buffer.read()")),
    *(_READ % source for source in ("' '.join(stdin)", "(sys.stdin.read() and sys.stdin.read())")),
    *(f"input = {r}.readline\n{_BODY}" for r in ("sys.stdin", "sys.stdin.buffer", "stdin")),
    *(f"from sys import stdin\n{_BODY}".replace("input", "stdin.readline"), "import sys"),
    *(_BODY.replace("print(", f"{out}.write('%d' % ") for out in ("sys.stdout", "stdout")),
    _BODY.replace("print(", "sys.stdout.buffer.write(b'%d' % "),
    f"def main():\n    {_BODY}\n\nif __name__ == '__main__':\n    main()",
    f"def main():\n    {_BODY}\n\nif __name__ == '__main__':\n    main()\npass",
    f'if __name__ == "__main__":\n    import os\n    {_BODY}\nelse:\n    print(1)',
    f"n = 0\ndef f():\n    global n\n    n += 1\nf()\n{_BODY}",
    f"n = 0\ndef f():\n    nonlocal n\n    n += 1\nf()\n{_BODY}",
    f"class Solution:\n    pass\n{_BODY}",
    f"# class Solution\n{_BODY}",
    *(f"{line}\n{_BODY}" for line in ("import resource", "from __future__ import annotations")),
    *(f"{line}\n{_BODY}" for line in ("from math import *", "import numpy", "str(10**9000)")),
    *(f"{line}\n{_BODY}" for line in ("import os; os.getcwd()", "pow(2, 3, 5)", "deque([inf])")),
    f"f = lambda n: n and f(n - 1)\nf(30000)\n{_BODY}",
    f"x: Unknown = 1\ndef f(a: Unknown): pass\n{_BODY}",
    f"{_BODY}\nsys.stdout.close()",
    f"import threading\nt = threading.Thread(target=lambda: {_BODY})\nt.start()\nt.join()",
]
# And for "pair", a function that gives the least and the greatest of a list, plus a number.
_METHOD = "class Solution:\n    def pair(self, nums: List[int], k: int):\n        %s"
_PAIR = "min(nums) + k, max(nums) + k"
CALLED = [
    *(_METHOD % f"return {value}" for value in (f"[{_PAIR}]", _PAIR, f"[({_PAIR})]", "[1, 4]")),
    *(_METHOD % f"return {value}" for value in (f"[x * 1.0 for x in ({_PAIR})]", f"{{{_PAIR}}}")),
    *(
        _METHOD % f"{first}; return {_PAIR}"
        for first in ("print('x' * 999)", "exit()", "Counter()")
    ),
    _METHOD % f"import numpy; return numpy.array([{_PAIR}])",
    _METHOD.replace("pair", "other") % f"return {_PAIR}",
    *(
        f"def pair(nums, k): return {_PAIR}{more}"
        for more in ("", "  # class Solution", "\ninput()")
    ),
    f"def pair(nums, k): return {_PAIR}\nif __name__ == '__main__': 1 / 0",
    f"seen = []\ndef pair(nums, k):\n    seen.append(1)\n    return len(seen) < 2 and ({_PAIR})",
    f"from __future__ import annotations\ndef pair(nums, k): return {_PAIR}",
]
FENCES = [
    *("```python\nprint(0)\n```\nBetter:\n```python\n%s\n```", "```\n%s\n```", "```py\n%s\n```"),
    *("```python\n%s\n```\nUse:\n```python\nprint(0)\n```", "```python\n%s", "```Python\n%s\n```"),
    *("```python\n%s\n```\nIt prints:\n```\n6\n```", "```python3\n%s\n```", "%s", "```python```%s"),
]
CHANNELS = [
    "<|channel|>analysis<|message|>{draft}<|end|><|start|>assistant<|channel|>final<|message|>"
    "{text}<|return|>",
    "<|channel|>analysis<|message|>{text}<|end|><|channel|>final<|message|>Done so.<|return|>",
    "<|channel|>final json<|message|> {text}",
    "<|channel|>final <|constrain|>json<|message|>{text}<|return|>{draft}",
    "<|channel|>final<|message|>{text}<|return|><|channel|>final<|message|>{draft}",
    "<|channel|>analysis<|message|>{draft} {text}",
    "{text}",
]
WORDS = [
    "the",
    "bridge",
    "was",
    "closed",
    "on",
    "Monday.",
    "Inspectors",
    "are",
    "running",
    "tests!",
    "Dr.",
    "Lee",
    "said",
    "it's",
    "safe",
]
# References for ROUGE. Their abbreviations, numbers and quotes make sentences hard to split.
SUMMARIES = [
    "The bridge was closed on Monday. Inspectors are running tests. Dr. Lee said it's safe.",
    "Prices rose 3.5% in Jan. and fell in Feb. The U.S. market lost $1,200.50 a head!",
    'Mr. Okafor asked: "Who goes there?" Nobody answered... He waited (for an hour). He left.',
    "Ferries resume today .\nCrews were flying in supplies .\nJ. R. Moss thanked the islanders .",
    "  Café owners in São Paulo are naïvely hopeful. 東京 is next.\n",
    "1. Boil the water. 2. Add rice, salt, etc. Then cover it.",
    "Yes",
]
# What a response may make of its reference.
REWRITES = [
    lambda text: text,
    lambda text: "",
    lambda text: " ?! ",
    lambda text: f"\n {text.upper()}\t\n",
    lambda text: text.lower().replace("ing ", "ed ").replace("s ", " "),
    lambda text: ". ".join(reversed(text.split(". "))),
    lambda text: " ".join(reversed(text.split())),
    lambda text: text[: len(text) // 2],
    lambda text: f"{text}  {text}\n\nIn short , that is n't all .",
    lambda text: text.replace(". ", ".").replace(" ", "-"),
    lambda text: text.replace(" ", "\n", 3).replace(" ", "<|end|> ", 2),
]
WORD_PROBLEMS = [
    *[("18", text) for text in ("The answer is 18.", "The answer is $18.00", "18", "", "eighteen")],
    *[("18", f"The answer is {text}") for text in ("18, not 8", "8 or 18", "-18", "1 8", "1,8")],
    *[("18", f"So 18. {text}") for text in ("The answer is unclear", "the answer is 7", "Or 7.")],
    *[("18", f"The answer is 18.{gap}Q: 2+2? The answer is 4.") for gap in ("\n", " ", "\n\n")],
    *[("5600", text) for text in ("The answer is 5,600.", "5 600", "5.600", "5.6e3", ",5600")],
    *[("-2.5", text) for text in ("It is -2.50", "It is \u22122.5", "3-2.5", "- 2.5", "-5/2")],
    *[("0.5", ".5"), ("0", "no idea"), ("0", "-0"), ("42", "٤٢"), ("5,600", "5,600"), (" 7 ", "7")],
]
# Each MBXP language's tests of a function NAME that must give 3, and responses to them.
_CLOSE = "\n```\nThat returns 3."
PROGRAMS = {
    "python": (
        "def check(f):\n    assert f() == 3\n",
        *(f"def NAME(): return {end}" for end in ("3", "4", "3.0", f"3{_CLOSE}", "(", "input()")),
        *("\n   def NAME(): return 3", "```python\ndef NAME(): return 3\n```", ""),
        *("a\\_b = 3\ndef NAME(): return a_b", "def other(): return 3"),
        *(f"def NAME(): return 3\n{end}" for end in ("raise SystemExit(0)", "print('é' * 999)")),
        "def NAME(): return 3\nif __name__ == '__main__': 1 / 0",
    ),
    "cpp": (
        "\nint main() { return NAME() != 3; }",
        *(f"int NAME() {{ return {end}" for end in (f"3; }}{_CLOSE}", "4; }", "3 }")),
        "int NAME() { return 3; }\nint main() {}",
    ),
    "ruby": (
        "\nraise 'wrong' unless NAME == 3",
        *(f"def NAME\n  {end}" for end in (f"3\nend{_CLOSE}", "4\nend", "3", "4\nend\nexit")),
    ),
    "php": (
        "\nif (NAME() != 3) throw new Exception();",
        *(f"<?php function NAME() {{ return {end}" for end in (f"3; }}{_CLOSE}", "4; }", "3")),
        "function NAME() { return 4; }",
    ),
    "javascript": (
        '\nif (!require("lodash").isEqual(NAME(), 3)) throw "wrong";',
        *(f"const NAME = () => {end}" for end in (f"3;{_CLOSE}", "'3';", "{", "3; NAME()")),
    ),
    "typescript": (
        "\nimport * as assert from 'assert'\nassert.deepEqual(NAME(), 3)",
        *(f"const NAME = (): string => {end}" for end in (f"3;{_CLOSE}", "'4';")),
    ),
}


def problems():
    """As LiveCodeBench's files have them."""

    def problem(name, kind, public, private, metadata):
        def listed(tests):
            return json.dumps([{"input": i, "output": o, "testtype": kind} for i, o in tests])

        packed = base64.b64encode(zlib.compress(pickle.dumps(listed(private)))).decode()
        return {
            **dict.fromkeys(
                ["question_title", "question_content", "contest_id", "starter_code"], ""
            ),
            "platform": "atcoder",
            "difficulty": "easy",
            "contest_date": "2024-01-01T00:00:00",
            "question_id": name,
            "public_test_cases": listed(public),
            "private_test_cases": packed,
            "metadata": json.dumps(metadata),
        }

    return [
        problem("sum", "stdin", [("3\n1\n2\n3\n", "6\n")], [("2\n-5\n50", " 45 \n\n")], {}),
        problem(
            "pair",
            "functional",
            [("[3, 0, 2]\n1", "[1, 4]")],
            [("[7]\n-7", "[0, 0]")],
            {"func_name": "pair"},
        ),
    ]


def _choices(chance, letters, count):
    for number in range(count):
        x, y = chance.sample(letters, 2)
        text = CHOICES[number % len(CHOICES)].format(x=chance.choice([x, x, x.lower()]), y=y)
        yield chance.choice([x, x, x.lower(), y, letters[0], letters[-2]]), text


def _numbers(chance, count):
    for number in range(count):
        x, y = chance.choice([0, 42, 42, 70, 999]), 13
        yield chance.choice([x, x, x, y]), NUMBERS[number % len(NUMBERS)].format(x=x, y=y)


def _programs():
    both = [*(("sum", code) for code in READING), *(("pair", code) for code in CALLED)]
    fenced = [("sum", fence % READING[0]) for fence in FENCES]
    return [(name, f"Here:\n```python\n{code}\n```") for name, code in both], fenced


def _rows(kind, pairs):
    return [{"dataset": kind, "ground_truth": str(a), "response": text} for a, text in pairs]


def deepseek_r1():
    chance, (programs, fenced) = random.Random(1), _programs()
    boxed = [
        (truth, box % given) for truth, given in MATHS for box in (BOXES[0], chance.choice(BOXES))
    ]
    return [
        *_rows("gpqa", _choices(chance, "ABCD", 72)),
        *_rows("mmlu_pro", _choices(chance, "ABCDEFGHIJ", 108)),
        *_rows("aime1983", _numbers(chance, 66)),
        *_rows("livecodebench", programs + fenced),
        *_rows("math500", boxed),
    ]


def gpt_oss():
    """Some rows are answered twice, and some kinds have no repeats."""
    chance, (programs, fenced) = random.Random(2), _programs()

    def in_channels(pairs, draft):
        return [(a, chance.choice(CHANNELS).format(text=text, draft=draft)) for a, text in pairs]

    code = in_channels([*fenced * 4, *programs[-3:], programs[-len(CALLED)]], "```python\n1/0\n```")
    rows = [
        *_rows("gpqa_diamond", in_channels(_choices(chance, "ABCD", 216), "Maybe Answer: B.")),
        *_rows("GPQA_main", in_channels(_choices(chance, "ABCD", 12), "Hm.")),
        *_rows("aime25", in_channels(_numbers(chance, 66), "Try \\boxed{42}.")),
        *_rows("livecodebench_v6", code),
    ]
    return _some_answered_twice(rows, "A")


def llama3_1_405b():
    chance, rows = random.Random(3), []

    def prose(most):
        return " ".join(chance.choices(WORDS, k=chance.randrange(most)))

    for _ in range(110):
        a, b, c = (str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(3))
        found = [a, a.upper(), f"{a} and {b}", f"{b}, {a}", c, a[:-1], f"x{a}y", "", f"{a} {b} {c}"]
        rows.append(("niah_em", chance.choice([a, f"{a}|{b}", "none"]), chance.choice(found)))
        rows.append(("rouge", prose(60), chance.choice([prose(80), prose(4), "", " 東京 "])))
        target = chance.choice(["New York|NYC", "green", "It is. So it is", "a||b", "Dr. Lee"])
        said = ["nyc", "new  york!", "York", "", "Green.", "gre en", "It is. So", "no", "dr.lee"]
        form = ["%s", "Answer: %s", "Answer: green. Answer: %s", "answer: %s", "Yes. Answer:\n%s "]
        rows.append(("qa_em", target, chance.choice(form) % chance.choice(said)))
    rows = [{"metric": kind, "gt_output": truth, "response": text} for kind, truth, text in rows]
    return _some_answered_twice(rows, "no")


def llama2():
    """Llama 3.1 8B and GPT-J are scored on the same rows."""
    rows = [{"output": text, "response": edit(text)} for text in SUMMARIES for edit in REWRITES]
    return _some_answered_twice(rows, "It was logged twice.")


llama3_1 = gptj = llama2


def mixtral():
    rows = [("OpenOrca", "text", row["output"], row["response"]) for row in llama2()]
    rows += [("GSM8K", "sum", target, text) for target, text in WORD_PROBLEMS]
    for language, (tests, *responses) in PROGRAMS.items():
        for number, response in enumerate(responses):
            texts = (text.replace("NAME", f"f_{number}") for text in (tests, response))
            rows.append(("MBXP", f"{language}_f_{number}", *texts))
    rows.append(("MBXP", "cobol_f", "", "A language that is left out of the score."))
    columns = ("dataset", "id", "gt_output", "response")
    return _some_answered_twice([dict(zip(columns, row, strict=True)) for row in rows], "18")


def _some_answered_twice(rows, again):
    return [row | {"again": again} if number % 50 == 0 else row for number, row in enumerate(rows)]


def save(rows, folder, tokenizer, id_type="i"):
    """Returns the conditions by which `scored` finds the rows, their log and the tokenizer."""
    tokenizer = type(tokenizer)(tokenizer_object=_copy(tokenizer), eos_token=tokenizer.eos_token)
    tokenizer.add_special_tokens({"additional_special_tokens": HARMONY})
    tokenizer.save_pretrained(folder / "tokenizer")
    texts = [
        (n, row[key]) for key in ("response", "again") for n, row in enumerate(rows) if key in row
    ]
    log = []
    for number, text in texts:
        ids = [
            *tokenizer.encode(text, add_special_tokens=False),
            *[tokenizer.eos_token_id][: number % 2],
        ]
        data = array(id_type, ids).tobytes().hex()
        log.append({"seq_id": len(log), "qsl_idx": number, "data": data, "token_count": len(ids)})
    write(folder / "log.json", "[\n" + ",\n".join(map(json.dumps, log)) + "\n]\n")
    write(folder / "rows.jsonl", json_lines(rows))
    write(folder / "problems.jsonl", json_lines(problems()))
    names = {"accuracy_log": "log.json", "dataset": "rows.jsonl", "tokenizer": "tokenizer"}
    names["livecodebench"] = "problems.jsonl"
    return ",".join(f"{key}_path={folder / name}" for key, name in names.items())


def _copy(tokenizer):
    return type(tokenizer.backend_tokenizer).from_str(tokenizer.backend_tokenizer.to_str())
