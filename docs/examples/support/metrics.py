def brevity(rows: list[dict[str, str]], responses: list[str]) -> dict[str, float]:
    brief = [len(response.split()) <= 5 for response in responses]
    return {"brevity": 100 * sum(brief) / len(brief)}
