"""The validation report as one HTML file, in the style of the calibration report."""

from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from irt_pipeline.report import wording
from irt_pipeline.report.chart import asset, chart_data, policy
from irt_pipeline.validation.figures import figures
from irt_pipeline.validation.verdict import Verdict

_DRAW = 'document.querySelectorAll("[data-chart]").forEach(drawChart);'


def write_page(path: Path, title: str, verdict: Verdict, inputs: Mapping[str, str]) -> None:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"heading": wording.heading, "distribution": wording.distribution}
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    drawn = {level: list(figures(level)) for level in verdict.levels}
    charts = [figure.chart for own in drawn.values() for figure in own]
    script = asset("chart.js") + _DRAW
    page = template.render(
        title=title,
        verdict=verdict,
        inputs=inputs,
        figures=drawn,
        charts=charts,
        chart_data=chart_data(charts),
        style=asset("report.css"),
        script=script,
        policy=policy(script),
    )
    path.write_bytes(page.encode(errors="replace"))
