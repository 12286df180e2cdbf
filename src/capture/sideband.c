#include "capture/sideband.h"

#include <errno.h>

#define EVERY_TASK_RING_BYTES (512 * KIB)
#define RING_BYTES (128 * KIB)
#define SMALLEST_RING_BYTES (64 * KIB)

struct listener {
	sideband_fn *take;
	void *ctx;
};

int sideband_open(const struct targets *follow, struct event_set **out, struct error *error)
{
	struct event_set_options options = {
		.name = "process events",
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .sample_type = PERF_SAMPLE_TIME,
			  .sample_id_all = true,
			  .exclude_kernel = true,
			  .mmap = true,
			  .mmap2 = true,
			  .comm = true,
			  .comm_exec = true,
			  .task = true,
			  .watermark = true,
			  .wakeup_watermark = 1 },
		.follow = follow,
		.ring_bytes = follow ? RING_BYTES : EVERY_TASK_RING_BYTES,
	};
	int err = event_set_new(&options, out, error);

	if (err == -ENOBUFS) {
		options.ring_bytes = SMALLEST_RING_BYTES;
		err = event_set_new(&options, out, error);
	}
	if (!err)
		event_set_enable(*out, true);
	return err;
}

static bool pass_on(void *ctx, const struct perf_event_header *header, bool then_full)
{
	const struct listener *listener = ctx;
	struct sideband_record record;

	if (!decode_sideband(header, header->size, &record))
		return true;
	listener->take(listener->ctx, &record);
	/* The kernel owns up to a loss only with the next record that fits, which is too late for
	 * the samples in between. */
	if (then_full) {
		record.type = SIDEBAND_LOST;
		listener->take(listener->ctx, &record);
	}
	return true;
}

void sideband_read(struct event_set *sideband, uint64_t until_ns, sideband_fn *take, void *ctx)
{
	event_set_drain(sideband, until_ns, pass_on, &(struct listener){ take, ctx });
}
