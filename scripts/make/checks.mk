# Builds that look for faults, each in a folder of its own, and what the linters need.
.PHONY: sanitize fuzz fuzz-targets print-tidy-flags print-bpf-flags

SANITIZE_CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all
SANITIZE_SETTINGS := CC=$(CLANG) HARDENING=

sanitize:
	$(MAKE) O=$(O)/sanitize $(SANITIZE_SETTINGS) CFLAGS='$(SANITIZE_CFLAGS)' all unit-tests

# FUZZERS=NAME... builds only those.
ALL_FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZERS ?= $(ALL_FUZZERS)
fuzz:
	$(MAKE) O=$(O)/fuzz $(SANITIZE_SETTINGS) \
		CFLAGS='$(SANITIZE_CFLAGS) -fsanitize=fuzzer-no-link' fuzz-targets

fuzz-targets: $(FUZZERS:%=$(O)/tests/fuzz/fuzz_%)
$(ALL_FUZZERS:%=$(O)/tests/fuzz/fuzz_%): %: %.o $(O)/libsupport.a $(O)/libcore.a
	$(LINK) -fsanitize=fuzzer -lcmocka

print-tidy-flags:
	@printf '%s\n' $(ALL_CPPFLAGS) -Itests -std=gnu11 -Wall -Wextra

print-bpf-flags:
	@printf '%s\n' $(BPF_CFLAGS)
