/* Compresses what is written to a stream. */
#pragma once

#include <stdio.h>

/* A stream that gzips into `out`, or NULL without memory. fclose() ends it and leaves `out` open.
 */
FILE *gzip_writer(FILE *out);
