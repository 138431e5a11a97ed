# The in-process benchmark.

.PHONY: bench

bench: need-go go-lib ## Time Plimsoll beside the stock scheduler (BENCHFLAGS=-h lists the options)
	@$(GO) build -ldflags '-s -w' -o build/bench ./test/bench
	@build/bench $(BENCHFLAGS)
