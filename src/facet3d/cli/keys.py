"""facet3d keys: keys for devices that identify and verify through the service."""

from typing import Annotated

import typer

from facet3d.cli.gallery_options import GalleryPath, open_gallery
from facet3d.cli.output import Output, local_time

DeviceName = Annotated[str, typer.Argument(metavar="NAME", help="What the device is called, such as lobby.")]


def add(
    gallery: GalleryPath,
    name: DeviceName,
    out: Output,
    per_minute: Annotated[int, typer.Option(metavar="N", help="The most requests in any minute.")] = 60,
) -> None:
    """Make a key that can only identify and verify, and print it."""
    with open_gallery(gallery) as people:
        secret = people.keys.add(name, per_minute)
    out.result({"ok": True, "name": name, "per_minute": per_minute, "key": secret}, secret)
    out.note(f"Give this key to {name} now. It cannot be shown again.")


def list_keys(gallery: GalleryPath, out: Output) -> None:
    """List the devices that have keys."""
    with open_gallery(gallery) as people:
        keys = people.keys.list()
    for key in keys:
        out.result(key.to_json())
    rows = [(key.name, key.per_minute, local_time(key.created)) for key in keys]
    out.table(["name", "per minute", "created"], rows)


def revoke(gallery: GalleryPath, name: DeviceName, out: Output) -> None:
    """Withdraw a device's key. A running service refuses it at once."""
    with open_gallery(gallery) as people:
        people.keys.revoke(name)
    out.result({"ok": True, "name": name}, f"Revoked the key of {name}.")


COMMANDS = {"add": add, "list": list_keys, "revoke": revoke}
