# The libraries whose functions and rows fill the tables.
BENCH_SFRAME_LIBRARIES ?= \
	$(foreach name,libsqlite3.so.0 libc.so.6,$(shell $(CC) -print-file-name=$(name)))

.PHONY: bench-sframe
bench-sframe: $(O)/tests/bench/bench_sframe
	@$< $(BENCH_SFRAME_LIBRARIES)

$(O)/tests/bench/bench_sframe: %: %.o $(O)/libsupport.a $(O)/libcore.a
	$(LINK) -l:libsframe.a
