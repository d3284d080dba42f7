"""`tensorsoak dashboards DIR`"""

from support.processes import ROOT, run_cli

RULES = "prometheus/rules.yml"
LAYOUT = [
    "grafana/fleet.json",
    "grafana/instance.json",
    RULES,
    "provisioning/dashboards/tensorsoak.yml",
    "provisioning/datasources/prometheus.yml",
]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def shipped():
    return {name: (ROOT / "dashboards" / name).read_bytes() for name in LAYOUT}


def test_it_writes_the_shipped_files_without_the_generator_and_can_be_repeated(tmp_path):
    folder = tmp_path / "new" / "monitoring"
    first = run_cli("dashboards", folder, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert first.stdout.splitlines() == [str(folder / name) for name in LAYOUT]
    assert contents(folder) == shipped()
    assert "typer" in first.stderr
    assert "grafana_foundation_sdk" not in first.stderr
    assert run_cli("dashboards", folder).returncode == 0


def test_an_edited_file_is_replaced_only_when_asked(tmp_path):
    (tmp_path / "prometheus").mkdir()
    (tmp_path / RULES).write_bytes(b"mine")
    refused = run_cli("dashboards", tmp_path)
    assert refused.returncode == 2
    assert RULES in refused.stderr
    assert "--overwrite" in refused.stderr
    assert contents(tmp_path) == {RULES: b"mine"}

    assert run_cli("dashboards", tmp_path, "--overwrite").returncode == 0
    assert contents(tmp_path) == shipped()


def test_a_file_in_the_way_is_named_in_one_line_and_nothing_is_written(tmp_path):
    (tmp_path / "provisioning").write_bytes(b"")
    refused = run_cli("dashboards", tmp_path)
    assert refused.returncode == 2
    (line,) = refused.stderr.splitlines()
    assert "provisioning" in line
    assert list(contents(tmp_path)) == ["provisioning"]
