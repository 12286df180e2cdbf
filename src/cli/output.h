/* Where a profile goes and in what form: -o, -f, --group-by and the filters. */
#pragma once

#include "cli/options.h"
#include "format/calltree.h"

struct output_options {
	const char *path; /* NULL or "-": stdout */
	const char *format; /* NULL: by the ending of `path`, or else `default_format` */
	const char *default_format;
	bool show_lines; /* --lines was given */
	enum group_by group_by;
	string_list focus, ignore;
};

/* Its offsets are into struct output_options, which starts zeroed. */
extern const struct option_spec output_specs[];

void output_options_free(struct output_options *options);

struct output;

/*
 * Checks now that the options make sense and that the file can be written; an existing file stays
 * as it is. Borrows `options`. Returns 0, or the exit status after saying what is wrong.
 */
int output_open(const struct output_options *options, struct output **out);
bool output_is_stdout(const struct output *output);
/* Writes the whole file or changes nothing. Returns 0, or the exit status after saying why not. */
int output_write(struct output *output, const struct named *named);
void output_free(struct output *output);
