"""runnel bench feed against Nchan and ntfy."""
import contextlib
import json
import os
import socket
import statistics
import subprocess
import threading
import time
from pathlib import Path

import peers
from harness import RUNNEL, run, run_undisturbed, spare_port


class Server:
    """A process that listens on a port, and that can be killed and started again."""

    def __init__(self, port, *command):
        self.port, self.command = port, [str(word) for word in command]
        self.start()

    def start(self):
        search = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin"}
        self.process = subprocess.Popen(self.command, env=search, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while True:
            assert self.process.poll() is None, f"{self.command[0]} did not start"
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)

    def close(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.close()
        self.start()


def nchan(root):
    """One process, whose history is in its memory."""
    port = spare_port()
    folders = "".join(f"{kind}_temp_path {root}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (root / "nchan.conf").write_text(f"""
        load_module /usr/lib/nginx/modules/ngx_nchan_module.so;
        daemon off; master_process off; pid nchan.pid; events {{ worker_connections 15000; }}
        http {{
            access_log off; {folders}
            server {{
                listen 127.0.0.1:{port} backlog=4096; nchan_channel_id tides;
                location = /subscribe {{ nchan_subscriber; nchan_subscriber_first_message newest; }}
                location = /publish {{ nchan_publisher; }}
            }}
        }}""")
    return contextlib.closing(Server(port, "nginx", "-e", "stderr", "-p", root, "-c", "nchan.conf"))


def ntfy(root, keeps_history):
    port, cache = spare_port(), root / "ntfy.db"
    cache.unlink(missing_ok=True)
    (root / "ntfy.yml").write_text("visitor-request-limit-exempt-hosts: 127.0.0.1\nvisitor-subscription-limit: 10000\n")
    history = ("--cache-file", cache) if keeps_history else ("--cache-duration", 0)
    return contextlib.closing(Server(port, peers.FEEDS / "ntfy", "serve", "--config", root / "ntfy.yml", "--listen-http", f"127.0.0.1:{port}", *history))


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fan_out(site):
    """10,000 subscribers and 10 messages a second, with one thread on each side. A short run is subtracted, which takes out the connecting.

    It takes out the first messages too, which Linux acknowledges at once, and so in the server's time and not the subscriber's.
    """
    def measure(scheme, count):
        with nchan(site.root) as server:
            host = f"127.0.0.1:{server.port}"
            output, usage = run_undisturbed(RUNNEL, "bench", "feed", f"{scheme}://{host}/subscribe", "--publish", f"http://{host}/publish", "-s",
                                            "--threads", 1, "-c", 10_000, "--ramp", 5, "--rate", 10, "--count", count, "--grace", 120, "--format", "json")
            report = json.loads(output)
            assert report["delivered"] == 10_000 * count
            return (usage.ru_maxrss / 1024, report["lag_ms"]["p50"]), usage.ru_utime + usage.ru_stime, processor_seconds(server.process.pid)

    for scheme in ("http", "ws"):
        ratios = []
        for _ in range(3):
            (_, *starts), ((peak_mib, lag), *totals) = measure(scheme, 30), measure(scheme, 330)
            ours, theirs = ((total - start) / 3e6 * 1e6 for total, start in zip(totals, starts))
            ratios.append(ours / theirs)
            print(f"fan-out over {scheme}: {peak_mib:.0f} MiB, median lag {lag:.0f} ms; for each delivery {ours:.1f} µs, and Nchan {theirs:.1f} µs: {ratios[-1]:.2f}")
            assert peak_mib < 300
        assert statistics.median(ratios) < 1


def restarts(site):
    """The server is killed and started again in the middle of a run. Messages that it refuses meanwhile are no losses."""
    cursor = ("--cursor", ".id", "--cursor-param", "since")
    cases = [("Nchan", nchan, False, scheme, "/subscribe", "/publish", ()) for scheme in ("http", "ws")]
    for keeps in (True, False):
        cases += [("ntfy", lambda root, keeps=keeps: ntfy(root, keeps), keeps, scheme, f"/tides/{form}", "/tides", cursor)
                  for scheme, form in (("http", "sse"), ("http", "json"), ("ws", "ws"))]
    for name, start, keeps_history, scheme, subscribe, publish, flags in cases:
        for is_restarted in (False, True):
            with start(site.root) as server:
                host = f"127.0.0.1:{server.port}"
                restart = threading.Timer(3, server.restart if is_restarted else lambda: None)
                restart.start()
                result = run(RUNNEL, "bench", "feed", f"{scheme}://{host}{subscribe}", "--publish", f"http://{host}{publish}", *flags, "-s",
                             "-c", 100, "--rate", 10, "--duration", 5, "--grace", 3, "--format", "json", "--require", ".errors < 20", keeps_errors=True)
                restart.join()
            report = json.loads(result.output)
            counts = ", ".join(f"{key} {report[key]}" for key in ("published", "delivered", "lost", "repeated", "reconnects", "errors"))
            print(f"{name} at {scheme} {subscribe}, {'with' if keeps_history else 'without'} a history{', restarted' * is_restarted}: exit {result.code}; {counts}")
            assert (result.code, report["reconnects"]) == (18 * (report["lost"] > 0), 100 * is_restarted)
            # ntfy sends a message before it stores it, so a subscriber that comes back just then can still miss one.
            assert report["lost"] in (range(1) if not is_restarted else range(50) if keeps_history else range(50, 5000))
