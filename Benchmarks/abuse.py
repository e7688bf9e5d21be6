"""A long run with random cuts and cancellations, and servers that go past each limit."""
import base64
import contextlib
import hashlib
import os
import resource
import socket
import statistics
import subprocess
import threading
import time
import zlib
from pathlib import Path

from harness import BUILD, MIB, RUNNEL, run


def soak(site):
    """SOAK_SECONDS sets its length. The first quarter is compared with the last."""
    seconds, samples = int(os.environ.get("SOAK_SECONDS", 1200)), []
    with subprocess.Popen([RUNNEL, "serve", "--drop-after", "300k"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            child = subprocess.Popen([BUILD / "Soak", url, site.root, str(seconds)], stdout=subprocess.PIPE, text=True, env={})
            process = Path(f"/proc/{child.pid}")
            while child.poll() is None:
                with contextlib.suppress(OSError, IndexError):
                    resident = int((process / "status").read_text().split("VmRSS:")[1].split()[0]) / 1024
                    samples.append((resident, len(os.listdir(process / "fd")), len(os.listdir(process / "task"))))
                time.sleep(1)
        finally:
            server.terminate()
    assert child.returncode == 0, "the soak found a fault"
    print("soak: {} jobs checked, through {} cancellations".format(*child.stdout.read().split()))
    for name, values in zip(("MiB resident", "descriptors", "threads"), zip(*samples)):
        early, late = (statistics.median(part) for part in (values[:len(values) // 4], values[-len(values) // 4:]))
        print(f"soak: {name}: {early:.0f} at first, {late:.0f} at the end, {max(values):.0f} at most")
        assert late <= early * 1.25 + 4, f"{name} grew"


@contextlib.contextmanager
def answering(start, filler=b""):
    """A server that answers one request with `start`, and then with `filler` until the client goes."""
    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as connection:
            request = connection.recv(65536)
            connection.sendall(start(request) if callable(start) else start)
            for _ in range(4096 if filler else 0):
                connection.sendall(filler)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"


def limits(_):
    """Each must end as expected within five seconds, in a process that may have 512 MiB of data."""
    def packed(bits, end):
        packer = zlib.compressobj(9, wbits=bits)
        return b"".join(packer.compress(b"a" * MIB) for _ in range(600)) + packer.flush(end)

    def upgraded(frame):
        def answer(request):
            key = request.split(b"Sec-WebSocket-Key: ")[1].split(b"\r")[0]
            proof = base64.b64encode(hashlib.sha1(key + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest())
            return (b"HTTP/1.1 101 \r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Extensions: permessage-deflate\r\n"
                    b"Sec-WebSocket-Accept: " + proof + b"\r\n\r\n" + frame)
        return answer

    ok, text, most = b"HTTP/1.1 200 \r\n", b"a" * MIB, 64 * MIB
    bomb, message = packed(31, zlib.Z_FINISH), packed(-15, zlib.Z_SYNC_FLUSH)
    sse, collect = [RUNNEL, "sse", "--no-reconnect"], [BUILD / "LibraryBenchmark", "gets"]
    cases = [
        ("an event at the limit", sse, ok + b"\r\ndata: " + b"a" * most + b"\n\n", b"", 0, ""),
        ("an event one byte past it", sse, ok + b"\r\ndata: " + b"a" * (most + 1) + b"\n\n", b"", 63, "--max-event-size"),
        ("an endless line", [RUNNEL, "lines"], ok + b"\r\n", text, 63, "--max-event-size"),
        ("an endless event", sse, ok + b"\r\n", b"data: a\n" * 100_000, 63, "--max-event-size"),
        ("an endless header", [RUNNEL, "request"], ok + b"X: ", text, 63, "larger than"),
        ("an endless head", [RUNNEL, "request"], ok, b"X: a\r\n" * 100_000, 63, "larger than"),
        ("endless interim replies", [RUNNEL, "request"], b"", b"HTTP/1.1 103 \r\n\r\n" * 50_000, 63, "larger than"),
        ("an endless handshake", [RUNNEL, "ws"], b"HTTP/1.1 101 \r\nX: ", text, 63, "larger than"),
        ("an endless error body", [RUNNEL, "request"], b"HTTP/1.1 500 \r\n\r\n", text, 22, "500"),
        ("gzip that inflates to a line without end", [RUNNEL, "lines"], ok + b"Content-Encoding: gzip\r\n\r\n", bomb, 63, "--max-event-size"),
        ("the same, collected", collect, ok + b"Content-Encoding: gzip\r\n\r\n", bomb, 1, "maxBodySize"),
        ("a message one byte past the limit", [RUNNEL, "ws"], upgraded(b"\x82\x7f" + (most + 1).to_bytes(8, "big")), b"", 63, "--max-message-size"),
        ("a message that inflates past it", [RUNNEL, "ws"], upgraded(b"\xc1\x7f" + len(message).to_bytes(8, "big") + message), b"", 63, "--max-message-size"),
        ("JSON nested 30 million deep, selected", [*sse, "--select", "[0][1]"], ok + b"\r\ndata: " + b"[" * 30_000_000 + b"]" * 30_000_000 + b"\n\n", b"", 0, ""),
        ("the same, decoded", collect, ok + b"\r\n" + b"[" * 30_000_000 + b"]" * 30_000_000, b"", 1, "Could not decode"),
    ]
    for name, command, start, filler, code, words in cases:
        with answering(start, filler) as address:
            result = run(*command, f"http://{address}/", *["1"] * (command == collect),
                         before=lambda: resource.setrlimit(resource.RLIMIT_DATA, (512 * MIB,) * 2), keeps_errors=True)
        assert (result.code, words in result.errors, result.seconds < 5) == (code, True, True), (name, result)
        print(f"limits: {name}: exit {code} after {result.seconds:.2f} s, {result.peak_mib:.0f} MiB resident", flush=True)
