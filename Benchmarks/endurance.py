"""Downloads through kills, and at scale."""
import json
import random
import statistics
import time

from harness import MIB, RUNNEL, make_file, run, sha256


def kills(site):
    """1 GiB over TLS, killed at each quarter."""
    wanted, out = make_file(site.root / "big", 1024), site.root / "out"
    part = out / "big.part"
    command = [RUNNEL, "download", site.https + "/big", "--cacert", site.root / "cert.pem", "--dir", out, "--connections", 1]
    runs = [run(*command, kill_when=lambda: part.exists() and part.stat().st_size > quarter * 256 * MIB) for quarter in (1, 2, 3)]
    runs.append(run(*command))
    assert [each.code for each in runs] == [-9, -9, -9, 0] and sha256(out / "big") == wanted
    print(f"kills: 1 GiB over TLS, killed 3 times: right hash, at most {max(each.peak_mib for each in runs):.0f} MiB resident")


def parallel_kills(site):
    """2 GiB over eight TLS connections, killed 50 times at random moments."""
    wanted, out = make_file(site.root / "big", 2048), site.root / "out"
    command = [RUNNEL, "download", site.https + "/slow/big", "--cacert", site.root / "cert.pem", "--dir", out, "--connections", 8, "-s"]
    source, runs = random.Random(2), []
    for _ in range(50):
        moment = time.monotonic() + source.uniform(0.02, 0.9)
        runs.append(run(*command, kill_when=lambda: time.monotonic() > moment))
    held = sum(span["end"] - span["start"] for span in json.loads((out / "big.part.json").read_text())["ranges"])
    runs.append(run(*command))
    assert [each.code for each in runs] == [-9] * 50 + [0] and sha256(out / "big") == wanted
    print(f"parallel_kills: right hash, {held / MIB:.0f} MiB held after the kills, at most {max(each.peak_mib for each in runs):.0f} MiB resident")


def lists(site):
    """Lists of 1,000 and of 10,000 files of 1 KiB."""
    (site.root / "small").mkdir()
    for number in range(10_000):
        (site.root / "small" / str(number)).write_text(f"{number:1024}")
    for count in (1_000, 10_000):
        (site.root / "urls").write_text("".join(f"{site.http}/small/{number}\n" for number in range(count)))
        times = []
        for attempt in range(3):
            out, before = site.root / f"out-{count}-{attempt}", site.connections()
            result = run(RUNNEL, "download", "--input-file", site.root / "urls", "--dir", out, "-s")
            assert result.code == 0 and all((out / str(number)).read_text() == f"{number:1024}" for number in range(count))
            times.append(result.seconds)
        used = site.connections() - before - 1
        print(f"lists: {count} files in {statistics.median(times):.2f} s (median of 3), {used} connections, {result.peak_mib:.0f} MiB resident")
