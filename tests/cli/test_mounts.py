"""Commits on file systems without hard links, which a preloaded library makes of the test's own folder."""

import subprocess
import sys
from pathlib import Path

import pytest

# $LACKS names the calls that the mount refuses.
MOUNT = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>
static int fail(int cause) { errno = cause; return -1; }
int link(const char* from, const char* to) {
  return strstr(getenv("LACKS"), "link") ? fail(EPERM) : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}
int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  if (strstr(getenv("LACKS"), "renameat2")) return fail(EINVAL);
  return syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}
int statfs(const char* path, struct statfs* mount) {
  const int result = syscall(SYS_statfs, path, mount);
  mount->f_type = strtol(getenv("MAGIC"), NULL, 0);
  return result;
}
"""
FUSE, EXFAT = "0x65735546", "0x2011BAB0"


@pytest.fixture(scope="module")
def mount(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "mount.so"
    command = [Path(sys.prefix, "bin/gcc"), "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(command, input=MOUNT, text=True, check=True)
    return lambda magic, lacks: {"LD_PRELOAD": str(library), "MAGIC": magic, "LACKS": lacks}


def test_a_buckets_mount_is_read_but_not_written(upriver, mount, tmp_path):
    upriver.write("./t", {"id": [1]})
    upriver.write("./t", {"id": [2]})
    files, env = set((tmp_path / "t/_delta_log").iterdir()), mount(FUSE, "link")

    for error in (
        upriver.write("./t", {"id": [3]}, env=env, code=1).stderr,
        upriver.fails("restore", "./t", "--to", 0, env=env),
    ):
        assert "FUSE mount" in error and "abfss://" in error and "MOUNT_ALLOW_UNSAFE_RENAME" in error
    assert set((tmp_path / "t/_delta_log").iterdir()) == files
    assert upriver.rows("read", "./t", "--at", 0, env=env) == [{"id": 1}]


@pytest.mark.parametrize(
    ("magic", "lacks", "consent"),
    [(FUSE, "", ""), (EXFAT, "link", ""), (FUSE, "link renameat2", "true")],
    ids=["fuse with links", "no links", "fuse by consent"],
)
def test_other_mounts_create_a_file_once(upriver, mount, magic, lacks, consent):
    env = mount(magic, lacks) | {"MOUNT_ALLOW_UNSAFE_RENAME": consent}
    upriver.write("./t", {"id": [1]}, env=env)
    assert upriver.rows("read", "./t") == [{"id": 1}]
    upriver("tag", "add", "./t", "kept", env=env)
    upriver.write("./t", {"id": [2]}, env=env)
    assert "already" in upriver.fails("tag", "add", "./t", "kept", env=env)
    assert upriver.rows("read", "./t", "--at", "kept") == [{"id": 1}]
