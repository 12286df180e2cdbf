/* Functions whose data is known by construction, each with a trap for `sfprof size`. */
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

__attribute__((cold)) int complain(int x);
int imported_sum(int i);
int other_entry(int i);
extern const long exported_table[6];

static int first_flag, second_flag, third_flag;
static int walked[50], neighbour[30], shifted[20], last[10];
static const short squares[12] = { 0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121 };
static const char *colours[3] = { "red", "green", "ultramarine" };
static __thread int per_thread[5];
static __thread long per_thread_set = 5;
const char never_used[100] = "nothing refers to this";

/* An immediate follows the displacement, so the addend points into the variable before. */
KEEP int set_first(void)
{
	int was_five = first_flag == 5;

	first_flag = 0x12345678;
	return was_five;
}

KEEP int set_second(void)
{
	int was_five = second_flag == 5;

	second_flag = 0x23456789;
	return was_five;
}

KEEP int set_third(void)
{
	int was_five = third_flag == 5;

	third_flag = 0x3456789a;
	return was_five;
}

/* The end of the loop is the address of the next variable. */
KEEP void walk_to_end(void)
{
	for (int *at = walked; at != walked + 50; at++)
		*at += rand();
}

KEEP int use_neighbour(int i)
{
	return neighbour[i]++;
}

/* The address that is indexed lies before the array. */
KEEP int use_shifted(long i)
{
	return shifted[i - 1]++;
}

KEEP int use_last(long i)
{
	return last[i - 3]++;
}

KEEP int square(int i)
{
	return squares[i];
}

KEEP int square_twice(int i, int j)
{
	return squares[i] + squares[j];
}

KEEP const char *swap_colour(int i, const char *colour)
{
	const char *old = colours[i];

	colours[i] = colour;
	return old;
}

KEEP void greet(void)
{
	puts("a greeting that two functions print");
	puts("only here");
}

KEEP void greet_again(void)
{
	puts("a greeting that two functions print");
}

KEEP double scale(double x)
{
	return x * 1.2345678912345;
}

KEEP int count_per_thread(int i)
{
	return per_thread[i]++;
}

KEEP long bump_per_thread(void)
{
	return per_thread_set++;
}

KEEP int dispatch(unsigned op, int x)
{
	switch (op) {
	case 0:
		return rand() + x;
	case 1:
		return rand() - x;
	case 2:
		return rand() * x;
	case 3:
		return rand() / x;
	case 4:
		return rand() % x;
	case 5:
		return rand() ^ x;
	case 6:
		return rand() | x;
	case 7:
		return rand() & x;
	case 8:
		return rand() << x;
	case 9:
		return rand() >> x;
	case 10:
		return rand() < x;
	case 11:
		return rand() == x;
	default:
		return 0;
	}
}

/* other.c has a function of this name too. */
static KEEP int helper(int x)
{
	if (x == 77) {
		complain(x);
		puts("cold");
		abort();
	}
	return rand() + x;
}

KEEP long read_exported(int i)
{
	return exported_table[i];
}

KEEP int no_data(int x)
{
	return helper(x) * 3;
}

int no_data_alias(int x) __attribute__((alias("no_data")));

int main(int argc, char **argv)
{
	(void)argv;
	return no_data(argc) + other_entry(argc) + imported_sum(argc) == 1;
}
