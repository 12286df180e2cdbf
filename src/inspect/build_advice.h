/* Says what to change in a build, from the traces that its compiler and linker left in the file. */
#pragma once

#include "inspect/survey.h"

/* Fills in the advice of a survey that has all its facts. */
void build_advice(struct object *object, struct survey *survey);
