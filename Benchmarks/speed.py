"""Runnel and its peers, in turn, on the same work. Each result is checked."""
import gzip
import json
import os
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from harness import BUILD, MIB, RUNNEL, make_file, run, sha256
from peers import PYTHON, SCRIPTS, node_server

LIBRARY = BUILD / "LibraryBenchmark"
TEXT = "w" * 61
ROUNDS = int(os.environ.get("ROUNDS", 5))


def compare(work, contenders, rounds=ROUNDS):
    """Each contender is a function that does the work, checks it and returns its seconds. The last is the peer."""
    times = {name: [] for name in contenders}
    # Whichever goes first pays for fresh pages of memory, so one run is not counted, and the order alternates.
    list(contenders.values())[-1]()
    for number in range(rounds):
        for name in reversed(contenders) if number % 2 else contenders:
            times[name].append(contenders[name]())
    *ours, (peer, theirs) = [(name, statistics.median(values)) for name, values in times.items()]
    for name, seconds in ours:
        print(f"{work}: {name} {seconds:.3f} s, {peer} {theirs:.3f} s: {seconds / theirs:.2f} of its time, {theirs / seconds:.1f} times its rate", flush=True)


def self_timed(count, size, *command):
    """A program that prints a count, a size and its own seconds."""
    def contender():
        words = run(*command).output.split()
        assert words[:2] == [str(count), str(size)], f"{command[0]} printed {words}"
        return float(words[2])
    return contender


def timed(is_right, *command, before=lambda: None):
    def contender():
        before()
        result = run(*command)
        assert result.code == 0 and is_right(result), f"{command[0]} got it wrong"
        assert command[0] != RUNNEL or result.peak_mib < 64, f"{result.peak_mib:.0f} MiB resident"
        return result.seconds
    return contender


def event_data(number):
    return f'{{"index":"{number:07}","delta":{{"text":"{TEXT}"}}}}'


def make_feed(site, count):
    """Events of 120 bytes each, on the wire. Returns the size of all their data."""
    size = 0
    with open(site.root / "feed.sse", "w") as feed:
        for number in range(count):
            data = event_data(number)
            assert feed.write(f"id: {number:07}\ndata: {data}\n\n") == 120
            size += len(data)
    return size


def events(site):
    count = 1_000_000
    size = make_feed(site, count)
    url, out = site.http + "/feed.sse", site.root / "out"
    command, clear = [RUNNEL, "sse", url, "--no-reconnect", "-o", out], lambda: out.unlink(missing_ok=True)
    compare("events", {
        "library, by batch": self_timed(count, size, LIBRARY, "batches", url),
        "library, by event": self_timed(count, size, LIBRARY, "events", url),
        "command": timed(lambda _: out.stat().st_size == size + count, *command, before=clear),
        "httpx-sse": self_timed(count, size, PYTHON, SCRIPTS / "httpx_events.py", url)})
    selected = lambda _: out.read_text() == (TEXT + "\n") * count  # noqa: E731
    compare("select", {
        "command": timed(selected, *command, "--select", ".delta.text", before=clear),
        "curl | sed | jq": timed(selected, "sh", "-c", f"curl -sN {url} | sed -n 's/^data: //p' | jq -r .delta.text >{out}", before=clear)})

    def counted(command, flag, wanted):
        return timed(lambda result: int(result.output) == wanted, "sh", "-c", f"{command} | wc {flag}")
    ours = f"{RUNNEL} sse {url} --no-reconnect"
    compare("against unparsed curl", {
        "data": counted(ours, "-c", size + count),
        "--select": counted(f"{ours} --select .delta.text", "-c", (len(TEXT) + 1) * count),
        "--format json": counted(f"{ours} --format json", "-l", count),
        "curl": counted(f"curl -sN {url}", "-c", 120 * count)})


