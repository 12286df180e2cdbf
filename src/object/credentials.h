/* The identity with which a process opens files. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/vec.h"

struct credentials {
	bool known;
	uid_t uid;
	gid_t gid;
	VEC(gid_t) groups;
};

/* Fills a zeroed `user` from the open directory /proc/PID. Free it also after a failure. */
int credentials_read(int proc_dir, struct credentials *user);
void credentials_free(struct credentials *user);

/*
 * Makes the calling thread, and no other, open files as `user`. False if there is no need, or if we
 * lack the privilege; otherwise pass `saved` to credentials_restore().
 */
bool credentials_assume(const struct credentials *user, struct credentials *saved);
void credentials_restore(struct credentials *saved);

/* Judges by the file's mode bits alone. */
bool credentials_may_read(const struct credentials *user, const struct stat *st);
