"""The package's table of IDs, against a dict."""

import json
import random
import subprocess

import pytest

from support.tfjs import PACKAGE
from support.tools import require

# Each ID is looked up, and then deleted if it is there and added if it is not.
TOGGLE = """
const table = new (require("./lib/id-table").IdTable)();
const found = JSON.parse(require("node:fs").readFileSync(0)).map((id, i) => {
    const value = table.get(id);
    if (table.has(id)) table.delete(id);
    else table.add(id, -i);
    return value;
});
console.log(JSON.stringify(found));
"""


@pytest.mark.parametrize("distinct", [40, 3000])
def test_it_finds_what_a_dict_finds_through_deletes_and_growth(distinct):
    rng = random.Random(0)
    pool = [0, -1, 2**31 - 1, -(2**31), *rng.sample(range(-(2**31), 2**31), distinct)]
    ids, model, expected = rng.choices(pool, k=50_000), {}, []
    for i, id in enumerate(ids):
        expected.append(model.pop(id, None))
        if expected[-1] is None:
            model[id] = -i
    command = [require("node"), "-e", TOGGLE]
    found = subprocess.check_output(command, cwd=PACKAGE, input=json.dumps(ids), text=True)
    assert json.loads(found) == expected
