"""Installs the peers from their packages, and starts node's server."""
import contextlib
import os
import shutil
import subprocess
import sys

from harness import ROOT

HOME = ROOT / ".build" / "peers"
SCRIPTS = ROOT / "Benchmarks" / "peers"
PYTHON = HOME / "bin" / "python"
STORAGE = ROOT / ".build" / "storage" / "bin"
FEEDS = ROOT / ".build" / "feeds" / "bin"
PACKAGES = {"nginx": "nginx-light", "curl": "curl", "jq": "jq", "aria2c": "aria2", "wrk": "wrk", "h2load": "nghttp2-client", "node": "nodejs", "openssl": "openssl"}
PYTHON_PACKAGES = ["httpx", "httpx-sse", "picows", "uvloop"]


def install():
    missing = [package for program, package in PACKAGES.items() if not shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")]
    missing += ["libnginx-mod-nchan"] * (not os.path.exists("/usr/lib/nginx/modules/ngx_nchan_module.so"))
    apt = ["sudo"] * (os.getuid() != 0) + ["apt-get", "-qq", "-y"]
    modules = HOME / "usr" / "share" / "nodejs"
    if missing or not modules.exists():
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", *missing], check=True)
        subprocess.run([sys.executable, "-m", "venv", HOME], check=True)
        # Unpacked, not installed, so that it works with whichever node is there.
        subprocess.run("apt-get -qq download node-ws && dpkg -x node-ws*.deb .", shell=True, cwd=HOME, check=True)
    subprocess.run([PYTHON, "-m", "pip", "-q", "--disable-pip-version-check", "install", *PYTHON_PACKAGES], check=True)
    from_conda_forge(STORAGE, "minio-server", "rclone")
    from_conda_forge(FEEDS, "ntfy")
    os.environ["NODE_PATH"] = str(modules)


def from_conda_forge(folder, *packages):
    """Installs them unless their folder of programs is there, and returns that."""
    if not folder.exists():
        subprocess.run(["micromamba", "create", "-qy", "--prefix", folder.parent, "--channel", "conda-forge", *packages], check=True)
    return folder


def llama_server():
    return from_conda_forge(ROOT / ".build" / "llama" / "bin", "llama.cpp") / "llama-server"


@contextlib.contextmanager
def node_server():
    """Gives the server's host and port."""
    server = subprocess.Popen(["node", SCRIPTS / "server.js"], stdout=subprocess.PIPE, text=True)
    try:
        yield f"127.0.0.1:{int(server.stdout.readline())}"
    finally:
        server.kill()
        server.wait()
