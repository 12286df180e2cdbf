/* An object whose file is a run of bytes. */
#pragma once

#include "object/object.h"

/* NULL if object_new() refuses them. */
struct object *memory_object(const void *bytes, size_t len);
