/* Computes in main > outer > inner until it is killed. With an argument, it asks the kernel for
 * zeroes as well. */
#include <fcntl.h>
#include <unistd.h>

__attribute__((noinline)) static void inner(void)
{
	for (int i = 0; i < 100000; i++)
		__asm__ volatile("");
}

__attribute__((noinline)) static void outer(int zeroes)
{
	static char buffer[1 << 20];

	do
		inner();
	while (zeroes < 0 || read(zeroes, buffer, sizeof(buffer)) > 0);
}

int main(int argc, char **argv)
{
	(void)argv;
	outer(argc > 1 ? open("/dev/zero", O_RDONLY) : -1);
	return 1;
}
