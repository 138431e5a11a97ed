/* Nodes of 100Gi and their pods. */
#ifndef PLIMSOLL_TEST_USAGE_H
#define PLIMSOLL_TEST_USAGE_H

#include "fleet.h"
#include "plimsoll_history.h"
#include "plimsoll_schedule.h"

#define POD(...) ((struct pl_pod_info){__VA_ARGS__})
#define HISTORY(...) ((struct pl_pod_history){__VA_ARGS__})

/* The fields of a pod that started so long ago, and of one that was measured just now. */
#define AGED(ms)                                                                                   \
    .bound_ms = NOW - (ms), .admitted_ms = NOW - (ms), .first_start_ms = NOW - (ms),               \
    .last_start_ms = NOW - (ms)
#define USING(memory) .usage = {{memory, 0}, NOW}

static inline struct pl_node_info node_info(int64_t memory)
{
    return (struct pl_node_info){.node = node_using(memory, 0)};
}

#endif
