#!/usr/bin/env bash
# Puts the released validator at $1, if the commit or tag $REF of $REPOSITORY_URL is a release that
# has one. Where there is none it leaves $1 absent, and succeeds. A wrong hash is a failure.
# Run it in the root of that commit's sources.
set -euo pipefail

tag="v$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml | head -n 1)"
name="openclaw-bench-$tag-$(uname -m)-unknown-linux-gnu"
archive="$REPOSITORY_URL/releases/download/$tag/$name.tar.gz"
[[ -n $REF && $(uname -s) == Linux ]] || exit 0

# A later commit has the same version number, and may know a newer format.
tagged=$(git ls-remote "$REPOSITORY_URL" "refs/tags/$tag" "refs/tags/$tag^{}" | cut -f 1) || exit 0
[[ $REF == "$tag" ]] || grep -qxF -- "$REF" <<<"$tagged" || exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
fetch() { curl --fail --silent --show-error --location --retry 3 --max-time 300 "$@"; }
fetch --output "$work/archive" "$archive" || exit 0
expected=${SHA256:-$(fetch "$archive.sha256" | cut -d ' ' -f 1)} || exit 0
if [[ $(sha256sum <"$work/archive" | cut -d ' ' -f 1) != "$expected" ]]; then
  echo "::error::$name.tar.gz does not have the expected SHA-256 hash."
  exit 1
fi
tar -xzf "$work/archive" -C "$work" "$name/openclaw-bench"
install -D "$work/$name/openclaw-bench" "$1"
