"""facet3d keys: named keys for the devices, administrators and monitors that use the service."""

from typing import Annotated, Literal

import typer

from facet3d.cli.gallery_options import GalleryPath, open_gallery
from facet3d.cli.output import Output, local_time

KeyName = Annotated[str, typer.Argument(metavar="NAME", help="Whose key it is, such as lobby.")]


def add(
    gallery: GalleryPath,
    name: KeyName,
    out: Output,
    role: Annotated[
        Literal["device", "administrator", "metrics"],
        typer.Option(help="A device only asks for decisions. A metrics key only reads /metrics."),
    ] = "device",
    per_minute: Annotated[
        int | None, typer.Option(metavar="N", help="A device's most attempts in any minute. [default: 60]")
    ] = None,
) -> None:
    """Make a key, and print it."""
    with open_gallery(gallery) as people:
        secret = people.keys.add(name, per_minute, role=role)
        key = people.keys.lookup(secret)
    limit = key and key.per_minute
    out.result({"ok": True, "name": name, "role": role, "per_minute": limit, "key": secret}, secret)
    out.note(f"Give this key to {name} now. It cannot be shown again.")


def list_keys(gallery: GalleryPath, out: Output) -> None:
    """List the keys."""
    with open_gallery(gallery) as people:
        keys = people.keys.list()
    for key in keys:
        out.result(key.to_json())
    rows = [(key.name, key.role, key.per_minute or "", local_time(key.created)) for key in keys]
    out.table(["name", "role", "per minute", "created"], rows)


def revoke(gallery: GalleryPath, name: KeyName, out: Output) -> None:
    """Withdraw a key. A running service refuses it at once."""
    with open_gallery(gallery) as people:
        people.keys.revoke(name)
    out.result({"ok": True, "name": name}, f"Revoked the key of {name}.")


COMMANDS = {"add": add, "list": list_keys, "revoke": revoke}
