export CGO_ENABLED := 0
# The Kubernetes version of the test cluster.
export KUBE ?= 1.34.3

BUILD := go build -trimpath -ldflags='-s -w'
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2)

.PHONY: build test charts soak race lint demo cluster bench docs dist

build: ## dist/myapp and dist/davit
	$(BUILD) -o dist/ ./cmd/...

# -count=1: Go's test cache does not see KUBE, and would repeat another server's result.
test: ## All tests, on a real API server
	go test -trimpath -count=1 -timeout 20m ./...

charts: ## Public charts through all steps, against the real helm. DIR holds NAME/1, NAME/2 and perhaps NAME/values.yaml
	go test -trimpath -count=1 -timeout 0 -v ./installer/e2e -run TestPublicCharts -charts $(abspath $(DIR))

SEQUENCES ?= 300
soak: ## Many random sequences of installs, edits, kills and rollbacks, and the crash sweeps in full
	go test -trimpath -count=1 -timeout 0 ./installer/e2e -run 'TestRandomSequences|TestCrashSweep' -thorough -first-sequence 100 -sequences $(SEQUENCES)

# The tests in which workers, the Lease's renewal or two runs meet. The race detector needs a C compiler.
CONCURRENT := Flaky|TwoRuns|Lease|Webhook|Hooks|Pruning|Uninstall|Replaced|Selector|Stored|DecidedAgain|LostAnswer|Stalled|RequestCounts
race: ## The concurrent paths, under the race detector
	CGO_ENABLED=1 go test -trimpath -race -count=1 -timeout 30m ./installer/internal/cluster/... ./installer/internal/engine/...
	CGO_ENABLED=1 go test -trimpath -race -count=1 -timeout 30m ./installer/e2e -run '$(CONCURRENT)'

lint: ## gofmt, go vet and golangci-lint
	@test -z "$$(gofmt -l .)" || { echo "not formatted:"; gofmt -l .; exit 1; }
	go vet -trimpath ./...
	GOFLAGS=-trimpath $(GOLANGCI_LINT) run

demo: build dist/withcluster ## Install, edit and upgrade on a throwaway cluster
	@dist/withcluster sh docs/demo.sh

cluster: build dist/withcluster ## A cluster to play with, until Ctrl-C
	@dist/withcluster

.PHONY: dist/withcluster
dist/withcluster:
	@$(BUILD) -o $@ ./installer/internal/testing/testcluster/withcluster

bench: build ## davit against kubectl, Helm and crane; BENCH chooses the workloads
	go run -trimpath ./installer/internal/testing/bench $(BENCH)

docs: ## Rewrite docs/commands.md
	go test -trimpath ./installer/authoring -run TestCommandReference -update

dist: ## Static binaries for every platform, with checksums
	@set -e; for platform in $(PLATFORMS); do for program in davit myapp; do \
		file=dist/$$program-$$platform; case $$platform in windows-*) file=$$file.exe;; esac; echo $$file; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o $$file ./cmd/$$program; \
	done; done
	cd dist && $(or $(shell command -v sha256sum),shasum -a 256) davit-*-* myapp-*-* > SHA256SUMS
