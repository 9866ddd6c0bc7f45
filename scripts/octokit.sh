#!/bin/sh
# Fetches GitHub's API description and example webhooks for `go test -tags octokit`.
set -eu

dir="$(cd "$(dirname "$0")/.." && pwd)/.tools/octokit"
mkdir -p "$dir"

# fetch NAME VERSION FILE keeps one file of the npm package @octokit/NAME as NAME.json.
fetch() {
	if [ -f "$dir/$1.json" ] && [ "$(cat "$dir/$1.version" 2>/dev/null)" = "$2" ]; then
		return
	fi
	command -v npm >/dev/null || { echo "install npm to fetch @octokit/$1" >&2; exit 1; }
	archive="$(cd "$dir" && npm pack --loglevel=error "@octokit/$1@$2")"
	tar -xzOf "$dir/$archive" "package/$3" >"$dir/$1.part"
	mv "$dir/$1.part" "$dir/$1.json"
	rm "$dir/$archive"
	echo "$2" >"$dir/$1.version"
}

fetch openapi 24.0.0 generated/api.github.com.json
fetch webhooks-examples 7.6.1 api.github.com/index.json
