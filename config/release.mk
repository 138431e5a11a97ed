# The image, the tarball, publishing and `make install`. docs/building.md describes them.

PREFIX ?= /usr/local
ARCHES ?= amd64 arm64
host_arch := $(patsubst x86_64,amd64,$(patsubst aarch64,arm64,$(shell uname -m)))
ARCH ?= $(host_arch)

# Archives carry the commit's time, not the clock's, so that two builds come out the same.
ifndef SOURCE_DATE_EPOCH
SOURCE_DATE_EPOCH := $(or $(shell test -e .git && git log -1 --format=%ct 2>/dev/null),0)
endif

image_archive := dist/plimsoll-oci.tar
dist_name := plimsoll-$(VERSION)-linux-$(ARCH)
image_tool := build/tools/image
known_arches := amd64 arm64
$(foreach arch,$(filter-out $(known_arches),$(ARCHES) $(filter-out $(host_arch),$(ARCH))), \
	$(error $(arch) is not one of the architectures: $(known_arches)))

.PHONY: image push dist publish install uninstall test-c-arm64 test-release test-versions test-reproducible
.PHONY: lint-image lint-workflow vulncheck

# --- Static programs, in build/linux-ARCH ---

triplet_amd64 := x86_64-linux-gnu
triplet_arm64 := aarch64-linux-gnu
is_foreign = $(filter-out $(host_arch),$1)
cc_for = $(if $(call is_foreign,$1),$(triplet_$1)-gcc,$(CC))
ar_for = $(if $(call is_foreign,$1),$(triplet_$1)-ar,$(AR))

# The Makefile explains grpcnotrace. The others leave out what would have the C library load code at run time.
static_tags := netgo,osusergo,grpcnotrace,kustomize_disable_go_plugin_support

# The archive's directory goes in with the linker's name: that puts it ahead of cshim's own -L, and
# unlike CGO_LDFLAGS it is no part of the build cache's key. go-lib still runs, for cshim's stamp.
# The old program goes first, since without a build ID Go cannot tell that it is stale.
define static_rules
.PHONY: static-lib-$1 image-root-$1

static-lib-$1:
	@.ci/need $(if $(call is_foreign,$1),$1,c)
	@$$(MAKE) -s --no-print-directory lib BUILD=build/linux-$1 CC='$(call cc_for,$1)' AR='$(call ar_for,$1)'

$(PROGRAMS:%=build/linux-$1/%): build/linux-$1/%: need-go go-lib static-lib-$1
	@echo "go build $$@"
	@rm -f $$@
	@GOOS=linux GOARCH=$1 $(if $(call is_foreign,$1),CC=$(call cc_for,$1)) $$(GO) build -buildvcs=false -o $$@ \
		-tags=$(static_tags) \
		-ldflags '$$(GO_LDFLAGS) -buildid= -linkmode external -extld "$(call cc_for,$1) -Lbuild/linux-$1" -extldflags -static' ./cmd/$$*

image-root-$1: build/linux-$1/plimsoll-scheduler $(image_tool)
	@rm -rf build/linux-$1/root
	@umask 022 && mkdir -p build/linux-$1/root/etc/ssl/certs && \
		$(image_tool) roots build/linux-$1/root/etc/ssl/certs/ca-certificates.crt
	@install -m 755 $$< build/linux-$1/root/
endef
$(foreach arch,$(known_arches),$(eval $(call static_rules,$(arch))))

# --- The image ---

$(image_tool): need-go
	@$(GO) -C config/image build -o ../../$@ .

image: $(ARCHES:%=image-root-%) $(image_tool) ## Write dist/plimsoll-oci.tar, for amd64 and arm64
	@mkdir -p dist
	@SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) $(image_tool) build $(image_archive) '$(VERSION)' \
		$(foreach arch,$(ARCHES),$(arch)=build/linux-$(arch)/root)

ifneq ($(filter push,$(MAKECMDGOALS)),)
$(if $(IMAGE),,$(error Say where to push: make push IMAGE=registry.example.com/team/plimsoll))
endif

push: image ## Build the image and send it to IMAGE=registry/name[:tag]
	@$(image_tool) push $(image_archive) '$(IMAGE)'

# --- Packages ---

