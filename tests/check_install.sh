#!/usr/bin/env bash
# Installs the committed project as users do, from a wheel and from a git URL, and runs it elsewhere.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
uv=$(command -v uv || echo "$root/.tools/bin/uv")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$root" clone
"$uv" build --quiet --out-dir dist clone # by way of the sdist, which must hold the C sources

cat >leak.py <<'END'
import time
def grow(): time.sleep(0.05); return bytes(99999)
kept = [grow() for _ in range(80)]
END
cat >leak.js <<'END'
const kept = [];
setInterval(function grow() { if (kept.push(new Array(20000).fill(0)) > 100) process.exit(); }, 50);
END

for source in dist/*.whl "git+file://$scratch/clone"; do
    "$uv" venv --quiet --clear venv
    "$uv" pip install --quiet --python venv "$source"
    venv/bin/tensorsoak repro rollover --policy legacy --json | grep '"native": 1737' >/dev/null
    venv/bin/tensorsoak dashboards monitoring >/dev/null
    venv/bin/tensorsoak tfjs tensorsoak-tfjs >/dev/null
    diff --recursive --exclude "*.py" tensorsoak-tfjs clone/tfjs
    venv/bin/tensorsoak soak healthy --duration 4s --out results --overwrite >/dev/null
    for program in "venv/bin/python leak.py" "node leak.js"; do
        # A leak is status 1.
        { venv/bin/tensorsoak judge --where -- $program || true; } | grep " in grow keeps " >/dev/null
    done
    echo "installs and runs from $source"
done
