/* libplimsoll: the rest of a split, and seats over a workload's life. plimsoll.h has the rules. */
#ifndef PLIMSOLL_SEATS_H
#define PLIMSOLL_SEATS_H

#include "plimsoll.h"

#ifdef __cplusplus
extern "C" {
#endif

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

/* ---- Seats ---- */

/*
 * Writes the seats of the first count replicas of a pool, lowest first. A new replica takes the
 * lowest that is free, and its deletion cost is the negative of that. Rules without seats number
 * from 1, which ranks a pod in its domain. Replicas that the split has no seat for get numbers
 * above PL_LAST_SEAT, of which the last repeats if they run out.
 */
int32_t pl_list_seats(const struct pl_rules *rules, int32_t pool, int32_t *seats, int32_t count);

/*
 * Returns the own_seat for a StatefulSet's pod: the seat of its ordinal, or 0 if that seat's pool
 * already has its share of the set. That happens once the first ordinal has moved, or after an
 * overflow. placed holds PL_POOL_ENTRIES, and leaves out pods that the set is about to delete.
 */
int32_t pl_own_seat(const struct pl_rules *rules, const int32_t *placed, int32_t ordinal_seat,
                    int32_t replicas);

enum { PL_MAX_SEAT_KEYS = 4 }; /* topology keys over which a scale-down keeps replicas spread */

/*
 * Says whether each domain numbers its replicas from 1. That is so with one key and no split, where
 * it keeps the spread with no renumbering. Otherwise a workload has one sequence of seats.
 */
int32_t pl_seats_by_domain(const struct pl_rules *rules, int32_t key_count);

/* The columns of a workload's table. Each has an int32_t for every replica, the oldest first. */
enum pl_seating_column {
    PL_SEATING_SEAT,       /* in: its seat, or 0; out: the seat that it should have */
    PL_SEATING_POOL,       /* in: from pl_pool_of */
    PL_SEATING_NODE,       /* in: a number below count that tells nodes apart */
    PL_SEATING_ZONE,       /* in: a number from 1 that tells zones apart, or 0 for none */
    PL_SEATING_OTHER_PODS, /* in, with pack: its node's pods of other workloads, less daemons */
    PL_SEATING_DOMAINS,    /* in, for each key: a number below count that tells domains apart */
    PL_SEATING_WORK = PL_SEATING_DOMAINS + PL_MAX_SEAT_KEYS,
    PL_SEATING_COLUMNS = PL_SEATING_WORK + 17
};

struct pl_seating {
    int32_t count;     /* of replicas, from 1 */
    int32_t key_count; /* of the workload's spread and anti-affinity rules */
    int32_t pack;      /* where the rules leave a choice, free whole nodes first */
};

/*
 * Renumbers a workload's seats, so that removing the highest keeps its split at every size, and
 * within that its spread, and then keeps it apart. It changes few of them, and returns how many.
 * scratch holds count entries. More than PL_LAST_SEAT replicas are PL_TOO_LARGE.
 *
 * With one key, two pools and as many replicas in each domain, the domains are within one of each
 * other at every size. In other cases the search is a heuristic.
 */
int32_t pl_renumber(const struct pl_rules *rules, const struct pl_seating *seating, int32_t *table,
                    int64_t *scratch);

/*
 * Says whether a workload that has no rule of its own needs seats to stay apart in a scale-down.
 * It reads the table's nodes and zones. cluster_nodes is how many nodes there are in all.
 */
int32_t pl_needs_seats(const struct pl_seating *seating, int32_t *table, int32_t cluster_nodes);

/* ---- Waiting ---- */

/* Says whether a node, or a taint, of this age is new enough to be still starting: 15 minutes. */
int32_t pl_still_starting(int64_t since_ms, int64_t now_ms);

#ifdef __cplusplus
}
#endif

#endif
