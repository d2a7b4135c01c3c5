"""A store that purges expired people whenever it is used."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from facet3d.errors import GalleryError
from facet3d.gallery import editing, people
from facet3d.gallery.store import Store, Transaction
from facet3d.matching import Model


class PurgingStore(Store):
    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with super().reading() as transaction:
            if not people.expired(transaction):
                yield transaction
                return
        # A file that is read-only or busy must still answer. The expired stay hidden meanwhile.
        with suppress(GalleryError), self.writing(wait=False):
            pass
        with super().reading() as transaction:
            yield transaction

    @contextmanager
    def writing(self, create_with: Model | None = None, *, wait: bool = True) -> Iterator[Transaction]:
        with super().writing(create_with, wait=wait) as transaction:
            editing.purge(transaction)
            yield transaction
