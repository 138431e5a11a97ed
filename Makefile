# `make help` lists the targets. Each area keeps its rules beside its files.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
SHELL := bash

GO ?= go
# One set of flags for every build, so that binaries, tests and images share one build cache.
# With grpcnotrace, as in Kubernetes' own builds, the linker can drop the third of the scheduler that is unused.
# `make lint` runs vet; the copy inside `go test` would be one more pass over all of Kubernetes.
GO_TAGS := netgo,osusergo,grpcnotrace
export GOFLAGS += -trimpath -tags=$(GO_TAGS) -vet=off
export CGO_ENABLED := 1
# .ci/need puts the tools that no system package provides here.
export PATH := $(CURDIR)/build/tools/bin:$(PATH)

include csrc/rules.mk
include $(wildcard cmd/rules.mk config/*.mk test/*.mk)

.PHONY: all test test-go lint lint-go lint-shell help clean

all: binaries ## Build the scheduler and the kubectl plugin into bin/

test: test-c test-go test-e2e ## Run the C suites, the Go tests and the end-to-end tests

test-go: go-lib ## Run the Go tests, the plugin's under the race detector
	$(GO) test -race ./cshim/... ./internal/... ./plugin/...
	$(GO) test ./cmd/...

lint: lint-c lint-go lint-shell ## Run the linters and the type checks

lint-go: go-lib
	@.ci/need golangci-lint
	$(GO) vet ./...
	golangci-lint run

lint-shell:
	@.ci/need shellcheck
	grep -rlE '^#!.*\b(ba)?sh$$' .ci cmd config csrc test | xargs shellcheck

help: ## List these targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sort | awk -F ':.*## ' '{printf "  %-16s %s\n", $$1, $$2}'

clean: ## Remove everything that was built
	rm -rf bin build dist cshim/archive_stamp.c
