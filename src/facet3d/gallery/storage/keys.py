"""The service's keys, all in one cell."""

import json
from typing import NamedTuple

from facet3d.gallery.entries import DeviceKey, Role, moment
from facet3d.gallery.storage.file.cells import document
from facet3d.gallery.storage.transaction import Transaction


class Row(NamedTuple):
    name: str
    hash: str
    role: Role
    per_minute: int
    created: int

    def describe(self) -> DeviceKey:
        return DeviceKey(self.name, self.per_minute, moment(self.created), self.role)


class Ring(NamedTuple):
    valid: list[Row]
    revoked: list[str]  # their hashes, so that a restore does not bring them back


def load(transaction: Transaction) -> Ring:
    valid, revoked = json.loads(transaction.cells("keys").get())
    return Ring([Row(*row) for row in valid], revoked)


def save(transaction: Transaction, ring: Ring) -> None:
    transaction.cells("keys").set(document(Ring(sorted(ring.valid), ring.revoked)))
