/* The readers behind profile_load(). Each fills an empty profile. */
#pragma once

#include "format/input.h"
#include "format/load.h"

/* They explain what is wrong with the input, and leave -ENOMEM, -E2BIG and -EOVERFLOW to the
 * caller.
 */
int folded_read(struct input *input, const struct load_options *options, struct named *named,
		struct error *error);
int pprof_read(struct input *input, const struct load_options *options, struct named *named,
	       struct error *error);
