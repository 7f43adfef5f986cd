import json
from typing import Any
from urllib.request import Request, urlopen


class Service:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.url, self.concurrency = settings["predict_url"], settings["concurrency"]
        self.ignore_eos = settings["ignore_eos"]

    def generate(self, prompt_ids: list[int], max_new_tokens: int) -> Any:
        instance = {"ids": prompt_ids, "count": max_new_tokens, "ignore_eos": self.ignore_eos}
        body = json.dumps({"instances": [instance]}).encode()
        request = Request(self.url, body, {"Content-Type": "application/json"})
        with urlopen(request, timeout=600) as response:
            return json.load(response)["predictions"][0]


load = Service
