#!/bin/sh
# Fetches the DaemonSet's reports into ./fleet, one for each node. Any arguments, such as -n NAMESPACE, go to kubectl.
set -eu
mkdir -p fleet
pods=$(kubectl "$@" get pods -l app.kubernetes.io/name=ixprobe --no-headers \
  -o custom-columns=POD:.metadata.name,NODE:.spec.nodeName)
echo "$pods" | while read -r pod node; do
  [ -n "$pod" ] || continue
  # A node that gives none leaves an empty file, which `fleet` lists as a gap.
  kubectl "$@" exec "$pod" -- cat /tmp/report.tar.gz </dev/null >"fleet/$node.tar.gz" || echo "$node gave no report" >&2
done
