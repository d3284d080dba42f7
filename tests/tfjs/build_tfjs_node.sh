#!/usr/bin/env bash
# Builds tfjs-node 4.22.0 from its unmodified source into FOLDER/node_modules, for Linux.
# Its own installer downloads binaries from Google's storage; this needs only npm and conda-forge.
set -euo pipefail
mkdir -p "${1:?usage: $0 FOLDER}"
folder=$(realpath "$1")
library=$folder/libtensorflow
package=$folder/node_modules/@tensorflow/tfjs-node

if [ ! -f "$library/lib/libtensorflow.so" ]; then
    micromamba create --yes --quiet --prefix "$library" -c conda-forge 'libtensorflow=2.8.0=cpu*' &
fi
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --no-package-lock \
    --save-exact --loglevel error @tensorflow/tfjs-node@4.22.0
wait

# -g lets gdb set the counter. -idirafter keeps conda's other headers behind the system's.
mkdir -p "$package/lib/napi-v8"
g++ -std=gnu++17 -O2 -g -w -fPIC -shared -DNAPI_VERSION=8 -DNODE_GYP_MODULE_NAME=tfjs_binding \
    -I "$(dirname "$(node -p process.execPath)")/../include/node" -idirafter "$library/include" \
    "$package"/binding/*.cc -o "$package/lib/napi-v8/tfjs_binding.node" \
    -L "$library/lib" -ltensorflow -ltensorflow_framework -Wl,-rpath,"$library/lib"
