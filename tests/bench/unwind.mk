.PHONY: bench-unwind
bench-unwind: $(O)/tests/bench/unwind_walk
	$<

$(O)/tests/bench/unwind_walk: %: %.o $(O)/libsupport.a $(O)/libcore.a
	$(LINK)
