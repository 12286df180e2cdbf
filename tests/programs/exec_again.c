/* Usage: exec_again COUNT. Replaces itself with itself that many times. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	char text[24];

	snprintf(text, sizeof(text), "%ld", left - 1);
	return left > 0 ? execl(argv[0], argv[0], text, NULL) : 0;
}
