// Leaves frames by exceptions and by longjmp(), in a thread that the judge steps.
#include <csetjmp>
#include <pthread.h>

#define KEEP __attribute__((noinline))

static volatile long sink;
static std::jmp_buf back;

struct Guard {
	KEEP ~Guard()
	{
		sink = sink + 1;
	}
};

KEEP static void leave(bool by_exception)
{
	Guard guard;

	if (by_exception)
		throw 1;
}

KEEP static void clean_up()
{
	Guard guard;

	leave(sink >= 0);
}

KEEP static void rethrow()
{
	try {
		clean_up();
	} catch (...) {
		throw;
	}
}

KEEP static void catch_it()
{
	try {
		rethrow();
	} catch (int) {
		sink = sink + 1;
	}
}

KEEP static void jump()
{
	if (sink >= 0)
		std::longjmp(back, 1);
}

KEEP static void land()
{
	if (!setjmp(back))
		jump();
	sink = sink + 1;
}

static void *work(void *unused)
{
	catch_it();
	land();
	return unused;
}

int main()
{
	pthread_t thread;

	work(nullptr); // binds the symbols, which would take most of the steps
	return pthread_create(&thread, nullptr, work, nullptr) || pthread_join(thread, nullptr);
}
