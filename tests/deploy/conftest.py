import re

import pytest
import typer

from support.processes import ROOT
from tensorsoak.cli.main import create_app

# These take minutes. `make test-kubernetes` and `make test-compose` run them by their paths.
collect_ignore = ["running"]


@pytest.fixture(scope="session")
def commands():
    return typer.main.get_command(create_app()).commands


@pytest.fixture(scope="session")
def parse(commands):
    """Parses arguments as the real command does, and runs nothing. A bad flag or value raises."""

    def parse(name, *arguments):
        return commands[name].make_context(name, list(arguments)).params

    return parse


@pytest.fixture(scope="session")
def known_variables(commands):
    return {"TENSORSOAK_TOKEN"} | {option.envvar for option in commands["serve"].params}


@pytest.fixture(scope="session")
def image_port():
    return int(re.search(r"TENSORSOAK_PORT=(\d+)", (ROOT / "Dockerfile").read_text())[1])


@pytest.fixture(scope="session")
def headroom():
    """What a container needs above --memory-limit, for the interpreter and malloc's overhead."""
    return 150 * 2**20
