"""A file system of a test's own, on a loop device."""

import fcntl
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support.processes import CommandError, run

# The journal is not committed, and no renamed file is written out, unless a program asks for it.
_MOUNT = ["mount", "-o", "commit=600,noauto_da_alloc"]
_EXT4_IOC_SHUTDOWN, _WITHOUT_FLUSHING = 0x8004587D, 2


@contextmanager
def loop_disk(folder: Path, mebibytes: int, read_ahead_kib: int = 128) -> Iterator[Path]:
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
            run([*_MOUNT, device, mounted])
            undo.callback(run, ["umount", mounted])
        except (CommandError, OSError) as error:
            pytest.skip(f"no loop device can be mounted: {error}")
        yield mounted


def cut_power(mounted: Path) -> None:
    """Forgets all that was not synced to a loop_disk, and mounts it again."""
    device = run(["findmnt", "--noheadings", "--output=SOURCE", mounted]).strip()
    descriptor = os.open(mounted, os.O_RDONLY)
    try:
        fcntl.ioctl(descriptor, _EXT4_IOC_SHUTDOWN, struct.pack("I", _WITHOUT_FLUSHING))
    finally:
        os.close(descriptor)
    run(["umount", mounted])
    run([*_MOUNT, device, mounted])
