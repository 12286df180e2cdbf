/* The short form of a demangled Rust path. */
#pragma once

#include <stddef.h>

/* Drops generic arguments in place, but keeps "<T as Trait>" and "<impl T>". Returns the length. */
size_t rust_name_shorten(char *name);
