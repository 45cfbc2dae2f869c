"""A real file system in an image, whose power can be cut."""

import fcntl
import os
import shutil
import struct
import subprocess
from contextlib import contextmanager

from tests.support import needs_root, require, wait_for

# The call with which the kernel's own tests stop a file system dead. Data in memory is lost. With
# the first flag the journal is written before, so new files are there and empty.
_SHUT_DOWN, _WITH_JOURNAL, _WITHOUT_JOURNAL = 0x8004587D, 1, 2


class Disk:
    def __init__(self, image, place):
        self.image, self.place = image, place

    def mount(self):
        subprocess.run(["mount", "-o", "loop", self.image, self.place], check=True)

    def unmount(self):
        argv = ["umount", self.place]
        wait_for(lambda: subprocess.run(argv, capture_output=True).returncode == 0, seconds=60)

    def settle(self):
        subprocess.run(["sync", "--file-system", self.place], check=True)

    @contextmanager
    def cut(self, journal=True):
        """The power is off during the block, which has to end all processes that use the disk."""
        handle = os.open(self.place, os.O_RDONLY)
        try:
            assert os.fstat(handle).st_dev != self.place.parent.stat().st_dev
            flag = _WITH_JOURNAL if journal else _WITHOUT_JOURNAL
            fcntl.ioctl(handle, _SHUT_DOWN, struct.pack("I", flag))
        finally:
            os.close(handle)
        yield
        self.unmount()
        # Another test's sandbox may still hold the dead file system, which would be mounted again.
        wait_for(lambda: not subprocess.check_output(["losetup", "-j", self.image]), seconds=900)
        self.mount()

    def blink(self, journal=True):
        with self.cut(journal):
            pass


@contextmanager
def on_a_disk(home, scratch, kind="ext4"):
    """Move the scratch home to a disk of its own."""
    needs_root()
    require(f"mkfs.{kind}")
    disk = Disk(scratch / "disk.img", home)
    with disk.image.open("wb") as image:
        image.truncate(2**30)
    subprocess.run([f"mkfs.{kind}", "-q", disk.image], check=True, capture_output=True)
    before = shutil.copytree(home, scratch / "home", symlinks=True)
    disk.mount()
    try:
        shutil.copytree(before, home, symlinks=True, dirs_exist_ok=True)
        disk.settle()
        yield disk
    finally:
        disk.unmount()
        disk.image.unlink()
