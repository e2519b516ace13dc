"""Offline HTML pages made of summaries and plots."""

from ergode.report.sbm import sbm_report

__all__ = ["sbm_report"]
