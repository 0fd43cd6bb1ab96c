"""Plots of recordings, and the report on a model."""

from ballpass.trainer.report.page import write_report
from ballpass.trainer.report.signals import plot_inspection

__all__ = ["plot_inspection", "write_report"]
