/* libplimsoll: the rest of a split, and seats over a workload's life. plimsoll.h has the rules. */
#ifndef PLIMSOLL_SEATS_H
#define PLIMSOLL_SEATS_H

#include "plimsoll.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The status of a note that can be read in two ways, one of them costly. */
#define PL_AMBIGUOUS ((enum pl_status)(PL_MIN_ABOVE_MAX - 1))

/* ---- The rest of a split ---- */

/*
 * The weight that pl_parse gives to each pool that shares what a split's percentages leave of 100.
 * Under a label, "a=70%" gives it to "*", and to any pool that only split-min or split-max names.
 * Together those pools get 30% of the seats, and take them in turns.
 */
enum { PL_REST = -100 };

/*
 * Takes the rest away from pools that have no nodes, so that no pod waits for them. If none of
 * them has any, the other weights are relative. nodes holds a count for each of PL_POOL_ENTRIES.
 * No pool changes its index.
 */
int32_t pl_fit_rest(struct pl_rules *rules, const int32_t *nodes);

/* ---- Waiting ---- */

/* Says whether a node, or a taint, of this age is new enough to be still starting: 15 minutes. */
int32_t pl_still_starting(int64_t since_ms, int64_t now_ms);

#ifdef __cplusplus
}
#endif

#endif
