"""Backing up, and restoring without undoing removals."""

import heapq
import os
import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from facet3d.errors import GalleryError, UsageError
from facet3d.gallery.entries import Restoration
from facet3d.gallery.errors import DamagedGalleryError, DamageError
from facet3d.gallery.storage import editing, keys, people, recognitions, scans
from facet3d.gallery.storage.file.cells import check_pages
from facet3d.gallery.storage.file.database import explained
from facet3d.gallery.storage.file.drafts import draft_of
from facet3d.gallery.storage.file.seals import Cipher, Key
from facet3d.gallery.storage.state import State
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import Line, Transaction


def backup(store: Store, target: Path) -> None:
    """The copy gets its name only when it is whole and has been checked."""
    if os.path.lexists(target):
        raise GalleryError(f"{target} exists, and a backup replaces nothing. Choose a new file name.")
    with explained(target), draft_of(target.absolute()) as draft:
        store.copy_to(draft, shown_as=target)
    store.log_use("backup")


@dataclass
class _History:
    """What the gallery knows, and its backup may not."""

    lines: list[Line] = field(default_factory=list)
    ring: keys.Ring = field(default_factory=lambda: keys.Ring([], []))
    # A damaged gallery may tell only part of the rest.
    rows: dict[str, people.Row] = field(default_factory=dict)
    recognised: list[recognitions.Row] = field(default_factory=list)
    state: State | None = None

    @classmethod
    def of(cls, gallery: Transaction) -> "_History":
        rows = {row.id: row for row in people.intact(gallery)}
        history = cls(list(gallery.stored_lines()), keys.load(gallery), rows, recognitions.intact(gallery))
        with suppress(DamageError):
            history.state = gallery.state
        if history.state and history.state.log_lines != len(history.lines):
            raise DamageError("lines of its log are missing")
        return history

    def removed(self) -> set[str | None]:
        """The ids of people and scans."""
        ids = set()
        for line in self.lines:
            if line.action in ("remove_person", "expire", "remove_scan"):
                ids.add(line.scan or line.person)
            elif line.action == "bring_back":
                ids.discard(line.scan or line.person)
        return ids

    def knows_everyone(self) -> bool:
        return self.state is not None and self.state.people == len(self.rows)

    def enrolled(self) -> set[str]:
        if self.knows_everyone():
            return set(self.rows)
        return {line.person for line in self.lines if line.person} - self.removed()

    def has_revoked(self, key: keys.Row) -> bool:
        if key.hash in (each.hash for each in self.ring.valid):
            return False
        # Release 0.1.0 logged that a key was revoked, and not which.
        unnamed = (line for line in self.lines if line.action == "revoke_key" and not line.about)
        return key.hash in self.ring.revoked or any(line.time >= key.created for line in unnamed)


def restore(store: Store, file: Path, key: Key | None, undo_removals: bool) -> Restoration:
    if file.exists() and store.path.exists() and file.samefile(store.path):
        raise UsageError(f"{file} is the gallery itself. Name the gallery first, and then its backup.")
    if not file.exists():
        raise GalleryError(f"There is no backup at {file}. Check the path.")
    source = Store(file, store.interface, key or store.key, store.warn, strict=False)
    with closing(source), source.reading() as copy:
        copy.check()
        if isinstance(copy.seal, Cipher) and not store.key:
            raise GalleryError(f"{file} is encrypted, and {store.path} would not be. Give it a key first.")

        def merge(gallery: Transaction, history: _History) -> Restoration:
            restoration = _merge(gallery, copy, history, undo_removals)
            store.purge(gallery)
            if history.enrolled() - set(history.rows):
                store.warn(
                    "Some people's details were damaged. Check their expiry, and that they are enrolled."
                )
            return restoration

        try:
            if not store.database.exists():
                restoration = _into_new_file(store, copy, lambda gallery: merge(gallery, _History()))
                store.warn(
                    f"There was no gallery at {store.path}, so anyone removed since the backup is back."
                )
                return restoration
            # One transaction: a running service sees the old or the new, and no removal falls between.
            with store.writing(purge=False) as gallery:
                check_pages(gallery.connection)
                return merge(gallery, _History.of(gallery))
        except DamagedGalleryError:
            history = _salvaged(store, undo_removals)
            return _into_new_file(store, copy, lambda gallery: merge(gallery, history))


def _salvaged(store: Store, undo_removals: bool) -> _History:
    try:
        with store.salvaging() as gallery:
            return _History.of(gallery)
    except DamagedGalleryError as error:
        if undo_removals:
            return _History()
        raise GalleryError(
            f"{store.path} is too damaged to tell who was removed and which keys were revoked. "
            "Restore with --undo-removals, and remove and revoke them again."
        ) from error


def _into_new_file(
    store: Store, copy: Transaction, fill: Callable[[Transaction], Restoration]
) -> Restoration:
    target = store.path.resolve()
    with explained(target), draft_of(target) as draft:
        new = Store(draft, store.interface, store.key, store.warn)
        with closing(new), new.writing(create_with=copy.embedded_model()) as gallery:
            restoration = fill(gallery)
        Path(f"{target}-journal").unlink(missing_ok=True)
        if target.exists() and os.name != "nt":  # The service may run as another user.
            shutil.copymode(target, draft)
            with suppress(PermissionError):
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
    return restoration


