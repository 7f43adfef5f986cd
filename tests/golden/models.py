"""Converted and quantised tensors, and evaluations of a model."""

from support import json_lines

from golden.bench import about, checksum

TEXT = "The bridge was closed on Monday.\nInspectors are running tests in the rain.\n"
HARNESS_TASK = """
task: last_word
dataset_path: json
dataset_kwargs: {data_files: {test: rows.jsonl}}
test_split: test
output_type: loglikelihood
doc_to_text: start
doc_to_target: end
metric_list: [{metric: perplexity}, {metric: acc}]
"""


def _tensors(folder):
    import torch
    from safetensors.torch import load_file

    return {
        name: f"{tensor.dtype} {list(tensor.shape)} "
        + checksum(tensor.flatten().view(torch.uint8).numpy().tobytes())
        for path in sorted(folder.glob("*.safetensors"))
        for name, tensor in sorted(load_file(path).items())
    }


def checkpoints(bench):
    import torch
    from safetensors.torch import load_file

    weights = load_file(bench.model / "model.safetensors")
    state = {"model": {f"_orig_mod.{name}": tensor for name, tensor in weights.items()}, "step": 3}
    torch.save(state, path := bench.home / "training.pt")
    converted = bench.make("converted", checkpoint_path=path, config_path=bench.model)
    yield "convert_checkpoint", "bfloat16", _tensors(converted.path)
    yield "quantize_model", "int8", _tensors(bench.make("quantized", model_path=bench.model).path)


def _figures(result):
    return {
        figure["name"]: about([figure["value"]], 1e-3 * abs(figure["value"]))
        for figure in result["figures"]
    }


def evaluations(bench):
    model, text = {"model_path": bench.model, "device": "cpu"}, bench.write("text.txt", TEXT)
    result = bench.make("perplexity,window=16,stride=6", text_path=text, **model)
    yield "perplexity", "sliding window", _figures(result)

    query = "generation,max_new_tokens=8,top_k=5,repetition_penalty:=1:1.5,chat+"
    result = bench.make(query, prompts_path=text, **model)
    output = {"figures": _figures(result), "responses": result.records("generations.jsonl")}
    yield "generation", "greedy and sampled", output

    rows = [{"start": line[:20], "end": line[20:26].strip()} for line in TEXT.splitlines()]
    bench.write("harness/rows.jsonl", json_lines(rows))
    folder = bench.write("harness/last_word.yaml", HARNESS_TASK).parent
    result = bench.make("lm_eval,tasks=last_word", include_path=folder, **model)
    yield "lm_eval", "likelihoods", _figures(result)


CASES = [checkpoints, evaluations]
