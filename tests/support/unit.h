/* cmocka, with the headers that it wants first. Unit tests run from the top of the tree. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/util.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
