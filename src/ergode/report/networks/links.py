"""The report on a link forecast, one function a section."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ergode import plot
from ergode.core.summary import percent, printable
from ergode.networks.forecast.backtest import NEXT_PARTNER, ForecastBacktest
from ergode.networks.forecast.effects import Effects
from ergode.networks.forecast.forecaster import LinkForecaster
from ergode.networks.forecast.history.clock import Horizon
from ergode.networks.forecast.results import Links
from ergode.networks.forecast.review import LISTED, Review, review
from ergode.report.networks.backtest import backtest_section
from ergode.report.page import HtmlTable, Section, picture, render


def forecast_report(
    model: LinkForecaster,
    horizon: Horizon | None = None,
    *,
    nodes: Sequence[Any] = (),
    name: str | None = None,
) -> str:
    """One offline HTML page about a fitted `LinkForecaster`, with its backtests and effects.

    Parameters
    ----------
    model : fitted LinkForecaster
    horizon : number, timedelta or str, optional
    nodes : sequence of ids, optional
        Nodes whose likeliest partners are listed.
    name : str, optional
        What was analysed, for the title.
    """
    return review_report(review(model, horizon, nodes=nodes), name)


def review_report(found: Review, name: str | None) -> str:
    sections = [_links(found)]
    for node, partners in found.partners.items():
        title = f"The likeliest partners of {printable(node, 60)}"
        sections.append(
            Section(title, [f"The chance {partners.meaning}."], tables=[_table(partners, "Pair")])
        )
    if found.backtest:
        sections.append(_backtest(found.backtest))
    if found.effects:
        sections.append(_effects(found.effects))
    if found.newcomers:
        sections.append(backtest_section(found.newcomers, "Could a newcomer's links have been predicted?"))
    return render(found.summary(), sections, name)


def _table(links: Links, heading: str) -> HtmlTable:
    return HtmlTable((heading, "Chance"), links.in_words(LISTED))


def _links(found: Review) -> Section:
    if not found.model.timed_:
        words = (
            f"The chance {found.links.meaning}. If more are missing, the order stays and the chances rise."
        )
        return Section("The likeliest missing links", [words], tables=[_table(found.new_links, "Pair")])
    paragraphs = [
        f"The chance {found.links.meaning} after the last one, first among all pairs and then among "
        "those that "
        "have no record yet. In a directed graph the source stands first.",
        f"Over all pairs the chances add up to {found.all_links.count_in_words}. The interval comes "
        "from how far "
        "such forecasts were off earlier in the same records. Nodes that have yet to appear are not counted.",
    ]
    lists = {"Any pair": found.all_links, "New pair": found.new_links}
    tables = [_table(links, heading) for heading, links in lists.items() if len(links.source)]
    return Section("The likeliest next links", paragraphs, tables=tables)


def _backtest(backtest: ForecastBacktest) -> Section:
    paragraphs = [
        backtest.verdict,
        f"The forecaster was fitted again without {backtest.held_out}. There, {backtest.observed:,} pairs of "
        f"earlier nodes linked, and it had expected {backtest.expected:,.0f} ({backtest.low:,.0f} to "
        f"{backtest.high:,.0f}). Communities {backtest.communities_in_words}.",
        "Recency lists the pairs that met last, decayed counts those that met most of late (at the "
        "time scale "
        "that did best in hindsight), Adamic-Adar those with the most shared partners, and "
        "popularity the best "
        "linked. A reciprocal rank is 1 if the true partner was ranked first, 1/2 if second, and so on.",
    ]
    paragraphs += [
        f"On {name}, the forecaster gave its list a mean chance of {percent(contest.promised)}, and "
        f"{percent(next(iter(contest.scores.values())))} of it came true."
        for name, contest in backtest.contests.items()
        if name != NEXT_PARTNER
    ]
    pictures = [
        picture(
            partial(plot.contest, backtest, name), name.capitalize(), 0.25 * len(contest.scores), left=1.6
        )
        for name, contest in backtest.contests.items()
    ]
    return Section("Would the forecast have come true?", paragraphs, pictures)


def _effects(effects: Effects) -> Section:
    summary = effects.summary()
    paragraphs = [
        summary.verdict,
        "This is a simpler model than the forecaster, made to be read. Repetition counts the "
        "source's earlier "
        "records to a target, reciprocity those back, and popularity all that the target has "
        "received. Each count "
        "halves with its half-life. An effect of 1 makes a target twice as likely when 1 + its "
        "count, or 1 + the "
        "shared partners, doubles. For a shared community or attribute, 1 makes it 2.7 times as likely.",
        "The communities come from the earlier half of the records, and the effects from the later "
        "half. They "
        "describe what goes with a link, which need not be what causes it.",
    ]
    count = sum(not effect.reason for effect in effects.values())
    pictures = (
        [picture(partial(plot.effects, effects), "Effects with 95% intervals", 0.3 * count, left=1.5)]
        if count
        else []
    )
    return Section(
        "Why do links form?",
        paragraphs,
        pictures,
        [HtmlTable(("Effect", "Estimate"), summary.facts, prose_from=1)],
    )
