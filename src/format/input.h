/* The bytes of a file or pipe, unzipped if need be, a piece at a time. */
#pragma once

#include "base/diag.h"
#include "base/vec.h"

struct input {
	const char *name; /* for messages */
	VEC(char) bytes; /* read and not yet dropped, with room for one more */
	bool at_end;
	struct input_source *source;
};

/* "-" is stdin. Reads the first piece. Call input_close() whatever it returns. */
int input_open(struct input *input, const char *path, struct error *error);
/* Refuses an input over this size: at once where that can be known, or else on getting there. */
int input_limit(struct input *input, size_t most_bytes, struct error *error);
/* Appends the next piece to `bytes`. */
int input_more(struct input *input, struct error *error);
void input_drop(struct input *input, size_t len);
void input_close(struct input *input);
