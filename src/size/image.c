#include "size/image.h"

#include "size/archive.h"
#include "size/image_unit.h"
#include "size/sorted.h"

static int check_unit(const struct image *image, struct object *object, struct error *error)
{
	const char *path = object_path(object);
	uint16_t machine = object_machine(object);
	size_t section_count;

	if (machine != EM_X86_64 && machine != EM_AARCH64)
		return error_set(
			error, -ENOTSUP,
			"%s is for another architecture; use a build for x86-64 or AArch64", path);
	if (image->units.len && machine != image->machine)
		return error_set(
			error, -ENOTSUP,
			"%s is for another architecture than the members before it; rebuild the archive",
			path);
	if (!object_sections(object, &section_count))
		return error_set(
			error, -EBADMSG,
			"%s has no usable section headers; give the file as the compiler or linker wrote it",
			path);
	return 0;
}

static int add_unit(struct image_builder *builder, struct object *object, struct error *error)
{
	int err = check_unit(builder->image, object, error);

	if (err)
		return err;
	builder->image->machine = object_machine(object);
	err = image_add_unit(builder, object);
	if (err == -EBADMSG)
		return error_set(
			error, err,
			"%s is damaged: its sections, symbols or relocations are out of bounds; rebuild it",
			object_path(object));
	if (err == -EFBIG)
		return error_set(
			error, err,
			"%s is over the limits (1 GiB in a section, 4 GiB in all, 32 million symbols or relocations) or mostly holes; measure its objects one by one",
			object_path(object));
	if (err)
		return error_set(error, err, "cannot read %s: %s; try again", object_path(object),
				 err == -ESTALE ? "it changed meanwhile" : strerror(-err));
	return 0;
}

static int add_member(void *builder, struct object *member, struct error *error)
{
	if (object_type(member) != ET_REL)
		return error_set(error, -ENOTSUP,
				 "%s is a linked file inside an archive; extract it with `ar x`",
				 object_path(member));
	return add_unit(builder, member, error);
}

static int add_file(struct image_builder *builder, struct object *object, struct error *error)
{
	struct image *image = builder->image;
	const char *build_id = object_build_id(object);

	image->linked = object_type(object) != ET_REL;
	image->build_id = string_pool_add(&image->strings, build_id, strlen(build_id));
	return add_unit(builder, object, error);
}

/* Points each relocation against a global name to the definition that a linker would choose. */
static int resolve_globals(struct image *image)
{
	const struct image_symbol *symbols = image->symbols.at;
	uint32_t *chosen = calloc(image->strings.strings.len + 1, sizeof(*chosen));

	if (!chosen)
		return -ENOMEM;
	/* Symbol 0 is ELF's null symbol, so 0 can stand for none. */
	for (uint32_t i = 1; i < image->symbols.len; i++) {
		uint32_t *best = &chosen[string_pool_id(symbols[i].name)];

		if (symbols[i].binding != STB_LOCAL && symbols[i].section != NO_INDEX &&
		    (!*best ||
		     (symbols[*best].binding == STB_WEAK && symbols[i].binding != STB_WEAK)))
			*best = i;
	}
	for (size_t i = 0; i < image->relocs.len; i++) {
		const struct image_symbol *symbol = &symbols[image->relocs.at[i].symbol];
		uint32_t best = chosen[string_pool_id(symbol->name)];
		bool may_yield = symbol->section == NO_INDEX ||
				 (symbol->binding == STB_WEAK &&
				  image->sections.at[symbol->section].role == ROLE_DATA);

		if (best && symbol->binding != STB_LOCAL && may_yield)
			image->relocs.at[i].symbol = best;
	}
	free(chosen);
	return 0;
}

int image_load(const char *path, const struct diag *diag, struct image *image, struct error *error)
{
	struct image_builder builder = { .image = image };
	struct object *object;
	int err = object_open(path, diag, &object, error);

	if (!err) {
		err = add_file(&builder, object, error);
		object_unref(object);
	} else if (err == -ENOEXEC) {
		err = archive_each_member(path, diag, add_member, &builder, error);
	}
	u64map_free(&builder.groups);
	if (err)
		return err;
	if (sort_by_addr(&image->relocs))
		return -ENOMEM;
	image->has_relocs |= !image->linked;
	return image->linked ? 0 : resolve_globals(image);
}

void image_free(struct image *image)
{
	for (size_t i = 0; i < image->sections.len; i++)
		free(image->sections.at[i].contents);
	vec_free(&image->units);
	vec_free(&image->sections);
	vec_free(&image->symbols);
	vec_free(&image->relocs);
	string_pool_free(&image->strings);
}

uint32_t image_section_at(const struct image *image, uint64_t addr)
{
	size_t after = count_below(&image->sections, addr + 1);

	return after && addr < section_end(&image->sections.at[after - 1]) ? (uint32_t)after - 1
									   : NO_INDEX;
}

size_t image_first_reloc(const struct image *image, uint64_t addr)
{
	return count_below(&image->relocs, addr);
}

const struct image_reloc *image_reloc_at(const struct image *image, uint64_t addr)
{
	size_t at = image_first_reloc(image, addr);

	return at < image->relocs.len && image->relocs.at[at].addr == addr ? &image->relocs.at[at]
									   : NULL;
}
