# The tests of names run this tool, so it is built along with the unit tests.
unit-tests: $(O)/tests/symbol/name_tool
$(O)/tests/symbol/name_tool: %: %.o $(O)/libcore.a
	$(LINK)