def handlers(site):
    """Batches for a command, and a program for libjq, beside pipelines that save no position."""
    count, url, out, state = 200_000, site.http + "/feed.sse", site.root / "out", site.root / "state"
    make_feed(site, count)
    program = "{n: (.index | length), text: (.delta.text | ltrimstr(\"x\"))}"
    ours, data = [RUNNEL, "sse", url, "--no-reconnect"], f"curl -sN {url} | sed -n 's/^data: //p'"

    def writing(text, *command):
        return timed(lambda _: out.read_text() == text, *command, before=lambda: [path.unlink(missing_ok=True) for path in (out, state)])

    text = "".join(f"{event_data(number)}\n" for number in range(count))
    compare("batches of 1,000", {
        "command": writing(text, *ours, "--state", state, "--batch", 1000, "--exec", f"cat >>{out}"),
        "curl | sed | split": writing(text, "sh", "-c", f"{data} | SHELL=/bin/sh split -l 1000 --filter 'cat >>{out}'")})
    text = count * f'{{"n":7,"text":"{TEXT}"}}\n'
    compare("a program for libjq", {
        "command": writing(text, *ours, "--select", program, "-o", out),
        "curl | sed | jq": writing(text, "sh", "-c", f"{data} | jq -c '{program}' >{out}")})


def downloads(site):
    out, certificate = site.root / "out", site.root / "cert.pem"
    clear = lambda: shutil.rmtree(out, ignore_errors=True)  # noqa: E731
    ours, aria2 = [RUNNEL, "download", "-s", "--dir", out, "--cacert", certificate], ["aria2c", "-q", "--no-conf", "--file-allocation=none", "-d", out]
    wanted = make_file(site.root / "big", 1024)
    is_right = lambda _: sha256(out / "big") == wanted  # noqa: E731
    for work, url in (("download", site.http + "/big"), ("download over TLS", site.https + "/big")):
        curl = ["curl", "-s", "--http1.1", "--cacert", certificate, "--create-dirs", "-o", out / "big", url]
        compare(work, {"command": timed(is_right, *ours, url, before=clear), "curl": timed(is_right, *curl, before=clear)})
    compare("download with SHA-256", {
        "command": timed(is_right, *ours, site.http + "/big", "--checksum", f"sha256:{wanted}", before=clear),
        "aria2c": timed(is_right, *aria2, f"--checksum=sha-256={wanted}", site.http + "/big", before=clear)})
    wanted = make_file(site.root / "big", 256)
    compare("8 slow connections", {
        "command": timed(is_right, *ours, site.http + "/slower/big", "--connections", 8, before=clear),
        "aria2c": timed(is_right, *aria2, "-x8", "-s8", "-k1M", site.http + "/slower/big", before=clear)}, rounds=min(ROUNDS, 3))


def load(site):
    """Requests for a small file, for four seconds, beside wrk or h2load."""
    (site.root / "ok").write_text("hello")
    (site.root / "zipped.gz").write_bytes(gzip.compress(b"hello"))
    plain, secure, zipped, close = site.http + "/ok", site.https + "/ok", site.http + "/zipped", ["-H", "Connection: close"]
    wrk, h2load = ["wrk", "-t1", "-d4"], ["h2load", "-D4"]

    def measure(command):
        before = os.times()
        output = run(*command).output
        after = os.times()
        if command[0] == RUNNEL:
            report = json.loads(output)
            assert report["errors"] == 0 and report["settings"]["ordinary_client"] is None, output
            count = report["completed"]
        else:
            assert "Non-2xx" not in output and (command[0] == "wrk" or "protocol: h2" in output), output
            count = int(re.search(r"(\d+) (requests in|succeeded)", output)[1])
        return count / 4, (sum(after[2:4]) - sum(before[2:4])) / count * 1e6

    for work, flags, peer in (
            ("HTTP/1.1", [plain, "-c", 64], [*wrk, "-c64", plain]),
            ("gzip and a token", [zipped, "-c", 64, "--token-command", "echo t"], [*wrk, "-c64", zipped]),
            ("a handshake each", [secure, "-c", 8, "--http1.1", *close], [*wrk, "-c8", *close, secure]),
            ("HTTP/2", [secure, "-c", 64], [*h2load, "-c64", secure]),
            ("HTTP/2 with 16 streams", [secure, "-c", 4, "--streams", 16], [*h2load, "-c4", "-m16", secure])):
        ours = [RUNNEL, "bench", "http", *flags, "--cacert", site.root / "cert.pem", "--duration", 4, "--format", "json", "-s"]
        results = {"command": [], peer[0]: []}
        for number in range(ROUNDS):
            for name in reversed(results) if number % 2 else results:
                results[name].append(measure(ours if name == "command" else peer))
        for name, figures in results.items():
            rate, microseconds = map(statistics.median, zip(*figures))
            print(f"load, {work}: {name} {rate:.0f} requests a second, {microseconds:.1f} µs of processor time each", flush=True)


