# The tests on real kubelets, in QEMU guests. docs/testing.md describes them.

REAL := build/real
real_tags := -tags=netgo,osusergo,grpcnotrace,realnodes

.PHONY: test-real lint-real need-guest-tools

need-guest-tools:
	@.ci/need c debian qemu micromamba helm

$(REAL)/root/boot/vmlinuz: test/real/fetch-guest | need-guest-tools
	test/real/fetch-guest $(REAL)/root

$(REAL)/eater: test/real/guest/eater.c | need-guest-tools
	@mkdir -p $(@D)
	$(CC) -std=c11 -O2 -Wall -Wextra -Werror -static -s $< -o $@

$(REAL)/root.img: test/real/build-disk $(REAL)/root/boot/vmlinuz $(REAL)/eater $(wildcard test/real/guest/*)
	test/real/build-disk $(REAL)/root $(REAL)/eater $@

$(REAL)/metrics-server: test/real/build-metrics-server go.mod | need-go
	@mkdir -p $(@D)
	test/real/build-metrics-server $@

# The image's own program serves as the stock scheduler too. To choose: TESTFLAGS='-run /hot-node/plimsoll'
test-real: $(REAL)/root.img $(REAL)/metrics-server need-guest-tools ## Count evictions on real kubelets, in two QEMU guests
	@$(MAKE) --no-print-directory image ARCHES=amd64
	PLIMSOLL_SCHEDULER=build/linux-amd64/plimsoll-scheduler PLIMSOLL_VERSION='$(VERSION)' PATH="$$PATH:/usr/sbin" \
		$(GO) test $(real_tags) -exec 'unshare --net --map-root-user' -ldflags '-s -w' -count=1 -timeout 3h -v $(TESTFLAGS) ./test/real

lint: lint-real

# The tag hides only real_test.go from the other Go linters.
lint-real: need-go
	@.ci/need clang-tools
	$(GO) vet $(real_tags) ./test/real
	clang-format --dry-run --Werror test/real/guest/eater.c
	clang-tidy --quiet test/real/guest/eater.c -- -std=c11
