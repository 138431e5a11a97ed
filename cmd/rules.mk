# The two programs.

# A tag if there is one, else the commit. Outside a checkout, set VERSION=… yourself.
ifndef VERSION
VERSION := $(shell test -e .git && { git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || \
	git describe --always --abbrev=12 --exclude '*' --dirty 2>/dev/null | sed 's/^/v0.0.0-g/'; })
endif
VERSION := $(or $(VERSION),v0.0.0-unknown)

KUBE_VERSION := $(shell awk '$$1 == "k8s.io/kubernetes" { print $$2 }' go.mod)
kube_version_parts := $(subst ., ,$(KUBE_VERSION:v%=%))

# Feature gates and emulation are worked out from gitVersion, so it must stay Kubernetes' version.
GO_LDFLAGS := -s -w -X main.version=$(VERSION) \
	$(foreach package,k8s.io/component-base/version k8s.io/client-go/pkg/version, \
		-X $(package).gitVersion=$(KUBE_VERSION) -X $(package).gitCommit= \
		-X $(package).gitMajor=$(word 1,$(kube_version_parts)) -X $(package).gitMinor=$(word 2,$(kube_version_parts)))

PROGRAMS := $(patsubst cmd/%/main.go,%,$(wildcard cmd/*/main.go))

.PHONY: binaries need-go

binaries: $(PROGRAMS:%=bin/%)

need-go:
	@.ci/need go

# The prerequisites are phony, so `go build` always runs and decides for itself what is stale.
$(PROGRAMS:%=bin/%): bin/%: need-go go-lib
	@echo "go build $@"
	@$(GO) build -ldflags '$(GO_LDFLAGS)' -o $@ ./cmd/$*
