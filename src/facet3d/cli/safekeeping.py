"""facet3d gallery: backups, encryption, expiry and the record of recognitions."""

import os
import secrets
from pathlib import Path
from typing import Annotated

import typer

from facet3d.cli.gallery_options import (
    Anyone,
    CsvFile,
    GalleryPath,
    open_gallery,
    parse_span,
    write_private_csv,
)
from facet3d.cli.output import Output, local_time
from facet3d.errors import UsageError
from facet3d.text import counted

_RECOGNITION_COLUMNS = ["time", "id", "name", "action", "score", "interface", "key"]


def backup(
    gallery: GalleryPath,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")],
    out: Output,
) -> None:
    """Write a checked copy, even while the gallery is in use."""
    with open_gallery(gallery) as people:
        people.backup(file)
    out.result({"ok": True, "path": str(file)}, f"Wrote {file}. People removed from now on will stay in it.")


def restore(
    gallery: GalleryPath,
    backup: Annotated[Path, typer.Argument(metavar="BACKUP", help="It is only read.")],
    out: Output,
    undo_removals: Annotated[
        bool, typer.Option("--undo-removals", help="Bring back removed people and revoked keys too.")
    ] = False,
    backup_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The backup's key, if it is not the gallery's.")
    ] = None,
) -> None:
    """Put a backup's content in place, even while the gallery is in use. Removed people stay removed."""
    with open_gallery(gallery) as people:
        done = people.restore(backup, key=backup_key, undo_removals=undo_removals)
    out.result(
        {"ok": True, **done.to_json()}, f"Restored {counted(done.people, 'person', 'people')} from {backup}."
    )
    for person in done.brought_back:
        out.say(f"Brought back: {person.name}")
    for name in done.keys_brought_back:
        out.say(f"Key brought back: {name}")
    for person in done.dropped:
        out.say(f"Not in the backup, and so gone: {person.name}")
    if done.kept_out:
        out.say(
            f"Still removed: {counted(done.kept_out, 'person', 'people')}. --undo-removals brings them back."
        )


def encrypt(
    gallery: GalleryPath,
    out: Output,
    key_file: Annotated[
        Path | None,
        typer.Argument(metavar="[KEY_FILE]", help="Holds the new key; if missing, it is made."),
    ] = None,
) -> None:
    """Encrypt a gallery, or change its key.

    Commands take the present key from FACET3D_GALLERY_KEY_FILE or FACET3D_GALLERY_KEY. Without KEY_FILE, that
    is the new one too.
    """
    with open_gallery(gallery) as people:
        if key_file and not key_file.exists() and gallery.is_file():
            _make_key(key_file)
            out.note(f"Made a key in {key_file}. Keep a copy: without it nobody can open the gallery.")
        people.encrypt(key_file)
    out.result({"ok": True}, f"Encrypted {gallery}. Earlier backups stay as they were.")
    if key_file:
        out.note(f"Now set FACET3D_GALLERY_KEY_FILE={key_file.absolute()}, and restart any service with it.")


def purge(
    gallery: GalleryPath,
    out: Output,
    force: Annotated[bool, typer.Option("--force", help="The clock is right, despite the warning.")] = False,
) -> None:
    """Erase the people and recognitions that have expired."""
    with open_gallery(gallery) as people:
        count = people.purge(force=force)
    out.result({"ok": True, "erased": count}, f"Erased {counted(count, 'expired person', 'expired people')}.")


def record(
    gallery: GalleryPath,
    out: Output,
    keep: Annotated[
        str | None, typer.Option(metavar="SPAN", help="Record each match, and keep it this long: 30d or 12h.")
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="Stop, and erase the record.")] = False,
) -> None:
    """Turn the record of who was recognised when on or off, or say which it is."""
    span = parse_span(keep or "")
    if keep is not None and (off or span is None):
        raise UsageError("Give either --off, or --keep with a span such as 30d or 12h.")
    with open_gallery(gallery) as people:
        if off or keep is not None:
            people.recognitions.keep(span)
        retention = people.recognitions.retention
    seconds = int(retention.total_seconds()) if retention else None
    kept = (
        f"recorded, and kept for {str(retention).removesuffix(', 0:00:00')}" if retention else "not recorded"
    )
    out.result({"ok": True, "keep_seconds": seconds}, f"Recognitions are {kept}.")


def recognitions(gallery: GalleryPath, out: Output, name: Anyone = None, csv: CsvFile = None) -> None:
    """List who was recognised when, if `gallery record` has turned that on."""
    with open_gallery(gallery) as people:
        found = people.recognitions.list(name)
        if people.recognitions.retention is None:
            out.note("Recognitions are not recorded. `facet3d gallery record --keep 30d` turns that on.")
    if csv is not None:
        write_private_csv(
            csv, "a list of recognitions", _RECOGNITION_COLUMNS, (each.to_json() for each in found)
        )
        return
    for each in found:
        out.result(each.to_json())
    rows = (
        (local_time(r.time), r.id, r.name, r.action, f"{r.score:.1f}", r.interface, r.key or "")
        for r in found
    )
    out.table(_RECOGNITION_COLUMNS, rows)


def _make_key(file: Path) -> None:
    """It must be on the disk before anything is encrypted with it."""
    with open(file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        print(secrets.token_urlsafe(32), file=stream, flush=True)
        os.fsync(stream.fileno())


COMMANDS = {
    "backup": backup,
    "restore": restore,
    "encrypt": encrypt,
    "purge": purge,
    "record": record,
    "recognitions": recognitions,
}
