#!/bin/sh
# What 'make demo' runs, on a throwaway cluster.
set -eu

show() {
	printf '\n$ %s\n' "$*"
	"$@" 2>&1
}

# The control plane from setup-envtest has no controllers, so no pod would get ready.
wait=$(command -v kube-controller-manager >/dev/null && echo --wait || true)

show dist/myapp install --version 1.0.0 $wait
show kubectl -n myapp patch service myapp-server -p '{"spec":{"type":"LoadBalancer"}}'
show dist/myapp install --upgrade
show kubectl -n myapp get service myapp-server

test "$(kubectl -n myapp get service myapp-server -o 'jsonpath={.spec.type}')" = LoadBalancer
printf '\nThe Service has its new port, and is still a LoadBalancer.\n'

# An optional component waits for the main part, so it needs pods that get ready.
if [ -n "$wait" ]; then
	show dist/myapp install --upgrade --quiet --wait --set components.status.enabled=true
	show dist/myapp status
else
	show dist/myapp diff --summary --quiet --set components.status.enabled=true || true
fi
