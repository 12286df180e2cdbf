.PHONY: judge
judge: $(O)/tests/judge/judge

$(O)/tests/judge/judge: $(patsubst %.c,$(O)/%.o,$(wildcard tests/judge/*.c)) \
		$(O)/libsupport.a $(O)/libcore.a
	$(LINK)
