"""Real tfjs-node, as `make tfjs-node` builds it, and programs that run on it."""

import os
from pathlib import Path

from support.processes import ROOT
from support.tools import missing, require

PACKAGE = ROOT / "tfjs"
EXAMPLE = PACKAGE / "example/train.js"
BINDING = "node_modules/@tensorflow/tfjs-node/lib/napi-v8/tfjs_binding.node"


def tfjs_node():
    """The folder that holds the build's node_modules. Without one, the test is skipped."""
    require("node")
    folder = Path(os.environ.get("TENSORSOAK_TEST_TFJS_NODE") or ROOT / ".tools/tfjs-node")
    if not (folder / BINDING).exists():
        missing("tfjs-node (`make tfjs-node` builds it)")
    return folder.resolve()


def tfjs_variables():
    """What a program anywhere needs in its environment to require tfjs-node, quietly."""
    return {"NODE_PATH": str(tfjs_node() / "node_modules"), "TF_CPP_MIN_LOG_LEVEL": "2"}
