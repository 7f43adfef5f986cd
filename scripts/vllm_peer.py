"""Answers each line of prompts on stdin with a line of vLLM's tokens. sut_peers.py starts it."""

import json
import os
import sys


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # vLLM logs to stdout.
    from vllm import LLM, SamplingParams  # type: ignore[import-not-found]

    model_path, dtype = sys.argv[1:]
    engine = LLM(model_path, dtype=dtype, max_model_len=2048, enable_prefix_caching=False)
    for line in sys.stdin:
        batch = json.loads(line)
        outputs = engine.generate(
            [{"prompt_token_ids": tokens} for tokens, _ in batch],
            [SamplingParams(temperature=0, **settings) for _, settings in batch],
            use_tqdm=False,
        )
        print(json.dumps([list(o.outputs[0].token_ids) for o in outputs]), file=replies, flush=True)


if __name__ == "__main__":
    main()
