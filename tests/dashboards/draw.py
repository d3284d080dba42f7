"""Draws the dashboards: every moment of the incident, or what your own Prometheus holds."""

import argparse
import json
import tempfile
import time
from itertools import product
from pathlib import Path

import pytest
from renderer import PICTURES, View, open_renderer
from story import MOMENTS, Story

from support.processes import ROOT
from support.prometheus import Prometheus
from tensorsoak.cli.options import span

ZOOMS = {"5m": 300, "24h": 86_400}


def arguments():
    parser = argparse.ArgumentParser(prog='make pictures ARGS="..."', description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, default=PICTURES, metavar="DIR")
    add("--boards", type=Path, default=ROOT / "dashboards/grafana", metavar="DIR")
    add("--moment", action="append", choices=MOMENTS, help="Only this moment of the incident.")
    add("--prometheus", metavar="URL", help="Draw this instead, with the flags below.")
    add("--job", default="tensorsoak")
    add("--instance", help="By default, each of the job's.")
    add("--range", type=span, default=300, metavar="TIME")
    add("--end", type=float, default=time.time(), metavar="UNIX_SECONDS")
    add("--scrape-interval", type=span, default=1, metavar="TIME")
    return parser.parse_args()


def incident(moments, boards):
    for every in (1, 30):
        story = Story(every)
        with tempfile.TemporaryDirectory() as scratch, story.prometheus(Path(scratch)) as server:
            for board, moment, zoom in product(boards, moments, ZOOMS):
                instance = "trainer" if board == "instance" else ".+"
                view = View(story.time_of(moment), ZOOMS[zoom], instance, time_interval=every)
                yield f"{board}-{moment}-{zoom}-every-{every}s", board, server, view


def live(chosen, boards):
    with Prometheus(chosen.prometheus) as server:
        if not server.is_ready():
            raise SystemExit(f"no Prometheus is ready at {chosen.prometheus}")
        selector = {"match[]": f"up{{job={json.dumps(chosen.job)}}}"}
        found = server.get("/api/v1/label/instance/values", params=selector).json()["data"]
        for board in boards:
            instances = [chosen.instance] if chosen.instance else found
            for instance in instances if board == "instance" else [".+"]:
                view = View(chosen.end, chosen.range, instance, chosen.job, chosen.scrape_interval)
                name = f"instance-{instance.replace('/', '-')}" if board == "instance" else board
                yield name, board, server, view


def main():
    chosen = arguments()
    boards = {path.stem: json.loads(path.read_text()) for path in chosen.boards.glob("*.json")}
    if not boards:
        raise SystemExit(f"{chosen.boards} has no dashboards")
    chosen.out.mkdir(parents=True, exist_ok=True)
    wanted = (
        live(chosen, boards) if chosen.prometheus else incident(chosen.moment or MOMENTS, boards)
    )
    with open_renderer() as renderer:
        for name, board, server, view in wanted:
            renderer.draw(server, boards[board], view, path := chosen.out / f"{name}.png")
            print(path, flush=True)


if __name__ == "__main__":
    try:
        main()
    except pytest.skip.Exception as missing:
        raise SystemExit(str(missing)) from None
