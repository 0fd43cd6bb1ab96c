"""Plots of recordings, and the report on a model."""

from ballpass.trainer.report.page import check_report_path, write_report
from ballpass.trainer.report.signals import plot_inspection

__all__ = ["check_report_path", "plot_inspection", "write_report"]
