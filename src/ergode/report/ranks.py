"""The report on a rank statistic of a series."""

from functools import partial

from ergode.chains.pairs.ranked import Ranked
from ergode.core.summary import Summary, printable
from ergode.plot.chains import autocorrelation, series_in_time
from ergode.report.page import Section, picture, render


def rank_page(summary: Summary, series: Ranked, name: str) -> str:
    """One offline HTML page with the `summary`, each series in time, and its memory."""
    shown = {
        printable(series.names[role], 40): series.columns[role]
        for role in ("value", "against")
        if role in series.columns
    }
    paragraphs = [
        "The statistic sets every pair of rows side by side. Rows that are close in time resemble one "
        "another, so the pairs hold less evidence than those of independent rows; the interval and the "
        "p-value allow for that."
    ]
    if series.groups is not None:
        first, second = (printable(label, 40) for label in series.labels)
        paragraphs.append(f"The rows of {first} are blue, and those of {second} orange.")
    courses = [
        picture(partial(series_in_time, x, times=series.times, groups=series.groups), title, 1.6, left=0.7)
        for title, x in shown.items()
    ]
    memories = [
        picture(partial(autocorrelation, x), f"Autocorrelation of {title}", 1.4, left=0.7)
        for title, x in shown.items()
    ]
    memory = (
        "The slower this curve falls, the fewer independent values the series is worth. A trend also keeps "
        "it high, so a test against time measures the memory around the trend."
    )
    sections = [
        Section("What was compared?", paragraphs, courses),
        Section("How long is the memory?", [memory], memories),
    ]
    return render(summary, sections, name)
