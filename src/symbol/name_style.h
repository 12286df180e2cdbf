/* From a symbol's raw name to the one that people read. */
#pragma once

#include "profile/named.h"

enum name_style { NAMES_SHORT, NAMES_FULL, NAMES_RAW };

/* A malloc()ed name, never empty unless `raw_name` is. NULL without memory. */
char *name_in_style(const char *raw_name, enum name_style style);
/* Derives each function's name anew from its raw name. 0 or -ENOMEM. */
int names_restyle(struct named *named, enum name_style style);
