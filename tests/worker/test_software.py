"""A worker can tell that its software is no longer what is on disk."""

import shutil
import sys
import time

import pytest

from posterity import software


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The only folder of packages, with a source file and version 1 of each."""
    (tmp_path / "posterity").mkdir()
    (tmp_path / "posterity/method.py").write_text("sign = +1")
    for name in software._PACKAGES:
        install(tmp_path, name, 1)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.setattr(software, "__file__", str(tmp_path / "posterity/software.py"))
    software.software_versions.cache_clear()
    assert software.software_versions()["numpy"] == "1"
    time.sleep(0.02)  # files are dated by a clock that ticks only so often
    yield tmp_path
    software.software_versions.cache_clear()


def install(site, name, number):
    (folder := site / f"{name.replace('-', '_')}-{number}.dist-info").mkdir()
    (folder / "METADATA").write_text(f"Name: {name}\nVersion: {number}\n")


def test_the_digest_tells_one_checkout_from_another(site):
    def digest_with(text):
        (site / "posterity/method.py").write_text(text)
        software.software_versions.cache_clear()
        return software.software_versions()["source"]

    assert digest_with("sign = +1") == digest_with("sign = +1") != digest_with("sign = -1")


def test_another_package_is_no_change(site):
    install(site, "flask", 1)

    assert not software.software_has_changed()


def test_an_upgrade_is_a_change_from_the_moment_that_the_old_version_goes(site):
    shutil.rmtree(site / "numpy-1.dist-info")
    assert software.software_has_changed()
    time.sleep(0.02)

    install(site, "numpy", 2)

    assert software.software_has_changed()
