# Tests, lints, fuzzers and the benchmark of the C library. Nothing here needs Go.
#
# A suite is any test/c/*_test.c and a fuzzer any test/c/fuzz/*.c. A build with other flags is the
# same rules run in a folder of its own under $(BUILD).

SANITIZE ?= address,undefined
RUNNER ?=
FUZZ_SECONDS ?= 600
FUZZERS ?= $(basename $(notdir $(wildcard test/c/fuzz/*.c)))
SUITES ?= $(patsubst test/c/%_test.c,%,$(wildcard test/c/*_test.c))
MIN_COVERAGE := 95
C_ARM64 := aarch64-linux-gnu-gcc

C_TEST_SOURCES := $(wildcard test/c/*.c test/c/*/*.c)
C_TEST_HEADERS := $(wildcard test/c/*/*.h)
C_SUPPORT := $(patsubst test/c/%.c,$(BUILD)/test/%.o,$(wildcard test/c/support/*.c))
C_TEST_FLAGS = $(C_BASE) -Itest/c $(shell pkg-config --cflags cmocka)
C_TEST_LIBS = $(shell pkg-config --libs-only-L cmocka) -lcmocka $(C_LIBS)
c_sanitized = -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all -fsanitize=$(1)
c_variant = $(MAKE) --no-print-directory BUILD=$(BUILD)/$(1)

.PHONY: test-c c-suites need-cmocka lint-c coverage-c fuzz c-fuzzers bench-c

test-c: ## Run the C suites under ASan and UBSan (SUITES=... picks some)
ifeq ($(SANITIZE),)
	@$(MAKE) --no-print-directory c-suites
else
	@$(call c_variant,sanitized) CFLAGS='$(call c_sanitized,$(SANITIZE))' c-suites
endif

c-suites: $(SUITES:%=$(BUILD)/test/%_test)
	@status=0; for suite in $^; do $(RUNNER) $$suite || status=1; done; exit $$status

lint-c: $(BUILD)/libplimsoll.a need-cmocka ## Lint the C, and check that it is layered, pure and vectorised
	@.ci/need clang-tools
	clang-format --dry-run --Werror $(C_SOURCES) $(C_HEADERS) $(C_TEST_SOURCES) $(C_TEST_HEADERS)
	test/c/check-includes csrc
	test/c/check-pure $<
	test/c/check-vectorised gcc $(C_BASE) $(C_CODEGEN) $(CFLAGS)
	@if command -v $(C_ARM64) >/dev/null; then \
		test/c/check-vectorised $(C_ARM64) $(C_BASE) $(C_CODEGEN) $(CFLAGS); \
	else echo 'Skipped the loops for arm64: $(C_ARM64) is not installed.'; fi
	@set -o pipefail; clang-tidy --quiet $(C_SOURCES) $(C_TEST_SOURCES) -- $(C_TEST_FLAGS) 2>&1 | \
		sed '/ warnings\{0,1\} generated\.$$/d'

coverage-c: ## Print the C library's line coverage, and fail under 95%
	@rm -f $(BUILD)/coverage/obj/*/*.gcda
	@$(call c_variant,coverage) CFLAGS='-O0 --coverage' c-suites
	@test/c/check-coverage $(MIN_COVERAGE) $(C_SOURCES:csrc/%.c=$(BUILD)/coverage/obj/%.o)

fuzz: ## Run each C fuzzer for FUZZ_SECONDS (600; FUZZERS=... picks some)
	@.ci/need fuzz
	@$(call c_variant,fuzz) CC=clang LDFLAGS=-fsanitize=fuzzer \
		CFLAGS='$(call c_sanitized,$(SANITIZE)) -fsanitize=fuzzer-no-link' c-fuzzers

# CMOCKA_TEST_ABORT turns a failed assertion into the crash that libFuzzer looks for.
c-fuzzers: $(FUZZERS:%=$(BUILD)/test/fuzz/%)
	@for name in $(FUZZERS); do \
		words=test/c/fuzz/$$name.dict; \
		mkdir -p $(BUILD)/corpus/$$name && echo "Fuzzing $$name for $(FUZZ_SECONDS) s" && \
		CMOCKA_TEST_ABORT=1 $(BUILD)/test/fuzz/$$name $(BUILD)/corpus/$$name \
			$$([[ -f $$words ]] && echo -dict=$$words) -artifact_prefix=$(BUILD)/$$name- \
			-max_total_time=$(FUZZ_SECONDS) -max_len=10000 -verbosity=0 -print_funcs=0 \
			-print_final_stats=1 || exit; \
	done

bench-c: $(BUILD)/test/bench/bench $(BUILD)/test/bench/moves ## Time the placement of a pod, and the move planner, on 5,000 nodes
	@for program in $^; do $(RUNNER) $$program || exit; done

need-cmocka:
	@.ci/need c cmocka

$(BUILD)/test/%.o: test/c/%.c $(C_TEST_HEADERS) $(C_HEADERS) test/c.mk | need-cmocka
	@mkdir -p $(@D)
	@$(CC) $(C_TEST_FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

C_TEST_PROGRAMS := $(patsubst test/c/%.c,$(BUILD)/test/%,$(filter-out test/c/support/%,$(C_TEST_SOURCES)))
$(C_TEST_PROGRAMS): %: %.o $(C_SUPPORT) $(BUILD)/libplimsoll.a
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(C_TEST_LIBS) -o $@
