.PHONY: bench-inline
bench-inline: $(O)/sfprof
	/usr/bin/python3 tests/bench/inline.py $(O)/sfprof $(O)/bench/inline
