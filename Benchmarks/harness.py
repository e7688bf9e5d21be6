"""nginx on loopback, and a way to run a command and read its time and memory."""
import contextlib
import hashlib
import os
import random
import socket
import subprocess
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "Benchmarks" / ".build" / "release"
INSTALLED = ROOT / ".build" / "installed"
RUNNEL = INSTALLED / "bin" / "runnel"
MIB = 1 << 20


@dataclass
class Run:
    code: int
    output: str
    seconds: float
    peak_mib: float
    errors: str


def without_proxies():
    return {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}


def run(*command, cwd=None, kill_when=None, before=None, keeps_errors=False):
    """Runs a command to its end, or kills it once `kill_when()` holds. Memory is the kernel's high-water mark."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start, peak = time.perf_counter(), 0
        child = subprocess.Popen([str(word) for word in command], cwd=cwd, env=without_proxies(), preexec_fn=before,
                                 stdin=subprocess.DEVNULL, stdout=output, stderr=errors if keeps_errors else None)
        # Not wait4's figure, which includes this script's own memory from before the exec.
        while True:
            with contextlib.suppress(OSError, IndexError):
                peak = int(Path(f"/proc/{child.pid}/status").read_text().split("VmHWM:")[1].split()[0])
            if kill_when and kill_when():
                child.kill()
            time.sleep(0.002)
            if child.poll() is not None:
                break
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        return Run(child.returncode, output.read(1 << 18).decode(), seconds, peak / 1024, errors.read(4096).decode())


def run_undisturbed(*command):
    """Returns the output and the kernel's account of a command that must succeed. Unlike `run`, it never wakes to take a core.

    The peak of memory is at least what this script holds now. Without the fork that `preexec_fn` causes, it would be the most that it has held.
    """
    with subprocess.Popen([str(word) for word in command], env=without_proxies(), preexec_fn=lambda: None,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0, f"{command[0]} failed"
    return output, usage


def make_file(path, mebibytes):
    digest, source = hashlib.sha256(), random.Random(1)
    with open(path, "wb") as file:
        for _ in range(mebibytes):
            block = source.randbytes(MIB)
            digest.update(block)
            file.write(block)
    return digest.hexdigest()


def sha256(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def spare_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Site:
    """`/slow/` serves the same files at 20 MiB/s a connection, and `/slower/` at 10 MB/s."""
    root: Path
    http: str
    https: str

    def connections(self):
        """How many there have been, with this one."""
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.http + "/serial") as reply:
            return int(reply.read())


@contextlib.contextmanager
def nginx():
    """Serves a folder in memory, so that the disk does not decide."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        root, plain, secure = Path(name), spare_port(), spare_port()
        subprocess.run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=bench"
            " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem".split(),
            cwd=root, check=True, capture_output=True)
        folders = "".join(f"{kind}_temp_path {root}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (root / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; sendfile on; autoindex on; keepalive_requests 1000000; types {{ text/event-stream sse; }} {folders}
                ssl_certificate cert.pem; ssl_certificate_key key.pem; ssl_protocols TLSv1.3;
                server {{
                    listen 127.0.0.1:{plain}; listen 127.0.0.1:{secure} ssl http2; root {root};
                    location = /serial {{ return 200 $connection; }}
                    location = /zipped {{ gzip_static always; }}
                    location /missing/ {{ error_page 404 /error-page; log_not_found off; }}
                    location /slower/ {{ alias {root}/; limit_rate 10000000; sendfile_max_chunk 256k; }}
                    location /slow/ {{ alias {root}/; limit_rate 20m; sendfile_max_chunk 256k; }}
                }}
            }}""")
        search = {"PATH": os.environ["PATH"] + ":/usr/sbin"}
        server = subprocess.Popen(["nginx", "-e", "stderr", "-p", name, "-c", "nginx.conf"], env=search)
        try:
            while not (root / "nginx.pid").exists():
                assert server.poll() is None, "nginx did not start"
                time.sleep(0.01)
            yield Site(root, f"http://127.0.0.1:{plain}", f"https://127.0.0.1:{secure}")
        finally:
            server.terminate()
            server.wait()
