"""A file system of a test's own, on a loop device."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support.processes import CommandError, run


@contextmanager
def loop_disk(folder: Path, mebibytes: int, read_ahead_kib: int) -> Iterator[Path]:
    """Yields where it is mounted, below `folder`. Skips where the machine does not allow it."""
    image, mounted = folder / "disk.img", folder / "disk"
    mounted.mkdir()
    with ExitStack() as undo:
        with image.open("wb") as file:
            file.truncate(mebibytes << 20)
        undo.callback(image.unlink)
        try:
            run(["mkfs.ext4", "-q", "-b", "4096", image])
            # Otherwise the image's own pages would be cached, and charged to whoever read them.
            device = Path(run(["losetup", "--find", "--show", "--direct-io=on", image]).strip())
            undo.callback(run, ["losetup", "--detach", device])
            setting = Path("/sys/block") / device.name / "queue/read_ahead_kb"
            before = setting.read_text()
            setting.write_text(str(read_ahead_kib))
            undo.callback(setting.write_text, before)
            run(["mount", device, mounted])
            undo.callback(run, ["umount", mounted])
        except (CommandError, OSError) as error:
            pytest.skip(f"no loop device can be mounted: {error}")
        yield mounted
