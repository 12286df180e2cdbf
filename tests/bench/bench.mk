# Each needs root and prints Markdown. ARGS=--help lists the rows and what shortens a run.
RUN_BENCH = SFPROF_BUILD=$(O) /usr/bin/python3 -B tests/bench/$(1).py $(ARGS)

.PHONY: bench bench-complete bench-soak
bench: $(O)/sfprof
	@$(call RUN_BENCH,overhead)

bench-complete: $(O)/sfprof
	@$(call RUN_BENCH,complete)

bench-soak: $(O)/sfprof
	@$(call RUN_BENCH,soak)
