.PHONY: bench-report
bench-report: $(O)/sfprof
	python3 tests/bench/report.py $<
