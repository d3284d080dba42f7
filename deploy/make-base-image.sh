#!/usr/bin/env bash
# Makes a base image for the Dockerfile from Debian's packages, where no image can be pulled.
# Needs root, mmdebstrap and buildah. Usage: deploy/make-base-image.sh [NAME]
set -euo pipefail
name=${1:-localhost/tensorsoak-base}
export STORAGE_DRIVER=${STORAGE_DRIVER:-vfs}

scratch=$(mktemp -d)
container=$(buildah from scratch)
trap 'buildah rm "$container" >/dev/null; rm -rf "$scratch"' EXIT

mmdebstrap --variant=apt --include=python3,python3-venv,python3-dev,ca-certificates \
    bookworm "$scratch/root.tar"
buildah add --quiet "$container" "$scratch/root.tar" /

# pip and uv carry their own certificates. These make them trust the system's instead.
certificates=/etc/ssl/certs/ca-certificates.crt
buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    --env PIP_CERT=$certificates --env SSL_CERT_FILE=$certificates "$container"
buildah commit --quiet --format docker "$container" "$name"
