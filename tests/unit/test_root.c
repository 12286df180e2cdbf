#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "object/root.h"
#include "support/unit.h"

enum { TARGET_ID = 54321, TARGET_GROUP = 54322 };

static bool make_file(const char *path, mode_t mode, gid_t group)
{
	int fd = open(path, O_CREAT | O_WRONLY, mode);

	return fd >= 0 && !fchown(fd, 0, group) && !close(fd);
}

/* The jail is a file system that only this process has, with another mounted inside it. */
static bool enter_jail(const char *dir)
{
	gid_t group = TARGET_GROUP;

	umask(0);
	return !unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	       !mount("jail", dir, "tmpfs", 0, NULL) && !chdir(dir) &&
	       make_file("outside", 0644, 0) && !mkdir("root", 0755) && !chroot("root") &&
	       !chdir("/") && !mkdir("lib", 0755) && !mount("lib", "lib", "tmpfs", 0, NULL) &&
	       make_file("lib/public", 0644, 0) && make_file("secret", 0600, 0) &&
	       make_file("for-group", 0640, group) && make_file("for-root-group", 0640, 0) &&
	       !mkdir("closed", 0700) && make_file("closed/public", 0644, 0) &&
	       !symlink("/lib/public", "absolute") && !symlink("../outside", "escape") &&
	       !mkfifo("fifo", 0666) && !setgroups(1, &group) && !setgid(TARGET_ID) &&
	       !setuid(TARGET_ID);
}

/* The root of a jailed process that has since ended. */
static struct root *root_of_dead_prisoner(char *dir)
{
	struct root *root = NULL;
	int status;

	assert_non_null(mkdtemp(dir));
	pid_t pid = fork();
	if (!pid)
		_exit(enter_jail(dir) ? raise(SIGSTOP) : 1);
	assert_int_equal(waitpid(pid, &status, WUNTRACED), pid);
	if (!WIFSTOPPED(status)) {
		rmdir(dir);
		print_message("needs root, with the right to mount\n");
		skip();
	}
	int err = root_of_process(pid, &root);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	assert_int_equal(err, 0);
	assert_int_equal(root_of_process(pid, &root), -ESRCH);
	return root;
}

static int try_open(const struct root *root, const char *path)
{
	int fd = root_open(root, path, NULL);

	return fd < 0 ? fd : close(fd);
}

TEST(opens_only_what_the_target_could)
{
	static const struct {
		const char *path;
		int want;
	} cases[] = {
		{ "/lib/public", 0 },	       { "/absolute", 0 },
		{ "/../../lib/public", 0 },    { "/for-group", 0 },
		{ "/escape", -ENOENT },	       { "/../outside", -ENOENT },
		{ "/secret", -EACCES },	       { "/for-root-group", -EACCES },
		{ "/closed/public", -EACCES }, { "/fifo", -EINVAL },
		{ "/lib", -EINVAL },
	};
	char dir[] = "/tmp/sfprof-root-XXXXXX";
	struct root *root = root_of_dead_prisoner(dir);

	assert_int_equal(root_uid(root), TARGET_ID);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		int got = try_open(root, cases[i].path);

		if (got != cases[i].want)
			fail_msg("%s gave %d", cases[i].path, got);
	}
	root_unref(root);

	/* In the sticky /tmp, this works only if we are ourselves again. */
	assert_int_equal(rmdir(dir), 0);
}

TEST(opens_no_device_and_nothing_of_the_kernel)
{
	struct root *root;

	assert_int_equal(root_of_process(0, &root), 0);
	assert_int_equal(try_open(root, "/bin/sh"), 0);
	assert_int_equal(try_open(root, "/dev/null"), -EINVAL);
	assert_int_equal(try_open(root, "/proc/self/status"), -EINVAL);
	assert_int_equal(try_open(root, "/proc/self/exe"), -ELOOP);
	root_unref(root);
}

TEST(equal_roots_share_descriptors)
{
	struct root *roots[200];
	int free_fd = -1;

	for (size_t i = 0; i < ARRAY_LEN(roots); i++) {
		assert_int_equal(root_of_process(getpid(), &roots[i]), 0);
		if (i == 0)
			close(free_fd = open("/", O_PATH));
	}
	int fd = open("/", O_PATH), next = dup(fd);
	assert_int_equal(fd, free_fd);
	assert_in_range(next, 0, 50);
	close(next);
	close(fd);
	for (size_t i = 0; i < ARRAY_LEN(roots); i++)
		root_unref(roots[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(opens_only_what_the_target_could),
		cmocka_unit_test(opens_no_device_and_nothing_of_the_kernel),
		cmocka_unit_test(equal_roots_share_descriptors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
