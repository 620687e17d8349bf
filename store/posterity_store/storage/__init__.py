"""Datasets, checkpoints and results: files that are written once, under a key."""

from posterity_store.settings import Settings
from posterity_store.storage.base import BucketUnreachableError, Storage, StoredFile
from posterity_store.storage.checksum import Checksum, SummedFiles, checksums
from posterity_store.storage.disk import is_disk_full
from posterity_store.storage.folder import FolderStorage
from posterity_store.storage.integrity import DamagedFileError

__all__ = [
    "BucketUnreachableError",
    "Checksum",
    "DamagedFileError",
    "FolderStorage",
    "Storage",
    "StoredFile",
    "SummedFiles",
    "checksums",
    "is_disk_full",
    "storage_for",
]


def storage_for(settings: Settings) -> Storage:
    if settings.bucket is None:
        return FolderStorage(settings.storage_folder)
    from posterity_store.storage.bucket import BucketStorage  # boto3 is slow to import

    name, prefix = settings.bucket
    return BucketStorage(name, prefix, settings.home / "cache", settings.cache_bytes)
