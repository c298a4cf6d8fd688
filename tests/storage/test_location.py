"""Locations on a disk and in a bucket, and which of them a storage holds."""

from pathlib import Path

import pytest

from dqgate.storage.base import Storage
from dqgate.storage.location import Location, common_folder


def test_a_url_keeps_its_scheme_in_all_that_is_made_of_it():
    file = Location.of("s3://lake/day=1/a b.csv")
    assert (file.name, file.local) == ("a b.csv", None)
    assert [str(folder) for folder in file.parents[:2]] == ["s3://lake/day=1", "s3://lake"]
    assert str(file.parent / "c.csv") == "s3://lake/day=1/c.csv"
    forms = {str(file.absolute()), str(file.normalised()), str(file.resolved())}
    assert forms | {file.uri, file.as_posix()} == {"s3://lake/day=1/a b.csv"}


def test_a_key_is_never_the_local_path_with_the_same_parts():
    in_bucket, on_disk = Location.of("s3://lake/a.csv"), Location.of("/lake/a.csv")
    assert in_bucket != on_disk
    assert not in_bucket.is_relative_to(on_disk.parent)
    assert Storage("/lake").keys_of(str(in_bucket)) == []


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["s3://b/p/x/1.csv", "s3://b/p/y/2.csv"], "s3://b/p"),
        (["/p/1.csv", "/p2/2.csv"], "/"),
        (["1.csv", "p/2.csv"], "."),
    ],
)
def test_the_common_folder(files, expected):
    assert str(common_folder([Location.of(file) for file in files])) == expected


def test_a_storage_holds_a_path_as_it_is_written_and_through_a_link():
    Path("out/real").mkdir(parents=True)
    Path("into").symlink_to("out/real")
    Path("out/away").symlink_to(Path.cwd())
    storage = Storage("out")
    assert storage.keys_of("into/a.csv") == ["real/a.csv"]
    assert storage.keys_of("out/away/a.csv") == ["away/a.csv"]
    assert storage.keys_of("out/../outside/a.csv") == []
