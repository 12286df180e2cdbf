#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

#define MOST_OPTIONS 64
#define FIRST_LONG_ID 256
#define HELP_COLUMN 26

struct getopt_tables {
	struct option longs[MOST_OPTIONS + 2];
	char letters[2 * MOST_OPTIONS + 8];
	const struct option_spec *specs[MOST_OPTIONS];
	void *fields[MOST_OPTIONS];
	int count;
};

static void add_option(struct getopt_tables *tables, const struct option_spec *spec, void *values)
{
	int at = tables->count++;
	char *letters_end = strchr(tables->letters, '\0');

	tables->longs[at] = (struct option){ spec->name, spec->value_name != NULL, NULL,
					     spec->letter ? spec->letter : FIRST_LONG_ID + at };
	tables->specs[at] = spec;
	tables->fields[at] = (char *)values + spec->offset;
	if (spec->letter) {
		letters_end[0] = spec->letter;
		letters_end[1] = spec->value_name ? ':' : '\0';
	}
}

static void build_tables(struct getopt_tables *tables, const struct command_spec *command)
{
	snprintf(tables->letters, sizeof(tables->letters), "%s:h",
		 command->takes_command ? "+" : "");
	for (const struct option_group *group = command->groups; group->specs; group++)
		for (const struct option_spec *spec = group->specs;
		     spec->name && tables->count < MOST_OPTIONS; spec++)
			add_option(tables, spec, group->values);
	tables->longs[tables->count] = (struct option){ "help", no_argument, NULL, 'h' };
}

static void print_option(const struct option_spec *spec)
{
	int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");

	width += printf("--%s %s", spec->name, spec->value_name ? spec->value_name : "");
	for (const char *line = spec->help; *line; width = 0) {
		int len = (int)strcspn(line, "\n");

		printf("%*s %.*s\n", MAX(HELP_COLUMN - width, 0), "", len, line);
		line += len + (line[len] != '\0');
	}
}

static int print_help(const struct command_spec *command)
{
	fputs(command->usage, stdout);
	for (const struct option_group *group = command->groups; group->specs; group++) {
		if (group->title)
			printf("\n%s:\n", group->title);
		for (const struct option_spec *spec = group->specs; spec->name; spec++)
			print_option(spec);
	}
	printf("\nExamples:\n%s", command->examples);
	return 0;
}

static int explain_unknown(const char *word, const char *command)
{
	bool is_long = !strncmp(word, "--", 2);

	if (is_long ? !strncmp(word, "--call-graph", strlen("--call-graph")) : optopt == 'g')
		return cli_misuse("%s is not needed: stacks are always recorded, so leave it out",
				  is_long ? "--call-graph" : "-g");
	if (!is_long)
		return cli_misuse("unknown option -%c; see 'sfprof %s --help'", optopt, command);
	if (optopt)
		return cli_misuse("%.*s takes no '=' and value; see 'sfprof %s --help'",
				  (int)strcspn(word, "="), word, command);
	return cli_misuse("unknown option %s, or too little of one; see 'sfprof %s --help'", word,
			  command);
}

static int store(const struct getopt_tables *tables, int id, char **argv)
{
	for (int i = 0; i < tables->count; i++) {
		if (tables->longs[i].val != id)
			continue;
		const char *expected = tables->specs[i]->parse(optarg, tables->fields[i]);

		if (!expected)
			return OPTIONS_OK;
		return cli_misuse("--%s cannot be '%s': give %s", tables->specs[i]->name, optarg,
				  expected);
	}
	if (id == ':')
		return cli_misuse("%s needs a value; see 'sfprof %s --help'", argv[optind - 1],
				  argv[0]);
	return explain_unknown(argv[optind - 1], argv[0]);
}

int options_parse(const struct command_spec *command, int argc, char **argv, int *first_operand)
{
	struct getopt_tables tables = { 0 };
	int id;

	build_tables(&tables, command);
	optind = 0;
	while ((id = getopt_long(argc, argv, tables.letters, tables.longs, NULL)) != -1) {
		int status = id == 'h' ? print_help(command) : store(&tables, id, argv);

		if (status != OPTIONS_OK)
			return status;
	}
	*first_operand = optind;
	return OPTIONS_OK;
}
