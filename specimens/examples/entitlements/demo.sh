#!/bin/sh
# One profile under two copies of the standard runner that differ only in their
# entitlements. The argument is the directory that holds the binaries.
set -eu
here=$(dirname "$0")
bin=${1:-$here/../../../bin}
SANDWITNESS_HOME=$(mktemp -d)
export SANDWITNESS_HOME
trap 'rm -rf "$SANDWITNESS_HOME"' EXIT

"$bin/sandwitness" key generate demo
"$bin/sandwitness" trust add demo
for name in reader guest; do
	"$bin/sandwitness" runner install --kind machme --bundle "$bin/sandwitness-runner-standard" \
		--identity demo --entitlements "$here/$name.plist" --service-name "org.example.$name"
	"$bin/sandwitness" run --format text "$here/$name.yaml"
done
