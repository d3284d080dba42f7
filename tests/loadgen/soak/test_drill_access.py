"""`soak --prometheus`, where that Prometheus wants a header."""

import json

from support.processes import run_cli
from support.servers import answering

TENANT = "tenant-8c1f"
SCENARIO = 'description = "Quiet"\nduration = "1s"\nalert_within = "1s"\n'


def mimir(request):
    if request.headers["X-Scope-OrgID"] != TENANT:
        return 401, "no org id"
    if not request.path.startswith("/api/v1/"):
        return 404, "not found"
    data = {"groups": [], "alerts": [], "result": [{"metric": {"instance": "trainer:8731"}}]}
    return 200, json.dumps({"status": "success", "data": data})


def test_the_drill_sends_its_header_and_shows_it_nowhere(service, tmp_path):
    with answering(mimir) as url:
        (tmp_path / "quiet.toml").write_text(SCENARIO)
        soak = [
            "soak",
            tmp_path / "quiet.toml",
            "--url",
            service.url,
            "--prometheus",
            f"{url}/graph",
        ]
        refused = run_cli(*soak)
        run = run_cli(*soak, "--header", f"X-Scope-OrgID: {TENANT}", "--out", tmp_path / "out")
    assert refused.returncode == 2
    assert "--header 'X-Scope-OrgID" in refused.stderr
    assert json.loads((tmp_path / "out/result.json").read_text())["alerts"] == []
    files = [path.read_text() for path in (tmp_path / "out").iterdir()]
    assert not any(TENANT in text for text in (run.stdout, run.stderr, *files))