public_headers := $(wildcard csrc/include/*.h)

# install_tree DIR, PREFIX as pkg-config should see it, directory of the programs, of the library
define install_tree
mkdir -p '$1/bin' '$1/include' '$1/lib/pkgconfig'
install -m 755 $(PROGRAMS:%=$3/%) '$1/bin/'
install -m 644 $4/libplimsoll.a '$1/lib/'
install -m 644 $(public_headers) '$1/include/'
{ echo 'prefix=$2' | sed 's/ /\\ /g'; sed 's/@VERSION@/$(VERSION:v%=%)/' config/plimsoll.pc.in; } >'$1/lib/pkgconfig/plimsoll.pc'
chmod 644 '$1/lib/pkgconfig/plimsoll.pc'
endef

# A shell such as zsh passes PREFIX=~/… on as it is, and pkg-config needs an absolute path.
home_prefix = $(if $(filter ~/%,$(firstword $(PREFIX))),$(subst ~/,$(HOME)/,$(PREFIX)),$(PREFIX))
full_prefix = $(if $(filter /%,$(firstword $(home_prefix))),,$(CURDIR)/)$(home_prefix)

install: binaries lib ## Install the programs, library, headers and pkg-config file under PREFIX
	$(call install_tree,$(DESTDIR)$(full_prefix),$(full_prefix),bin,build)

uninstall: ## Remove what `make install` put under PREFIX
	rm -f $(foreach file,$(PROGRAMS:%=bin/%) lib/libplimsoll.a lib/pkgconfig/plimsoll.pc $(public_headers:csrc/%=%),'$(DESTDIR)$(full_prefix)/$(file)')

dist_dir := build/dist/$(dist_name)
dist_files = LICENSE $(wildcard README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md docs $(addprefix config/,scheduler.yaml chart manifests examples monitoring))

dist: $(PROGRAMS:%=build/linux-$(ARCH)/%) ## Write a tarball of static programs, the library, config and docs to dist/
	@rm -rf build/dist
	@$(call install_tree,$(dist_dir),$${pcfiledir}/../..,build/linux-$(ARCH),build/linux-$(ARCH))
	@cp -RL --parents $(dist_files) $(dist_dir)
	@mkdir -p dist
	@set -o pipefail; tar -C build/dist --sort=name --format=gnu --mtime=@$(SOURCE_DATE_EPOCH) \
		--owner=0 --group=0 --numeric-owner --mode=a=rX,u+w -c $(dist_name) | gzip -n >dist/$(dist_name).tar.gz
	@cd dist && sha256sum $(dist_name).tar.gz | tee $(dist_name).tar.gz.sha256

ifneq ($(filter publish,$(MAKECMDGOALS)),)
$(if $(and $(REGISTRY),$(DOWNLOADS)),,$(error Say where to publish: make publish REGISTRY=registry.example.com/team DOWNLOADS=https://...))
endif

publish: image ## Push the image and the chart to REGISTRY, and write the files for DOWNLOADS to dist/release
	@.ci/need helm
	@for arch in $(ARCHES); do $(MAKE) --no-print-directory dist ARCH=$$arch || exit; done
	@config/publish $(image_tool) dist '$(VERSION)' '$(REGISTRY)' '$(DOWNLOADS)' $(ARCHES)

# --- Checks ---

# ASan's leak check needs ptrace, which qemu-user lacks.
test-c-arm64: ## Run the C suites for arm64, under qemu-user
	@.ci/need arm64
	@$(MAKE) --no-print-directory test-c BUILD=build/linux-arm64 CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar \
		SANITIZE= RUNNER=$(if $(call is_foreign,arm64),qemu-aarch64)

test-release: image dist binaries ## Unpack the image and the packages, and run them against a control plane
	@.ci/need helm kubectl
	$(GO) -C config/image test -count=1 ./...
	rm -rf build/staged
	@$(MAKE) --no-print-directory -s install DESTDIR=build/staged PREFIX=/opt/plimsoll
	PLIMSOLL_IMAGE=$(image_archive) PLIMSOLL_ARCHES='$(ARCHES)' PLIMSOLL_TARBALL=dist/$(dist_name).tar.gz \
		PLIMSOLL_DESTDIR=build/staged $(GO) test -tags=$(GO_TAGS),shipped -count=1 -timeout=30m -ldflags='-s -w' -p 1 \
		-run '^TestShipped|^TestWalkThrough' ./test/release ./test/chart

test-versions: bin/plimsoll-scheduler ## Run the scheduler against each kube-apiserver in APISERVERS, and the embedded one
	PLIMSOLL_APISERVERS='$(APISERVERS)' $(GO) test -count=1 -timeout=30m -ldflags='-s -w' -v -run TestVersions ./test/release

test-reproducible: image dist ## Build the image and the tarball again elsewhere, and compare
	test/release/rebuild '$(VERSION)' $(SOURCE_DATE_EPOCH) '$(ARCHES)' $(image_archive) dist/$(dist_name).tar.gz

lint: lint-image

lint-image: need-go
	@.ci/need golangci-lint
	cd config/image && golangci-lint run

lint-workflow: ## Check the GitHub Actions workflow
	@.ci/need actionlint
	actionlint

vulncheck: go-lib ## Check the programs' dependencies for known vulnerabilities (VULNDB= names a mirror)
	@.ci/need govulncheck
	.ci/vulncheck $(if $(VULNDB),-db '$(VULNDB)') ./cmd/...
	.ci/vulncheck -C config/image $(if $(VULNDB),-db '$(VULNDB)') ./...
