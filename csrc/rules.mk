# The C library. Nothing here needs Go.

BUILD ?= build
CFLAGS ?= -O3 -g
C_WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wvla -Werror
C_BASE = -std=c11 -D_DEFAULT_SOURCE -Icsrc -Icsrc/include $(C_WARNINGS) -ffile-prefix-map=$(CURDIR)=.
C_CODEGEN := -fPIC -fstack-protector-strong
C_LIBS := -lbsd
C_SOURCES := $(sort $(wildcard csrc/*/*.c))
C_HEADERS := $(wildcard csrc/*/*.h)

.PHONY: lib go-lib need-c

lib: $(BUILD)/libplimsoll.a ## Build the C library, build/libplimsoll.a

go-lib: cshim/archive_stamp.c

need-c:
	@.ci/need c

$(BUILD)/obj/%.o: csrc/%.c $(C_HEADERS) csrc/rules.mk | need-c
	@mkdir -p $(@D)
	$(CC) $(C_BASE) $(C_CODEGEN) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

# The folders are prerequisites so that a deleted source leaves the archive.
$(BUILD)/libplimsoll.a: $(C_SOURCES:csrc/%.c=$(BUILD)/obj/%.o) $(wildcard csrc/*/.)
	@rm -f $@
	$(AR) rcs $@ $(filter %.o,$^)

# Go's build cache does not look inside an archive, but it does see this file change.
cshim/archive_stamp.c: build/libplimsoll.a
	@echo 'const char plimsoll_archive_stamp[] = "$(firstword $(shell cksum $<))";' >$@
