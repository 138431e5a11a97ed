# The long run of test/promise. Its quick run is one of test-e2e's packages.

.PHONY: promise

SEEDS ?= 500

promise: need-go go-lib ## Play many clusters under stock and under Plimsoll: SEEDS=500, from SEED=1
	$(GO) test -ldflags '-s -w' -count=1 -timeout 24h -v ./test/promise -run NeverWorse -seed $(or $(SEED),1) -seeds $(SEEDS) $(TESTFLAGS)
