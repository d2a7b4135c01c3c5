"""The report: one page that needs no other file, with its figures and tables beside it."""

from facet3d.evaluation.report.page import write_report

__all__ = ["write_report"]
