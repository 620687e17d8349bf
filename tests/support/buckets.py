"""SeaweedFS on loopback, as a real S3 server."""

import json
import os
import subprocess
import uuid
from contextlib import closing, suppress

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.processes import eventually, free_port

_KEY, _SECRET = "tests", "not-a-secret"


class Seaweed:
    def __init__(self, folder):
        ports = set()
        while len(ports) < 8:
            ports.add(free_port())
        parts = [f"{part}.port" for part in ("master", "volume", "filer", "s3")]
        ports = dict(zip([*parts, *(f"{part}.grpc" for part in parts)], ports, strict=True))
        identity = {
            "name": _KEY,
            "credentials": [{"accessKey": _KEY, "secretKey": _SECRET}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = ports | {
            "dir": ".",
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.peers": "none",  # or it first waits for an election
            "master.telemetry": "false",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": "s3.sock",
            "filer.localSocket": "filer.sock",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 50,
            "volume.minFreeSpace": "10MiB",
        }
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                ["weed", "server", *(f"-{name}={value}" for name, value in options.items())],
                cwd=folder,
                stdout=log,
                stderr=log,
            )
        self.port = ports["s3.port"]
        self.url = f"http://127.0.0.1:{self.port}"
        self.s3 = boto3.Session(_KEY, _SECRET, region_name="us-east-1").client(
            "s3", endpoint_url=self.url, config=Config(retries={"total_max_attempts": 1})
        )

    def wait_until_ready(self):
        def takes_files():
            assert self.process.poll() is None
            with suppress(BotoCoreError, ClientError):
                self.s3.create_bucket(Bucket="lab")
            with suppress(BotoCoreError, ClientError):
                return self.s3.put_object(Bucket="lab", Key="ready", Body=b"yes")

        eventually(takes_files)

    def new_url(self):
        return f"s3://lab/{uuid.uuid4().hex}"

    def objects(self, url):
        """Return the bytes of everything under a URL, as another S3 client sees it."""
        listing = self.s3.list_objects_v2(Bucket="lab", Prefix=url.removeprefix("s3://lab/"))
        keys = [item["Key"] for item in listing.get("Contents", ())]
        return {key: self.s3.get_object(Bucket="lab", Key=key)["Body"].read() for key in keys}

    def close(self):
        with closing(self.s3):
            self.process.kill()
            self.process.wait()


def confine_boto(monkeypatch):
    """Keep boto3, here and in child processes, from every account and host of this machine's."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {
        "AWS_ACCESS_KEY_ID": _KEY,
        "AWS_SECRET_ACCESS_KEY": _SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
