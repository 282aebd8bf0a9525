#!/usr/bin/env bash
# image.sh NAME makes the image that Huddle and its peers share: the minimal one,
# with this host's bash, tar and gzip, which the peers need.
set -euo pipefail
root=$(mktemp -d)
container=$(docker create huddle/minimal sh)
trap 'rm -rf "$root"; docker rm "$container" >/dev/null' EXIT
mkdir "$root/bin" "$root/work"
for program in bash tar gzip; do
  cp "$(type -P "$program")" "$root/bin/"
  { ldd "$root/bin/$program" || true; } | sed -n 's,^[^/]*\(/[^ ]*\) (0x.*,\1,p' | xargs -r cp -L --parents -t "$root"
done
docker cp "$root/." "$container:/"
docker commit "$container" "$1"
