import pytest

from support.data import samples
from support.series import FolderSeries, S3Series, Series


@pytest.fixture
def shop(mariadb):
    samples.shop(mariadb)
    return mariadb


@pytest.fixture
def folder(shop, tmp_path) -> FolderSeries:
    return FolderSeries(shop, tmp_path)


@pytest.fixture
def on_s3(shop, tmp_path, bucket) -> S3Series:
    return S3Series(shop, tmp_path, bucket)


@pytest.fixture(params=["folder", "on_s3"])
def series(request) -> Series:
    return request.getfixturevalue(request.param)
