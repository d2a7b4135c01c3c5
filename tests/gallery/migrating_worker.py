"""A process whose search migrates a gallery, and meets trouble.

Arguments: the model to take for the default, the gallery, a probe, and either `limit` and the size at which
files stop growing, or a function of `staging` and the call of it after which the process dies uncommitted.
"""

import itertools
import os
import sys

from facet3d import Gallery, Model
from facet3d.gallery import rebuilding
from facet3d.gallery.storage import staging


def die_after(function, last_call):
    calls = itertools.count(1)

    def call(transaction, *given):
        transaction.connection.execute(
            "PRAGMA cache_spill = 1"
        )  # so that half of the change reaches the file
        transaction.connection.execute("PRAGMA cache_size = 1")
        function(transaction, *given)
        if next(calls) == last_call:
            os._exit(9)

    return call


if __name__ == "__main__":
    model_file, path, probe, trouble, number = sys.argv[1:]
    model = Model.load(model_file)
    Model.default, rebuilding.BATCH = staticmethod(lambda: model), 1
    if trouble == "limit":
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (int(number),) * 2)
    else:
        setattr(staging, trouble, die_after(getattr(staging, trouble), int(number)))
    with Gallery(path, migration_progress=lambda done, total: print(done, flush=True)) as gallery:
        found = gallery.identify(probe)
        print(found.candidates[0].name, gallery.model.fingerprint, found.notes[-1])