def _merge(gallery: Transaction, copy: Transaction, history: _History, undo: bool) -> Restoration:
    theirs = list(copy.lines())
    # Only a line with a random id is particular to one gallery.
    related = not {line for line in theirs if line.person}.isdisjoint(history.lines)
    if history.enrolled() and not related:
        raise GalleryError(
            f"{copy.path} is a backup of another gallery, or of nobody, and everybody in this one would be "
            "lost. Check the paths, or move the gallery away first."
        )
    ours = Counter(line for line in history.lines if line.action != "upgrade")
    if related and ours < Counter(theirs):
        raise GalleryError(
            f"{gallery.path} is an earlier copy of {copy.path}. Name the gallery first, and then its backup. "
            "If you did, move the gallery away and restore again."
        )
    gallery.take_all_from(copy)
    _merge_logs(gallery, theirs, history.lines)
    gallery.log("restore")
    kept_out = 0
    if undo:
        _undo_removals(gallery, history)
    else:
        kept_out = _keep_removals(gallery, history)
    _keep_expiries(gallery, history, undo)
    keys_back = _merge_keys(gallery, history, undo)
    rows, enrolled = {row.id: row for row in people.everyone(gallery)}, history.enrolled()
    if history.state and related:
        gallery.state.clock = history.state.clock
        _merge_recognitions(gallery, history, set(rows))
    present = [row for row in rows.values() if people.is_present(gallery, row)]
    return Restoration(
        people=len(present),
        brought_back=tuple(row.describe() for row in present if row.id not in enrolled),
        dropped=tuple(row.describe() for row in history.rows.values() if row.id not in rows),
        kept_out=kept_out,
        keys_brought_back=keys_back,
    )


def _merge_logs(gallery: Transaction, theirs: list[Line], ours: list[Line]) -> None:
    """No line of either is lost."""
    gallery.cells("log").clear()
    gallery.state.log_lines = 0
    for line in heapq.merge((Counter(theirs) - Counter(ours)).elements(), ours, key=lambda line: line.time):
        gallery.append(line)


def _keep_removals(gallery: Transaction, history: _History) -> int:
    """Returns how many people stay removed."""
    removed, gone, emptied = history.removed(), list[people.Row](), list[people.Row]()
    for row in list(people.everyone(gallery)):
        unwanted = [scan for scan in scans.at(gallery, row.scans) if scan.id in removed]
        if row.id in removed or len(unwanted) == len(row.scans) > 0:
            (gone if row.id in removed else emptied).append(row)
            continue
        for scan in unwanted:
            editing.erase_scan(gallery, row, scan)
    editing.erase(gallery, gone, "keep_removed")
    editing.erase(gallery, emptied, "drop_person")  # who never asked for it, and a later backup may hold
    return len(gone)


def _keep_expiries(gallery: Transaction, history: _History, undo: bool) -> None:
    """Today's is what the person last agreed to. Even `undo` brings back none that would erase them now."""
    for row in list(people.everyone(gallery)):
        current = history.rows.get(row.id)
        if current and current.expires != row.expires and not (undo and people.is_present(gallery, row)):
            editing.set_expiry(gallery, row, current.expires)


def _undo_removals(gallery: Transaction, history: _History) -> None:
    """Log who is back, or the next restore would take them for removed."""
    removed = history.removed()
    for row in people.everyone(gallery):
        for scan_id in [None, *(scan.id for scan in scans.at(gallery, row.scans))]:
            if (scan_id or row.id) in removed:
                gallery.log("bring_back", row.id, scan_id)


def _merge_keys(gallery: Transaction, history: _History, undo: bool) -> tuple[str, ...]:
    """Today's keys go on working. Returns the names of the others that now do."""
    theirs, ours = keys.load(gallery), history.ring
    kept = [key for key in ours.valid if undo or key.hash not in theirs.revoked]
    names = {key.name for key in kept}
    back = [key for key in theirs.valid if key.name not in names and (undo or not history.has_revoked(key))]
    valid = kept + back
    revoked = {*ours.revoked, *theirs.revoked, *(key.hash for key in theirs.valid)} - {
        key.hash for key in valid
    }
    keys.save(gallery, keys.Ring(valid, sorted(revoked)))
    return tuple(key.name for key in back)


def _merge_recognitions(gallery: Transaction, history: _History, ids: set[str]) -> None:
    """Whether they are kept, and for how long, stays as it is today."""
    assert history.state
    erased = max((line.time for line in history.lines if line.action == "stop_recognitions"), default=0)
    theirs = (row for row in recognitions.stored(gallery).values() if row.time > erased)
    rows = Counter(theirs) | Counter(history.recognised)
    recognitions.set_retention(gallery, None)
    recognitions.set_retention(gallery, history.state.retention)
    for row in rows.elements():
        if row.person in ids:
            recognitions.add(gallery, row)
