# The demo and the tests that run on the embedded cluster.

.PHONY: demo test-e2e test-race soak build/demo build/race/plimsoll-scheduler

build/demo: need-go
	@echo "go build $@"
	@$(GO) build -ldflags '-s -w' -o $@ ./test/demo

demo: bin/plimsoll-scheduler build/demo ## Play the seven problems under the stock scheduler and under Plimsoll
	@build/demo

# One package at a time, since each starts a control plane. Go's test cache cannot see that a
# binary has changed, hence -count=1. To choose: make test-e2e E2E=./test/e2e TESTFLAGS='-v -run Wait'
RACED := ./test/autoscalers ./test/chaos
E2E ?= $(filter-out $(addprefix %/,$(RACED:./%=%)),$(shell $(GO) list -e ./test/...))
cluster_test = $(GO) test -ldflags '-s -w' -count=1 -p 1 $(TESTFLAGS)

test-e2e: binaries ## Run the tests on the embedded cluster, but for those of test-race
	$(cluster_test) -timeout 60m $(E2E)

build/race/plimsoll-scheduler: need-go go-lib
	@echo "go build -race $@"
	@$(GO) build -race -ldflags '$(GO_LDFLAGS)' -o $@ ./cmd/plimsoll-scheduler

# These suites keep the most of the scheduler's goroutines busy at once. test/cluster fails a test
# whose scheduler has reported a race.
test: test-race
test-race: build/race/plimsoll-scheduler binaries need-chart-tools ## Run the chaos and autoscaler tests on a scheduler built with -race
	PLIMSOLL_SCHEDULER=$< $(cluster_test) -timeout 60m $(RACED)

STEPS ?= 300

soak: bin/plimsoll-scheduler ## Run the chaos test for long: STEPS=300, SEED=random
	$(cluster_test) -timeout 24h -v ./test/chaos -steps $(STEPS) -seed $(or $(SEED),$$RANDOM)