def uploads(site):
    path = site.root / "big"
    make_file(path, 1024)
    with node_server() as address:
        is_right = lambda result: 0 < int(result.output) - path.stat().st_size < 400  # noqa: E731
        form = ["-s", f"http://{address}/", "-F", f"file=@{path}"]
        compare("upload", {"command": timed(is_right, RUNNEL, "upload", *form), "curl": timed(is_right, "curl", *form)})
        os.truncate(path, 5120 * MIB)
        result = run(RUNNEL, "upload", *form)
        assert is_right(result)
        print(f"upload: a 5 GiB form held {result.peak_mib:.0f} MiB resident")


def sockets(_):
    with node_server() as address:
        trips = ["echo", f"ws://{address}/echo/64/20000", 20_000]
        ways = {f"{place}{name}": self_timed(20_000, 64 * 20_000, LIBRARY, *trips, place, *idle)
                for place in ("on-loop", "off-loop") for name, idle in (("", []), (" beside 100 streams", [f"http://{address}/hold"]))}
        compare("round trips", ways | {"ws": self_timed(20_000, 64 * 20_000, "node", SCRIPTS / "client.js", *trips)})
        url = f"ws://{address}/echo/64/100000"
        compare("round trips of the command", {
            "bench ws": timed(lambda result: '"completed":100000,' in result.output,
                              RUNNEL, "bench", "ws", url, "--count", 100_000, "--size", 64, "--format", "json", "-s"),
            "picows": timed(lambda result: result.output.split() == ["100000", "6400000"], PYTHON, SCRIPTS / "picows_echo.py", url, 100_000)})
        for work, size, count in (("small messages", 64, 2_000_000), ("large messages", 65536, 30_000)):
            words = ["receive", f"ws://{address}/receive/{size}/{count}", count]
            compare(work, {"library": self_timed(count, size * count, LIBRARY, *words), "ws": self_timed(count, size * count, "node", SCRIPTS / "client.js", *words)})


def requests(site):
    (site.root / "item").write_text('{"id":1,"name":"oar"}')
    url = site.http + "/item"
    ways = {place: self_timed(5000, 5000, LIBRARY, "gets", url, 5000, place) for place in ("on-loop", "off-loop")}
    compare("typed GETs", ways | {"URLSession": self_timed(5000, 5000, BUILD / "SessionBenchmark", url, 5000)})

    def hundred(*command):
        def contender():
            start = time.perf_counter()
            assert all(subprocess.run([*command, url], capture_output=True).stdout.startswith(b'{"id"') for _ in range(100))
            return time.perf_counter() - start
        return contender
    compare("100 start-ups", {"command": hundred(RUNNEL, "request"), "curl": hundred("curl", "-s")})


def open_streams(_):
    """10,000 event streams that stay silent after one event."""
    with node_server() as address:
        child = subprocess.Popen([RUNNEL, "bench", "sse", f"http://{address}/hold", "-c", "10000", "--duration", "12", "--format", "json", "-s"], stdout=subprocess.PIPE)
        ticks = lambda: sum(map(int, Path(f"/proc/{child.pid}/stat").read_text().split()[13:15]))  # noqa: E731
        time.sleep(7)
        before = ticks()
        time.sleep(4)
        load = (ticks() - before) / os.sysconf("SC_CLK_TCK") / 4
        peak = int(Path(f"/proc/{child.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        report = json.loads(child.communicate()[0])
        assert (report["events"], report["errors"]) == (10_000, 0), report
        print(f"open streams: {peak:.0f} MiB resident, {load:.1%} of a core while idle")
