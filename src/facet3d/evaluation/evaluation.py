"""What `evaluate` returns: the results, and the ways to print and write them."""

import os
from pathlib import Path

from facet3d.evaluation.report import exports, summary
from facet3d.evaluation.result import Results
from facet3d.parallel import limited_to


class Evaluation(Results):
    """A Result for each method under each protocol, by position or by name. It prints as its tables."""

    def __repr__(self) -> str:
        return "\n".join([*summary.lines(self), *summary.notes(self)]).rstrip()

    def write_probes(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV with a row for each probe, method and split."""
        exports.write_probes(path, self)

    def write_scores(self, folder: str | os.PathLike[str]) -> None:
        """Write every score of each method, as files that bob.bio.base and pyeer read."""
        with limited_to(self.options.get("jobs")):
            exports.write_scores(Path(folder), self)

    def write_report(
        self, folder: str | os.PathLike[str], *, faces: bool = False, figure_width: float | None = None
    ) -> Path:
        """Write the report, and return its page's path. It shows nobody's face unless `faces` is true.

        `figure_width` is in mm, such as 89 for a journal's column.
        """
        from facet3d.evaluation.report.page import write_report  # loads Matplotlib

        return write_report(self, Path(folder), faces=faces, figure_width=figure_width)
