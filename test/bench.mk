# The in-process benchmark. It lies under plugin/ because it drives the plugin's internal packages.

.PHONY: bench

bench: need-go go-lib ## Time Plimsoll beside the stock scheduler (BENCHFLAGS=-h lists the options)
	@$(GO) build -ldflags '-s -w' -o build/bench ./plugin/internal/bench
	@build/bench $(BENCHFLAGS)
