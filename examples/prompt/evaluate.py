"""Scores prompt.md on the tickets, with a model behind an OpenAI-compatible endpoint."""

import csv
import json
import os
import urllib.request
from pathlib import Path


def ask(prompt: str, ticket: str) -> tuple[str, int]:
    """Returns the model's answer and the tokens that it took."""
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": ticket}]
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"].rstrip("/") + "/chat/completions",
        json.dumps({"model": os.environ["MODEL"], "messages": messages}).encode(),
        {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', 'none')}"},
    )
    with urllib.request.urlopen(request, timeout=120) as response:
        reply = json.load(response)
    usage = reply["usage"]
    return reply["choices"][0]["message"]["content"], usage["prompt_tokens"] + usage["completion_tokens"]


def main() -> None:
    prompt = Path("prompt.md").read_text()
    cases = list(csv.DictReader(Path("tickets.tsv").read_text().splitlines(), delimiter="\t"))
    passes = tokens = 0
    for case in cases:
        answer, used = ask(prompt, case["ticket"])
        passed = answer.strip().rstrip(".").lower() == case["team"]
        print(f"CASE {case['id']}={'pass' if passed else 'fail'}")
        passes += passed
        tokens += used
    print(f"METRIC pass_rate={passes / len(cases)}")
    print(f"METRIC tokens={tokens / len(cases)}")


main()
