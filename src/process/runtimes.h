/* Recognises language runtimes whose stacks need special care. */
#pragma once

#include "object/object.h"

bool runtime_is_go(struct object *object);
bool runtime_is_hotspot(const struct object *object);
/* Whether the JVM of this thread was told, where we can see it, to keep frame pointers. */
bool hotspot_keeps_frame_pointers(uint32_t tid);
