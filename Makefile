VERSION := 0.1.0
O ?= build

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
CFLAGS ?= -O2 -g
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool)

ALL_CPPFLAGS = -D_GNU_SOURCE -DSFPROF_VERSION='"$(VERSION)"' -Isrc -Iinclude -I$(O)/gen $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -Wall -Wextra -pthread $(CFLAGS)
LIBS = -lbpf -ldw -lelf -lz -liberty -lprotobuf-c -lcurl -lncursesw -ltinfo -lm

SOURCES := $(wildcard src/*/*.c)
CLI_OBJECTS := $(patsubst %.c,$(O)/%.o,$(filter src/cli/%,$(SOURCES)))
CORE_OBJECTS := $(patsubst %.c,$(O)/%.o,$(filter-out src/cli/%,$(SOURCES)))
UNIT_TESTS := $(patsubst %.c,$(O)/%,$(wildcard tests/unit/test_*.c))
TEST_SUPPORT := $(patsubst %.c,$(O)/%.o,$(wildcard tests/support/*.c))
GENERATED :=

.PHONY: all unit-tests clean
.SECONDARY:
.DELETE_ON_ERROR:
all: $(O)/sfprof

# Each may add to GENERATED (made before any compilation) and to CORE_OBJECTS.
include $(wildcard scripts/make/*.mk)

$(O)/sfprof: $(CLI_OBJECTS) $(O)/libcore.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(O)/libcore.a: $(CORE_OBJECTS)
	@rm -f $@
	$(AR) rcs $@ $^

$(O)/libsupport.a: $(TEST_SUPPORT)
	@rm -f $@
	$(AR) rcs $@ $^

$(O)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(O)/tests/%.o: ALL_CPPFLAGS += -Itests
unit-tests: $(UNIT_TESTS)
$(UNIT_TESTS): %: %.o $(O)/libsupport.a $(O)/libcore.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

include $(wildcard tests/*/*.mk)

clean:
	rm -rf $(O)

-include $(wildcard $(O)/*/*/*.d)
