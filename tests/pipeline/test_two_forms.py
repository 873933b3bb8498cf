"""The worked example: its commands are run as printed, and its figures are checked."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from tests.pipeline.running import irtflow, summary, table

PAGE = (Path(__file__).parents[2] / "docs/two-forms.md").read_text("utf-8")
PROSE = " ".join(PAGE.split())
ROUTES = ("separate", "concurrent", "fixed")


@pytest.fixture(scope="module")
def work(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-forms")
    for data in (shared / "formats/plain-fixed-width/two-forms-36-items").glob("*.dat"):
        (folder / data.name).write_bytes(data.read_bytes())
    for name, text in re.findall(r"```toml\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (folder / name).write_text(text, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL):
            for line in block.replace("\\\n", "").splitlines():
                irtflow("", *shlex.split(line)[1:])
        yield folder


def rows(heading):
    lines = PAGE[PAGE.index(heading) :].partition("\n\n")[0].splitlines()[2:]
    return [[cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines]


def test_the_constants(work):
    record = json.loads((work / "linked/link.json").read_text())
    assert len(record["kept"]) == 12
    for method, *printed in rows("| Method |"):
        assert [f"{record['constants'][method][key]:.3f}" for key in ("A", "B", "se_A", "se_B")] == printed


def test_the_new_group(work):
    for _, folder, *printed in rows("| Route |"):
        group = summary(work / folder)["groups"][-1]
        assert [f"{group['mean']:.3f}", f"{group['variance'] ** 0.5:.3f}"] == printed


def test_the_tables(work):
    tables = [table(work / route / "raw_to_scale.csv") for route in (*ROUTES, "classical")]
    for raw, *printed in rows("| Raw on X |"):
        found = [each.row(int(raw), named=True) for each in tables]
        cells = [f"{row['equivalent']:.2f} ({row['scale_score']})" for row in found]
        assert cells + [f"{row['equivalent_se']:.2f}" for row in found[:2]] == printed

    gaps = np.ptp([each["equivalent"] for each in tables[:3]], axis=0)
    assert f"differ by at most {gaps.max():.2f}," in PROSE
    assert (gaps <= tables[0]["equivalent_se"].to_numpy() + 1e-9).all()
    assert np.ptp([each["scale_score"] for each in tables[:3]], axis=0).max() == 1
    starts = [
        [each.filter(level=level)["raw"][0] for each in tables[:3]] for level in ("proficient", "advanced")
    ]
    assert starts == [[14, 14, 14], [25, 25, 26]]
    assert f"up to {(tables[3]['equivalent'] - tables[0]['equivalent']).max():.2f} higher" in PROSE
    assert tables[2]["equivalent_se"].is_null().all()


def test_the_impact(work):
    found = json.loads((work / "impact/impact.json").read_text())
    sentence = (
        "{changed} of {compared:,} scores change, by at most {largest_absolute_change:g}, "
        "and {changed_level} examinees change level"
    )
    assert sentence.format(**found) in PROSE
