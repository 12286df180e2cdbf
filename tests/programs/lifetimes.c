/* Usage: lifetimes SCENE [ARG...]. Processes, threads and libraries that come and go. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define SECONDS 0.3

static void copy_into(int to, const char *from_path)
{
	int from = open(from_path, O_RDONLY);

	if (to < 0 || from < 0 || sendfile(to, from, NULL, 1 << 30) <= 0)
		err(1, "copying %s", from_path);
	close(from);
}

/* PROGRAM COPY COUNT: runs fresh copies for 3 ms each, deleting each at once. Prints their CPU
 * time. */
static void short_lives(char **args)
{
	struct rusage used;

	for (long left = strtol(args[2], NULL, 10); left > 0; left--) {
		int copy = open(args[1], O_WRONLY | O_CREAT | O_EXCL, 0755);

		copy_into(copy, args[0]);
		close(copy);
		if (!fork()) {
			execl(args[1], args[1], "0.003", NULL);
			err(1, "exec");
		}
		wait(NULL);
		unlink(args[1]);
	}
	getrusage(RUSAGE_CHILDREN, &used);
	printf("cpu %f\n", (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
				   (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6);
}

static void use_library(const char *path, double seconds)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*entry)(double) = library ? (void (*)(double))dlsym(library, "library_entry") : NULL;

	if (!entry)
		errx(1, "%s", dlerror());
	printf("at %p\n", (void *)entry);
	entry(seconds);
	dlclose(library);
}

FRAME static void use_first(const char *path)
{
	use_library(path, SECONDS / 20);
	NO_TAIL_CALL();
}

FRAME static void use_second(const char *path)
{
	use_library(path, SECONDS / 19);
	NO_TAIL_CALL();
}

/* FIRST SECOND */
static void swap_libraries(char **args)
{
	for (int i = 0; i < 20; i++) {
		use_first(args[0]);
		use_second(args[1]);
	}
}

static void *exec_args(void *args)
{
	execv(*(char **)args, args);
	err(1, "exec");
}

static void exec_from_thread(char **args)
{
	pthread_t thread;

	pthread_create(&thread, NULL, exec_args, args);
	pause();
}

FRAME static void *survivor(void *seconds)
{
	burn(strtod(seconds, NULL));
	return NULL;
}

/* SECONDS */
static void main_exits(char **args)
{
	pthread_t thread;

	pthread_create(&thread, NULL, survivor, args[0]);
	pthread_exit(NULL);
}

static void from_memfd(char **args)
{
	int fd = memfd_create("packed", MFD_CLOEXEC);

	copy_into(fd, args[0]);
	fexecve(fd, args, environ);
	err(1, "exec");
}

FRAME static void in_child(void)
{
	burn(SECONDS);
}

/* Says that it is ready, and after a line of input has a thread and a child that does not exec. */
static void late_family(char **args)
{
	pthread_t thread;

	puts("ready");
	fflush(stdout);
	getchar();
	if (!fork()) {
		in_child();
		_exit(0);
	}
	pthread_create(&thread, NULL, survivor, args[0]);
	pthread_join(thread, NULL);
	wait(NULL);
}

/* FIRST SECOND: after a line of input, makes far more records than a ring holds, in between them.
 */
static void flood(char **args)
{
	puts("ready");
	fflush(stdout);
	use_first(args[0]);
	getchar();
	for (int i = 0; i < 20000; i++)
		munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	use_library(args[1], 3);
}

static void *load_and_delete(void *path)
{
	void *library = dlopen(path, RTLD_NOW);

	unlink(path);
	return library ? dlsym(library, "library_entry") : NULL;
}

static void *run_entry(void *entry)
{
	puts("running");
	fflush(stdout);
	((void (*)(double))entry)(100);
	return NULL;
}

/* main|worker LIBRARY: on a line of input, that thread loads it and exits. The other runs it. */
static void loader_exits(char **args)
{
	pthread_t thread;
	void *entry;

	getchar();
	if (!strcmp(args[0], "main")) {
		pthread_create(&thread, NULL, run_entry, load_and_delete(args[1]));
		pthread_exit(NULL);
	}
	pthread_create(&thread, NULL, load_and_delete, args[1]);
	pthread_join(thread, &entry);
	run_entry(entry);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char **args);
	} scenes[] = {
		{ "short-lives", short_lives },
		{ "swap-libraries", swap_libraries },
		{ "exec-from-thread", exec_from_thread },
		{ "main-exits", main_exits },
		{ "from-memfd", from_memfd },
		{ "late-family", late_family },
		{ "flood", flood },
		{ "loader-exits", loader_exits },
	};

	for (size_t i = 0; argc > 2 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].run(argv + 2);
			return 0;
		}
	}
	return 2;
}
