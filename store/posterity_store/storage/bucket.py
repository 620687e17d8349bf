"""Storage in an S3 bucket, for machines that have no folder in common."""

import errno
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from s3transfer.exceptions import RetriesExceededError

from posterity_store.storage import disk
from posterity_store.storage.base import BucketUnreachableError, Storage, StoredFile
from posterity_store.storage.cache import Cache

_CONFIG = Config(
    connect_timeout=5,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=32,
    request_checksum_calculation="when_required",  # not every S3 server takes the newer ones
)
_CREDENTIALS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_REFUSALS = {
    "NoSuchBucket": "There is no such bucket. Create it, or correct POSTERITY_STORAGE_URL",
    "InvalidAccessKeyId": f"The bucket's server does not know the key. Check {_CREDENTIALS}",
    "SignatureDoesNotMatch": f"The bucket's server refused the secret. Check {_CREDENTIALS}",
    "AccessDenied": f"Access to the bucket was denied. Check {_CREDENTIALS}, and their rights",
}


class BucketStorage(Storage):
    def __init__(self, name: str, prefix: str, local_root: Path, cache_bytes: int) -> None:
        super().__init__(local_root)
        self._name, self._prefix = name, prefix and f"{prefix}/"
        self._cache = Cache(local_root / "copies", cache_bytes)

    def __str__(self) -> str:
        return f"s3://{self._name}/{self._prefix}"

    def path(self, key: str) -> Path:
        return self._cache.get(key, partial(self._fetch, key))

    def read(self, key: str) -> Iterator[bytes]:
        # Not the body's own `with`, which gives the raw stream, whose errors are not boto's.
        with _plain_errors(), closing(self._s3.get_object(**self._place(key))["Body"]) as body:
            yield from body.iter_chunks(disk.CHUNK_BYTES)

    def publish(self, draft: Path, key: str) -> None:
        for path in disk.files_under(draft):
            with _plain_errors(), path.open("rb") as file:
                place = self._place((key / path.relative_to(draft)).as_posix())
                self._s3.upload_fileobj(file, **place)

    def remove(self, key: str) -> None:
        self.clear(key, sparing=None)

    def clear(self, folder: str, *, sparing: str | None) -> None:
        def goes(key: str) -> bool:
            return _is_within(key, folder) and not (sparing and _is_within(key, sparing))

        for key in filter(goes, self.cached()):
            self.uncache(key)
        for key in filter(goes, [file.key for file in self._files(folder)]):
            self._delete(key)

    def ping(self) -> None:
        with _plain_errors():
            self._s3.list_objects_v2(Bucket=self._name, Prefix=self._prefix, MaxKeys=1)

    def holding(self) -> AbstractContextManager[None]:
        return self._cache.holding()

    def cached(self) -> list[str]:
        return self._cache.keys()

    def uncache(self, key: str) -> None:
        self._cache.drop(key)

    @cached_property
    def _s3(self) -> Any:
        try:
            return boto3.Session().client("s3", config=_CONFIG)
        except ValueError:
            raise BucketUnreachableError("AWS_ENDPOINT_URL is not a web address") from None

    def _place(self, key: str) -> dict[str, str]:
        return {"Bucket": self._name, "Key": self._prefix + key}

    def _delete(self, key: str) -> None:
        # A bucket that keeps versions would only hide a file, unless its version is named.
        with suppress(FileNotFoundError), _plain_errors():
            version = self._s3.head_object(**self._place(key)).get("VersionId")
            self._s3.delete_object(**self._place(key), **{"VersionId": version} if version else {})

    def _files(self, key: str) -> Iterator[StoredFile]:
        with _plain_errors():
            listing = self._s3.get_paginator("list_objects_v2")
            for page in listing.paginate(Bucket=self._name, Prefix=self._prefix + key):
                for item in page.get("Contents", ()):
                    found = item["Key"].removeprefix(self._prefix)
                    if _is_within(found, key) and not found.endswith("/"):
                        yield StoredFile(
                            key=found, size=item["Size"], written_at=item["LastModified"]
                        )

    def _fetch(self, key: str, draft: Path) -> None:
        if not (files := list(self._files(key))):
            raise _no_such_key()
        self._cache.make_room(sum(file.size for file in files))
        for stored in files:
            path = draft / Path(stored.key).relative_to(key)
            path.parent.mkdir(parents=True, exist_ok=True)
            with _plain_errors(), path.open("wb") as file:
                self._s3.download_fileobj(Fileobj=file, **self._place(stored.key))


def _is_within(key: str, folder: str) -> bool:
    return f"{key}/".startswith(f"{folder}/")


def _no_such_key() -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, "No such file in the bucket")


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Raise boto's errors as `OSError`s, in words that any member of the lab may be shown."""
    try:
        yield
    except ClientError as error:
        code = error.response["Error"].get("Code", "")
        if code in ("NoSuchKey", "404"):
            raise _no_such_key() from None
        reason = _REFUSALS.get(code, f"The bucket's server answered {code}")
        raise BucketUnreachableError(reason) from None
    except NoCredentialsError:
        raise BucketUnreachableError(f"The bucket needs credentials. Set {_CREDENTIALS}") from None
    except (BotoCoreError, RetriesExceededError) as error:
        reason = f"The bucket cannot be reached ({type(error).__name__})"
        raise BucketUnreachableError(f"{reason}. Check AWS_ENDPOINT_URL") from None
