"""Copies of a tree, from MinIO and from nginx."""
import contextlib
import os
import shutil
import subprocess
import time

import peers
from harness import RUNNEL, make_file, run, spare_port
from speed import compare, timed


@contextlib.contextmanager
def minio(root):
    """Sets the variables by which Runnel and rclone find it, and gives rclone's command."""
    port, log = spare_port(), root / "minio.log"
    own = {"MINIO_ROOT_USER": "rower", "MINIO_ROOT_PASSWORD": "oar-and-sail", "MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "HOME": str(root)}
    os.environ.update(AWS_ACCESS_KEY_ID="rower", AWS_SECRET_ACCESS_KEY="oar-and-sail", AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}", AWS_REGION="us-east-1")
    with open(log, "w") as file:
        server = subprocess.Popen([peers.STORAGE / "minio", "server", "--address", f"127.0.0.1:{port}", root / "minio"], env=os.environ | own, stdout=file, stderr=file)
    try:
        while "API:" not in log.read_text():
            assert server.poll() is None, "MinIO did not start"
            time.sleep(0.05)
        yield [peers.STORAGE / "rclone", "-q", "--config=", "--s3-provider=Minio", "--s3-env-auth", f"--s3-endpoint=http://127.0.0.1:{port}", "--transfers=16", "--checkers=16"]
    finally:
        server.kill()
        server.wait()


def buckets(site):
    """3,000 files, of which eight have 32 MiB and the rest 8 KiB, 16 at a time: as a bucket, and by nginx's index."""
    tree = site.root / "tree"
    for number in range(3000):
        path = tree / str(number % 30) / f"{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        make_file(path, 32) if number < 8 else path.write_text(f"{number:8192}")
        # A date from a moment ago does not show that a file is unchanged.
        os.utime(path, (1e9, 1e9))

    def copy(name, command, is_first):
        out = site.root / name
        return timed(lambda _: run("diff", "-r", "-x", ".runnel-sync", tree, out).code == 0, *command, out,
                     before=lambda: is_first and shutil.rmtree(out, ignore_errors=True))

    with minio(site.root) as rclone:
        assert run(*rclone, "copy", tree, ":s3:tides").code == 0
        index = site.http + "/tree/"
        for kind, ours, theirs in (("a bucket", "s3://tides", [":s3:tides"]), ("an index", index, ["--http-url", index, ":http:"])):
            commands = {"command": [RUNNEL, "sync", "-s", "--jobs", 16, ours], "rclone": [*rclone, "copy", *theirs]}
            for title, is_first in (("a first copy", True), ("a rerun", False)):
                compare(f"{title} of {kind}", {name: copy(name, command, is_first) for name, command in commands.items()}, rounds=3)


def large_trees(site):
    """The memory for a tree of 100,000 files with a checksum list."""
    tree, out = site.root / "large", site.root / "out"
    for number in range(100_000):
        path = tree / f"shard-{number // 1000:03}" / f"sample-{number:08}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(number))
    subprocess.run("find shard-* -type f -exec sha256sum {} + >SHA256SUMS", shell=True, cwd=tree, check=True)
    for title in ("a first copy", "a rerun"):
        result = run(RUNNEL, "sync", "-s", "--jobs", 16, site.http + "/large/SHA256SUMS", out)
        assert result.code == 0 and run("sha256sum", "--quiet", "-c", tree / "SHA256SUMS", cwd=out).code == 0
        print(f"large_trees: {title} of 100,000 files in {result.seconds:.2f} s, {result.peak_mib:.0f} MiB resident")
