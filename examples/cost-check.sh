#!/bin/sh
# Fails a pull request that makes training dearer, and writes a comment for it to standard output.
# usage: cost-check.sh BASE_PLAN LIMIT RECOMMEND_FLAGS...
#   e.g. cost-check.sh main.json 10% --profile job.json --deadline 48h > comment.md
# BASE_PLAN comes from `advisor recommend -o main.json` on the main branch. Exits with 4 past LIMIT.
# A --config comes from the pull request, so any command in it is refused and not run.
set -eu
base=$1
limit=$2
shift 2
advisor=${ADVISOR:-advisor}
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

# A plan that meets no target (exit code 3) is still written, and the diff reports it.
"$advisor" recommend "$@" --no-config-commands -o "$folder/proposed.json" || [ $? -eq 3 ]
status=0
"$advisor" diff "$base" "$folder/proposed.json" --fail-on-increase "$limit" >"$folder/diff.txt" || status=$?
sed 's/^/    /' "$folder/diff.txt" # as a code block, which no name in it can end
echo
"$advisor" report "$folder/proposed.json" --format markdown
exit "$status"
