# The demo and the tests that run on the embedded cluster.

.PHONY: demo test-e2e soak build/demo

build/demo: need-go
	@echo "go build $@"
	@$(GO) build -ldflags '-s -w' -o $@ ./test/demo

demo: bin/plimsoll-scheduler build/demo ## Play the five problems under the stock scheduler and under Plimsoll
	@build/demo

# One package at a time, since each starts a control plane. Go's test cache cannot see that a
# binary has changed, hence -count=1. To choose: make test-e2e E2E=./test/e2e TESTFLAGS='-v -run Wait'
E2E ?= ./test/...
cluster_test = $(GO) test -ldflags '-s -w' -count=1 -p 1 $(TESTFLAGS)

test-e2e: binaries ## Run the tests on the embedded cluster, with a short chaos run
	$(cluster_test) -timeout 60m $(E2E)

STEPS ?= 300

soak: bin/plimsoll-scheduler ## Run the chaos test for long: STEPS=300, SEED=random
	$(cluster_test) -timeout 24h -v ./test/chaos -steps $(STEPS) -seed $(or $(SEED),$$RANDOM)
