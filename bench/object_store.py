"""MinIO on loopback, behind a proxy that delays each request as a real network would."""

import asyncio
import os
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from pyarrow import fs

DELAY_SECONDS = 0.020
BUCKET, USER, PASSWORD = "bench", "upriver", "a-password-for-loopback"


async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
    """The benchmark's requests have no bodies, so each is one read and is delayed once."""
    with suppress(ConnectionError):
        while data := await reader.read(1 << 20):
            await asyncio.sleep(delay)
            writer.write(data)
            await writer.drain()
    writer.close()


async def proxy(listener: socket.socket, port: int) -> None:
    async def serve(requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        replies, server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(relay(requests, server, DELAY_SECONDS), relay(replies, client, 0))

    await (await asyncio.start_server(serve, sock=listener, backlog=1024)).serve_forever()


class Bucket:
    def __init__(self, port: int) -> None:
        self.files = fs.S3FileSystem(
            access_key=USER,
            secret_key=PASSWORD,
            region="us-east-1",
            endpoint_override=f"http://127.0.0.1:{port}",
        )

    def upload_log(self, table: Path, pause_after: int) -> str:
        """Once. Commit times are upload times, and a pause leaves one that means just that version."""
        root = f"{BUCKET}/{table.parent.name}/{table.name}"
        if self.files.get_file_info(f"{root}/uploaded").type == fs.FileType.NotFound:
            print(f"uploading {table}", flush=True)
            names = sorted(os.listdir(table / "_delta_log"))
            for part in (names[: pause_after + 1], names[pause_after + 1 :]):
                with ThreadPoolExecutor(8) as pool:
                    list(pool.map(lambda name: self.put(root, table, f"_delta_log/{name}"), part))
                time.sleep(5)
            self.files.open_output_stream(f"{root}/uploaded").close()
        return f"s3://{root}"

    def put(self, root: str, table: Path, name: str) -> None:
        with self.files.open_output_stream(f"{root}/{name}") as stream:
            stream.write((table / name).read_bytes())

    def seconds_after(self, table: str, version: int) -> float:
        """A time within the pause that follows the version."""
        following = self.files.get_file_info(
            f"{table.removeprefix('s3://')}/_delta_log/{version + 1:020}.json"
        )
        return float(following.mtime.timestamp()) - 2


@contextmanager
def minio(program: Path, folder: Path) -> Iterator[Bucket]:
    """While it runs, the environment leads every S3 client to the proxy, and to no other address.

    It also gives upriver an empty cache of remote logs, of the default size, in place of the user's.
    """
    cache = folder / "cache"
    shutil.rmtree(cache, ignore_errors=True)
    (folder / "data" / BUCKET).mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    listener = socket.create_server(("127.0.0.1", 0))
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("AWS_", "UPRIVER_LOG_CACHE")):
            del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID=USER,
        AWS_SECRET_ACCESS_KEY=PASSWORD,
        AWS_REGION="us-east-1",
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{listener.getsockname()[1]}",
        AWS_ALLOW_HTTP="true",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        XDG_CACHE_HOME=str(cache),
        BENCH_CACHE=str(cache),
    )
    settings = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD, "MINIO_SCANNER_SPEED": "slowest"}
    settings |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    command = [
        str(program),
        "server",
        "--quiet",
        "--certs-dir",
        "certs",
        "--address",
        f"127.0.0.1:{port}",
        "data",
    ]
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=os.environ | settings, stdout=log, stderr=log)
    try:
        while not is_ready(port):
            if server.poll() is not None:
                raise SystemExit(f"bench: MinIO did not start; see {folder / 'server.log'}")
            time.sleep(0.2)
        threading.Thread(target=lambda: asyncio.run(proxy(listener, port)), daemon=True).start()
        yield Bucket(port)
    finally:
        server.kill()
        server.wait()


def is_ready(port: int) -> bool:
    try:
        urllib.request.urlopen(f"http://127.0.0.1:{port}/minio/health/cluster", timeout=5).close()
    except OSError:
        return False
    return True
