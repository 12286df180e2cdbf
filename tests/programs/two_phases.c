/* Spins in early_work(), three parts from often() to one from seldom(). After SIGUSR1, it spins in
 * late_work(). It ends by itself, should a test fail to end it. */
#include <signal.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static volatile sig_atomic_t late;
static volatile unsigned long sink;

static void switch_phase(int signal_number)
{
	late = signal_number;
}

SEPARATE void early_work(unsigned long rounds)
{
	while (rounds--)
		sink += rounds;
}

SEPARATE void late_work(unsigned long rounds)
{
	while (rounds--)
		sink ^= rounds;
}

SEPARATE void often(void)
{
	early_work(300000);
}

SEPARATE void seldom(void)
{
	early_work(100000);
}

int main(void)
{
	signal(SIGUSR1, switch_phase);
	alarm(300);
	while (!late) {
		often();
		seldom();
	}
	for (;;)
		late_work(400000);
}
