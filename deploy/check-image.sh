#!/usr/bin/env bash
# Builds the Dockerfile with buildah, runs the image, and checks what docs/deployment.md promises.
# Needs root, buildah, curl and python3, and no container engine. The container shares the host's
# network, so its service listens on a free port of loopback.
#
#   BASE_IMAGE  a base in place of the Dockerfile's, such as that of deploy/make-base-image.sh
#   PIP_CERT    certificates to trust during the build, behind a proxy that re-signs TLS
set -euo pipefail
cd "$(dirname "$0")/.."
export STORAGE_DRIVER=${STORAGE_DRIVER:-vfs} BUILDAH_ISOLATION=chroot

image=localhost/tensorsoak-check:$$
scratch=$(mktemp -d)
container='' server=''

clean_up() {
    set +e
    [[ -z $server ]] || kill -KILL "$server"
    wait
    [[ -z $container ]] || buildah rm "$container" >/dev/null
    buildah rmi "$image" &>/dev/null
    rm -rf "$scratch"
}
trap clean_up EXIT

check() {
    local claim=$1
    shift
    if "$@"; then echo "ok: $claim"; else echo "FAILED: $claim" >&2 && exit 1; fi
}

fails() { ! "$@" 2>/dev/null; }

eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.2
    done
}

inside() {
    buildah run --env TENSORSOAK_HOST=127.0.0.1 --env "TENSORSOAK_PORT=$port" \
        --env "TENSORSOAK_TOKEN=$token" "${mounts[@]}" "$container" -- "$@"
}

# Fills the array named $1 with a list from the image's configuration.
read_config() {
    mapfile -t "$1" < <(buildah inspect --type image "$image" | python3 -c "
import json, sys
config = json.load(sys.stdin)['Docker']['config']
print(*$2, sep='\n')")
}

answers() { curl --silent --noproxy '*' "http://127.0.0.1:$port$1" | grep "$2" >/dev/null; }

post() {
    curl --silent --fail --noproxy '*' --output /dev/null "http://127.0.0.1:$port$1" \
        --header "authorization: Bearer $token" --data "$2"
}

has_no_compiler() {
    inside sh -c 'for c in cc gcc c++ g++ clang as ld; do ! command -v $c || exit 1; done'
}

mount_read_only() {
    for name; do mounts+=(--volume "$root/$name:/$name:ro"); done
}

nothing_is_writable() {
    local found
    found=$(inside sh -c 'find / -path /dev -prune -o -path /proc -prune -o -path /sys -prune \
        -o ! -type l -writable -print 2>/dev/null; echo searched')
    [[ $found == searched ]] || { echo "$found" >&2 && false; }
}

options=(--format docker --tag "$image")
[[ -z ${BASE_IMAGE:-} ]] || options+=(--build-arg "BASE_IMAGE=$BASE_IMAGE")
[[ -z ${PIP_CERT:-} ]] || options+=(--volume "$PIP_CERT:/etc/ssl/certs/ca-certificates.crt:ro")
buildah build "${options[@]}" . >&2

container=$(buildah from --pull-never "$image")
token=$(python3 -c 'import secrets; print(secrets.token_hex())')
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
mounts=()
read_config start "config['Entrypoint'] + config['Cmd']"
read_config health "config['Healthcheck']['Test'][1:]"

check "the user is not root" test "$(inside id -u)" -gt 0
check "there is no compiler, assembler or linker" has_no_compiler
check "the health check fails while nothing serves" fails inside "${health[@]}"

# buildah run has no --read-only, so directories are mounted read-only one by one. The rest belong to
# root, and the check searches them all.
root=$(buildah mount "$container")
mount_read_only opt reports run/lock tmp usr var
check "nothing is writable from here on" nothing_is_writable

# With no PID namespace, the shell's PID is also the service's on the host.
inside sh -c 'echo $$ && exec "$@"' sh "${start[@]}" >"$scratch/log" &
runner=$!
eventually test -s "$scratch/log"
server=$(head -1 "$scratch/log")
check "the image's own command serves" eventually answers /healthz ok
check "the health check passes" inside "${health[@]}"
check "the live page's scripts are in the image" answers /static/main.js import
check "a jump is accepted with the token" post /v1/counter '{"next_id": 0}'
check "the collision fails the trainer" eventually answers /readyz 503
check "the health check still passes" inside "${health[@]}"
kill -TERM "$server"
check "SIGTERM ends the service" eventually fails kill -0 "$server"
server=''
check "its exit status is 0" wait "$runner"

install --directory --mode 1777 "$scratch/tmp" "$scratch/reports"
mounts=(--volume "$scratch/tmp:/tmp" --volume "$scratch/reports:/reports")
mount_read_only opt run/lock usr var
soak() { inside tensorsoak soak rollover --out /reports/rollover >&2; }
check "a soak passes with only /tmp and /reports to write to" soak
writes_out() { inside sh -c 'tensorsoak dashboards /tmp/rules && tensorsoak tfjs /tmp/npm' >&2; }
check "the dashboards and the npm package are in the image" writes_out
check "tar is there, for kubectl cp" inside sh -c 'command -v tar >/dev/null'

# As an engine makes a new volume: with the owner and mode of the image's folder.
cp --archive "$root/reports" "$scratch/volume"
mounts=(--volume "$scratch/tmp:/tmp" --volume "$scratch/volume:/reports")
mount_read_only opt run/lock usr var
rounds=(tensorsoak soak collision rollover --resume --metrics-port "$port" --out /reports/rounds)
first_round=$scratch/volume/rounds/rounds/000001-collision-workaround/result.json
inside sh -c 'echo $$ && exec "$@"' sh "${rounds[@]}" >"$scratch/rounds.log" &
eventually test -s "$scratch/rounds.log"
server=$(head -1 "$scratch/rounds.log")
check "a runner finishes a round on a new volume" eventually test -s "$first_round"
kill -KILL "$server"
server=''
wait
cp "$first_round" "$scratch/before.json"
inside "${rounds[@]}" >&2 &
runner=$!
check "killed and resumed, it still counts that round" \
    eventually answers /metrics 'rounds_total{outcome="passed".*"collision"} 1'
check "the health check passes on its metrics port" inside "${health[@]}"
check "it finishes the other round, and passes" wait "$runner"
check "the first round's result is untouched" cmp "$first_round" "$scratch/before.json"
