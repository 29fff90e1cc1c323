"""A filter plugin that does what a chunk's first letter says: crash, hang, or pass it on."""

import shutil

import pytest

from support.compiling import shared_library

PLUGIN = """
#include <stdlib.h>
#include <unistd.h>
static size_t filter(unsigned f, size_t n, const unsigned *v, size_t size, size_t *r, void **data) {
    if (**(char **)data == 'c') abort();
    while (**(char **)data == 'h') pause();
    return size;
}
static struct {
    int version, id;
    unsigned encodes, decodes;
    const char *name;
    void *can_apply, *set_local, *filter;
} class = {1, 300, 1, 1, "moody", 0, 0, filter};
int H5PLget_plugin_type(void) { return 0; }
const void *H5PLget_plugin_info(void) { return &class; }
"""


def install_moody_filter(folder, monkeypatch):
    """Give the filter to child processes only."""
    if not shutil.which("cc"):
        pytest.skip("the plugin needs a C compiler")
    shared_library(PLUGIN, folder / "libmoody.so")
    monkeypatch.setenv("HDF5_PLUGIN_PATH", str(folder))


def add_encoded(file, name, *chunks):
    """Add a dataset of bytes, from chunks of four."""
    options = {"chunks": 4, "compression": 300, "allow_unknown_filter": True}
    dataset = file.create_dataset(name, 4 * len(chunks), "u1", **options)
    for number, chunk in enumerate(chunks):
        dataset.id.write_direct_chunk((4 * number,), chunk)
