import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from eco.tee import OutputStore


def test_threads_never_share_a_name(tmp_path):
    store = OutputStore(tmp_path / "out", short_paths=False)

    def save(number):
        slot = store.reserve([b"%d" % number])
        slot.save()
        return slot.number

    with ThreadPoolExecutor(16) as pool:
        numbers = list(pool.map(save, range(300)))
    assert [int((store.folder / str(number)).read_bytes()) for number in numbers] == list(range(300))


def test_a_second_store_on_the_folder_overwrites_nothing(tmp_path):
    first, second = (
        OutputStore(tmp_path, short_paths=True).reserve([text]) for text in (b"first", b"second")
    )
    first.save()
    with pytest.raises(FileExistsError):
        second.save()
    second.discard()
    assert (tmp_path / "1").read_bytes() == b"first"
    assert OutputStore(tmp_path, short_paths=True).reserve([]).path == "$ECO/2"


def test_a_failed_write_uses_none_of_the_quota(tmp_path):
    store = OutputStore(tmp_path / "out", short_paths=True, quota=10)
    store.folder.touch()
    with pytest.raises(FileExistsError):
        store.reserve([b"0123456789"]).save()
    store.folder.unlink()
    store.reserve([b"0123456789"]).save()
    assert store.has(2)


def test_a_write_that_fails_midway_leaves_no_file(tmp_path):
    script = f"""
import resource, pathlib
from eco.tee import OutputStore
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
OutputStore(pathlib.Path({str(tmp_path)!r}), short_paths=True).reserve([b"x" * 100_000]).save()
"""
    assert (
        b"File too large" in subprocess.run([sys.executable, "-B", "-c", script], capture_output=True).stderr
    )
    assert list(tmp_path.iterdir()) == []


def test_a_number_is_not_used_again_once_its_output_is_deleted(tmp_path):
    folder = tmp_path / "out"
    OutputStore(folder, short_paths=True).reserve([b"first"]).save()
    shutil.rmtree(folder)
    assert OutputStore(folder, short_paths=True).reserve([b"second"]).path == "$ECO/2"


@pytest.mark.parametrize("path", ["/out/7", "/7", "/a/out/7"])
def test_a_path_that_only_looks_like_saved_output_is_not(tmp_path, path):
    assert OutputStore(tmp_path / "session" / "out", short_paths=False).identify(Path(path)) is None
