"""The helpers for local files."""

from pathlib import Path

from dqgate.storage.disk import RealPaths
from support import write


def test_real_paths_follow_links_to_files_and_to_folders():
    write("real/deep/a.csv", "x"), write("real/b.csv", "x"), write("b.csv", "x")
    Path("folder").symlink_to("real/deep")
    Path("real/link.csv").symlink_to("../folder/a.csv")
    names = ["b.csv", "folder/a.csv", "folder/../b.csv", "real/link.csv", "folder/../link.csv"]
    paths, real = list(map(Path, names)), RealPaths()
    assert [real.of(path) for path in paths] == [str(path.resolve()) for path in paths]
