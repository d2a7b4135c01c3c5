"""A process that is ended halfway through its work, when part of that has reached the disk.

Arguments: the gallery, the work, and what that needs.
"""

import itertools
import os
import signal
import sys

from facet3d import Gallery
from facet3d.gallery.storage.file.cells import Cells


def die_after(method, last_call, end=lambda: os._exit(9)):
    calls, original = itertools.count(1), getattr(Cells, method)

    def call(cells, *given):
        cells._execute("PRAGMA cache_spill = 1")
        cells._execute("PRAGMA cache_size = 1")
        original(cells, *given)
        if next(calls) == last_call:
            end()

    setattr(Cells, method, call)


if __name__ == "__main__":
    path, work, *given = sys.argv[1:]
    gallery = Gallery(path)
    if work == "backup":
        die_after("check", 3, lambda: signal.raise_signal(getattr(signal, given.pop())))
        gallery.backup(given[0])
    elif work == "remove":
        die_after("erase", 5)
        gallery.remove(*given)
    else:
        die_after("replace_with", 10)
        {"upgrade": gallery.purge, "encrypt": gallery.encrypt, "restore": gallery.restore}[work](*given)
