MODULE  := github.com/fleettui/fleettui
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X main.version=$(VERSION)

# Tools live outside the checkout, so that clones share them.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/fleettui
export FLEETTUI_CONTROL_PLANE ?= $(CACHE)/controlplane
LINT_VERSION := v2.15.0
LINT := $(CACHE)/golangci-lint-$(LINT_VERSION)/golangci-lint

SEEDS       ?= 10000
FAULT_SEEDS ?= 2000
# A count, not a duration: before Go 1.27 a fuzzer can fail with "context deadline exceeded"
# as its time runs out, having found nothing (go.dev/issue/75804).
FUZZTIME ?= 100000x
IMAGE    ?= localhost/fleettui:$(VERSION)
SCENARIO ?= examples/lab.yaml

.PHONY: help build demo install dist image test race lint controlplane e2etools lab e2e e2e-karpenter chaos fuzz bench docs screenshot clean

help: ## List the targets
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## /{printf "%-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/fleettui
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/fleettui

demo: build ## Open the console on a simulated fleet
	bin/fleettui --demo

install: ## Install fleettui in Go's bin folder
	go install -ldflags '$(LDFLAGS)' ./cmd/fleettui

dist: ## Build release archives under dist/; PLATFORMS=linux/amd64 builds just one
	go run ./internal/tools/dist -version '$(VERSION)' $(PLATFORMS)

image: ## Build the image for --in-cluster under dist/, with no daemon; IMAGE names it, ARCH=arm64 picks the nodes'
	go run ./internal/tools/image -version '$(VERSION)' -name '$(IMAGE)' -arch '$(ARCH)'

test: ## Run the tests that need only Go
	go test ./...

race: ## Run them under the race detector
	go test -race -timeout 30m ./...

lint: $(LINT) ## Lint all code, tests too
	$(LINT) run ./...

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

controlplane: $(FLEETTUI_CONTROL_PLANE)/bin/kube-apiserver ## Install etcd, the Kubernetes servers, kubectl and k9s

$(FLEETTUI_CONTROL_PLANE)/bin/kube-apiserver:
	@command -v micromamba >/dev/null || { echo "The control plane is installed with micromamba, which is not on PATH; see https://mamba.readthedocs.io" >&2; exit 1; }
	micromamba create -q -y -p $(FLEETTUI_CONTROL_PLANE) --override-channels -c conda-forge kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd k9s

# Each program is a target of its own, so that an older cache gains what it lacks.
e2etools: controlplane $(FLEETTUI_CONTROL_PLANE)/bin/kubelogin $(FLEETTUI_CONTROL_PLANE)/bin/containerd ## Install those, kubelogin and a container runtime

$(FLEETTUI_CONTROL_PLANE)/bin/kubelogin: | $(FLEETTUI_CONTROL_PLANE)/bin/kube-apiserver
	micromamba create -q -y -p $(FLEETTUI_CONTROL_PLANE)/kubelogin --override-channels -c conda-forge kubelogin=0.2.16
	ln -sf ../kubelogin/bin/kubelogin $@

$(FLEETTUI_CONTROL_PLANE)/bin/containerd: | $(FLEETTUI_CONTROL_PLANE)/bin/kube-apiserver
	internal/testing/realnode/install-runtime.sh $(@D)

lab: build controlplane ## Serve SCENARIO beside a throwaway real control plane, until Ctrl-C
	go run ./internal/tools/lab '$(SCENARIO)' lab

# The first package mostly waits on a slow server, so it has one lane and the rest share the other.
E2E_PACKAGES = $(sort $(patsubst %/,%,$(dir $(shell grep -rl --include='*_test.go' '^func TestE2E' .))))
e2e: e2etools ## Run the tests that need a real control plane or kubelet
	go test -tags e2e -count=1 -p 2 -parallel 4 -timeout 20m -run '^TestE2E' ./internal/testing/e2e $(filter-out ./internal/testing/e2e,$(E2E_PACKAGES))

# Karpenter's kwok provider is built outside go.mod, which takes minutes, so CI leaves it out.
KARPENTER_VERSION := $(shell sed -n 's|^const module = ".*@\(.*\)"|\1|p' internal/testing/karpentertest/crds.go)
KARPENTER := $(CACHE)/karpenter-$(KARPENTER_VERSION)/kwok

$(KARPENTER):
	GOBIN=$(@D) go install sigs.k8s.io/karpenter/kwok@$(KARPENTER_VERSION)

e2e-karpenter: controlplane $(KARPENTER) ## Run an upgrade beside the real Karpenter controller
	FLEETTUI_KARPENTER=$(KARPENTER) go test -tags e2e,karpenter -count=1 -v -timeout 15m -run RealController ./internal/testing/karpentertest

# Journals are synced at every write, which costs nothing on a tmpfs.
chaos: ## Run two operators for SEEDS seeds, and every job under faults for FAULT_SEEDS
	cd internal/testing/chaos && $(if $(wildcard /dev/shm),TMPDIR=/dev/shm) go test -count=1 -timeout 3h -run '^Test(Chaos|TwoOperators(TakeOver)?)$$' \
		-args -every-write -operator-seeds $(SEEDS) -seeds $(FAULT_SEEDS)

fuzz: ## Fuzz each parser with FUZZTIME inputs
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' . | sed 's/:func / /' | while read file target; do \
		go test $$(dirname $$file) -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x || exit 1; \
	done

bench: controlplane ## Measure every speed target; BENCH=Drain picks some, by name
	go test -tags bench -count=1 -p 1 -timeout 2h -v -run '^TestTarget.*$(BENCH)' -bench '^BenchmarkTarget.*$(BENCH)' -benchtime 1x ./...

docs: ## Regenerate the reference pages, the manual's output, the config schema and the golden screens
	go test -count=1 ./internal/cli ./internal/config ./internal/doctor ./internal/metrics ./internal/sim/scenario ./model/cause ./ui -update

screenshot: build ## Draw docs/console.svg from the running demo
	go run ./internal/tools/screenshot bin/fleettui docs/console.svg

clean: ## Remove what was built
	rm -rf bin dist lab
