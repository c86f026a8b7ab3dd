"""The report: one HTML page that needs no other file, runs no script and makes no request."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import replace
from functools import singledispatch
from html import escape
from typing import Any

from mcreg.errors import InputError
from mcreg.notices.wording import Audience
from mcreg.options import Layout
from mcreg.report import findings, fits, summary
from mcreg.report.conclusion import LEADING_NOTICE, conclusion
from mcreg.report.html_tables import as_html, coefficient_tables, leading_tables
from mcreg.report.methods import methods
from mcreg.report.plots import KINDS, LAST, LEADING
from mcreg.report.plots.rendering import draw, kinds_of, render
from mcreg.report.plots.subject import Subject
from mcreg.results.kinds import CompareRecord, StudyRecord
from mcreg.results.record import Record, Tables

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; max-width: 60rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2rem; border-bottom: 1px solid #ddd; font-size: 1.15rem }
dl { display: grid; grid-template-columns: max-content auto; gap: .1rem 1rem }
dt { font-weight: 600 }
dd, figure { margin: 0 } img { max-width: 100% } figure { break-inside: avoid }
pre { background: #f5f5f5; padding: .8rem; overflow-x: auto; font-size: 13px }
figcaption, caption { color: #555; text-align: left }
#references p { margin: .3rem 0 .3rem 2rem; text-indent: -2rem } small { color: #555 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; min-width: 50% }
th, td { padding: .1rem 1.2rem .1rem 0; text-align: left } th { border-bottom: 1px solid #999 }
.number { text-align: right } td.number { white-space: nowrap } th { overflow-wrap: normal }
h2 { break-after: avoid } tr { break-inside: avoid }
@media print { table { font-size: 11px } th, td { padding-right: .6rem } pre { font-size: 9px } }
"""


def page(subject: Subject, title: str | None) -> str:
    result = subject.result
    audience = Audience.COMMAND_LINE if subject.names_samples else Audience.REPORT
    title, opening = escape(title or f"mcreg {result.command}"), list(conclusion(result, subject))
    told = LEADING_NOTICE if subject.shows_selected else None
    notices = [each.text(audience) for each in result.notices if each.code != told]
    (paragraph, references), kinds = methods(subject), kinds_of(result)
    parts = [
        f"<h1>{title}</h1>",
        _section("Conclusion", opening),
        *(as_html(heading, table) for heading, table in leading_tables(result, subject).items()),
        *_figures(subject, [name for name in kinds if name in LEADING]),
        _section("Notes", notices),
        *_figures(subject, [name for name in kinds if name not in LEADING + LAST]),
        *(as_html(heading, table) for heading, table in coefficient_tables(subject).items()),
        _section("Methods", [paragraph] * bool(paragraph)),
        _section("References", list(map(str, references))),
        *_figures(subject, [name for name in LAST if name in kinds]),
        _details(result),
    ]
    return "\n".join([
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{title}</title><style>{_STYLE}</style></head><body>",
        *filter(None, parts),
        "</body></html>\n",
    ])  # fmt: skip


def _section(heading: str, paragraphs: list[str]) -> str:
    body = "".join(f"<p>{escape(text, quote=False)}</p>" for text in paragraphs)
    return body and f'<section id="{heading.lower()}"><h2>{heading}</h2>{body}</section>'


def _figures(subject: Subject, names: list[str]) -> list[str]:
    """Draw those of the plots that the result allows."""
    figures = []
    for name in names:
        kind = KINDS[name]
        fields = (option.replace("newx", "new") for option in subject.options - set(kind.options))
        unused: dict[str, Any] = dict.fromkeys(fields)
        try:
            figure = draw(replace(subject, **unused), name, Layout())
        except InputError:
            continue
        source = f"data:image/svg+xml;base64,{b64encode(render(figure, 'svg')).decode()}"
        figures.append(
            f'<h2>{kind.heading}</h2><figure><img alt="{kind.heading}" src="{source}">'
            f"<figcaption>The plot shows {kind.shows}. {figure.caption}</figcaption></figure>"
        )
    return figures


def _details(result: Tables) -> str:
    """Give the parts of the summary that the conclusion leaves out, and the inputs' hashes."""
    heading, lines = summary.heading(result, Audience.REPORT), _table(result)
    facts = "".join(f"<dt>{label}</dt><dd>{escape(text)}</dd>" for label, text in heading.items())
    table = f"<pre>{escape(chr(10).join(lines))}</pre>" * bool(lines)
    hashes = "<br>".join(
        escape(f"SHA-256 of {Audience.REPORT.file(each.source)}: {each.sha256}")
        for each in result.inputs.values()
    )
    return f"<h2>Details of the run</h2><dl>{facts}</dl>{table}<small>{hashes}</small>"


@singledispatch
def _table(result: Tables) -> list[str]:
    return []


_table.register(Record, fits.model_table)
_table.register(CompareRecord, findings.comparison_table)
_table.register(StudyRecord, findings.study)
