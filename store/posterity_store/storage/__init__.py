"""Datasets, checkpoints and results: files that are written once, under a key."""

from posterity_store.storage.base import BucketUnreachableError, Storage, StoredFile
from posterity_store.storage.checksum import Checksum, checksums
from posterity_store.storage.disk import is_disk_full

__all__ = [
    "BucketUnreachableError",
    "Checksum",
    "Storage",
    "StoredFile",
    "checksums",
    "is_disk_full",
]
