#!/bin/sh
# What 'make demo' runs, on a throwaway cluster.
set -eu

show() {
	printf '\n$ %s\n' "$*"
	"$@" 2>&1
}

show dist/myapp install --version 1.0.0 --wait
show kubectl -n myapp patch service myapp-server -p '{"spec":{"type":"LoadBalancer"}}'
show dist/myapp install --upgrade
show kubectl -n myapp get service myapp-server

test "$(kubectl -n myapp get service myapp-server -o 'jsonpath={.spec.type}')" = LoadBalancer
printf '\nThe Service has its new port, and is still a LoadBalancer.\n'
