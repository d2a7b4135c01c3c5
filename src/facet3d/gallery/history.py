"""What a gallery can tell about its past, and about one person in full."""

from typing import Any

from facet3d.gallery import people, scans
from facet3d.gallery.entries import Change, moment
from facet3d.gallery.records import unpack_points
from facet3d.gallery.store import Transaction


def changes(transaction: Transaction, person_id: str | None) -> list[Change]:
    condition, values = ("WHERE person = ?", [person_id]) if person_id else ("", [])
    query = f"SELECT time, action, person, scan, interface FROM changes {condition} ORDER BY number"
    return [Change(moment(time), *rest) for time, *rest in transaction.execute(query, values)]


def export(transaction: Transaction, row: people.Row) -> dict[str, Any]:
    theirs = scans.of_person(transaction, row.number)
    return people.describe(transaction, row).to_json() | {
        "template": people.template_of(transaction, row).tolist(),
        "scans": [
            scans.describe(transaction, scan).to_json()
            | {
                "template": template.tolist(),
                "points": unpack_points(transaction.records.get(scan.record_cell)).tolist(),
            }
            for scan, template in zip(theirs, scans.templates(transaction, row.number), strict=True)
        ],
        "changes": [change.to_json() for change in changes(transaction, row.id)],
    }
