#include "cli/output.h"

#include <string.h>

#include "base/outfile.h"
#include "cli/cli.h"
#include "format/folded.h"

struct output {
	const struct output_options *options;
	struct outfile *file;
};

static const char *option_group_by(const char *arg, void *field)
{
	static const char *const words[] = { "thread", "process", "pid", "tid", "cgroup", "none" };
	int choice = option_choice(arg, words, ARRAY_LEN(words));

	if (choice < 0)
		return "thread, process, pid, tid, cgroup or none";
	*(enum group_by *)field = (enum group_by)choice;
	return NULL;
}

#define FIELD(name) offsetof(struct output_options, name)

const struct option_spec output_specs[] = {
	{ 'o', "output", "FILE", option_string, FIELD(path), "write here, not to stdout" },
	{ 0, "group-by", "WHAT", option_group_by, FIELD(group_by), "the root frame" },
	{ 0 },
};

void output_options_free(struct output_options *options)
{
	vec_free(&options->focus);
	vec_free(&options->ignore);
}

int output_open(const struct output_options *options, struct output **out)
{
	struct output *output = calloc(1, sizeof(*output));
	struct error error;

	if (!output)
		return cli_fail("out of memory");
	output->options = options;
	if (outfile_open(options->path, 0666, &output->file, &error)) {
		free(output);
		return cli_fail("%s", error.text);
	}
	*out = output;
	return 0;
}

bool output_is_stdout(const struct output *output)
{
	return !output->options->path || !strcmp(output->options->path, "-");
}

int output_write(struct output *output, const struct named *named)
{
	struct calltree_options view = { .group_by = output->options->group_by,
					 .frames = CALLTREE_BY_FOLDED_NAME,
					 .show_lines = output->options->show_lines };
	struct calltree *tree = NULL;
	struct error error;
	int err = calltree_new(named, &view, &tree);

	if (!err)
		err = folded_write(tree, outfile_stream(output->file));
	calltree_free(tree);
	if (err)
		return cli_fail("cannot write the profile: %s", strerror(-err));
	return outfile_commit(output->file, &error) ? cli_fail("%s", error.text) : 0;
}

void output_free(struct output *output)
{
	if (output)
		outfile_free(output->file);
	free(output);
}
