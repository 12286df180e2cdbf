/* Usage: busy SECONDS. WORK names the function that burns them, so that builds can be told apart.
 */
#include <stdlib.h>

#include "burn.h"

#ifndef WORK
#define WORK work
#endif

FRAME void WORK(double seconds)
{
	burn(seconds);
}

#ifdef LIBRARY
void library_entry(double seconds)
{
	WORK(seconds);
	NO_TAIL_CALL();
}
#else
int main(int argc, char **argv)
{
	WORK(argc > 1 ? strtod(argv[1], NULL) : 1);
	return 0;
}
#endif
