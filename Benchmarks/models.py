"""The workloads of runnel bench chat."""
import contextlib
import json
import os
import time
import urllib.request

import peers
from fanout import Server
from harness import MIB, RUNNEL, run, spare_port


def large_prompt_sets(site):
    """A ShareGPT file of 700 MB, as one array."""
    path, talk = site.root / "sharegpt.json", [{"from": who, "value": 'Why are there "tides"?\n' * size} for who, size in (("human", 30), ("gpt", 70)) * 3]
    with open(path, "w") as file:
        file.write("[")
        while file.tell() < 700e6:
            file.write(json.dumps({"id": file.tell(), "conversations": talk}, indent=2) + ",\n")
        file.write('{"conversations": []}]')
    result = run(RUNNEL, "bench", "chat", "--prompts", path, "--turns", 3, "--count", 3, "--max-tokens", 1, "--format", "json")
    print(f"{path.stat().st_size / MIB:.0f} MiB of prompts: {result.seconds:.1f} s, {result.peak_mib:.0f} MiB")
    assert result.code == 0 and json.loads(result.output)["completed"] == 3 and result.peak_mib < 100


def token_lengths(_):
    """Lengths, prefixes and formats against llama-server, with the GGUF file that MODEL names."""
    port = spare_port()
    with contextlib.closing(Server(port, peers.llama_server(), "--model", os.environ["MODEL"], "--port", port, "--ctx-size", 4096, "--parallel", 1)):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while True:
            with contextlib.suppress(OSError), opener.open(f"http://127.0.0.1:{port}/health"):
                break
            time.sleep(0.1)

        def chat(path, *flags):
            result = run(RUNNEL, "bench", "chat", f"http://127.0.0.1:{port}{path}", "-s", "--count", 10, "--output-tokens", 8, *flags, "--format", "json")
            report = json.loads(result.output)
            assert result.code == 0 and report["output_tokens"] == 80 and report["short_answers"] == 0, report
            return report

        for path in ("/v1/chat/completions", "/v1/completions", "/v1/responses"):
            for lengths, mean in (("64", 64), ("500", 500)):
                counted = chat(path, "--input-tokens", lengths)["input_tokens"] / 10
                print(f"{path}: --input-tokens {lengths} has a mean of {counted}")
                assert abs(counted / mean - 1) <= 0.03
        plain, shared = (chat("/v1/chat/completions", "--input-tokens", 100, *flags)["cached_input_tokens"] for flags in ((), ("--prefix-tokens", 400)))
        print(f"cached tokens in ten requests: {plain} without a prefix, and {shared} with one of 400")
        assert abs((shared - plain) / (9 * 400) - 1) <= 0.03
