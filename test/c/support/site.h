/* A cluster that carries out the planner's moves, pass by pass. */
#ifndef PLIMSOLL_TEST_SITE_H
#define PLIMSOLL_TEST_SITE_H

#include "fleet.h"
#include "plimsoll_moves.h"

#define AFTER (5 * MINUTE)

struct site_pod {
    struct pl_move_pod facts; /* its node is where it runs */
    int64_t ready_ms;         /* it is starting until then */
    int32_t source;           /* of its latest move */
    int32_t target;
};

/* A move that was carried out. The pod keeps its number. */
struct site_move {
    int32_t pod, source, target, cause;
    int64_t at_ms;
};

struct site {
    struct pl_move_pass pass;
    struct pl_move_node
        *nodes; /* the caller sets all but the figures, which follow from the pods */
    int64_t (*outside)[PL_MEASURED]; /* what each node uses beside its pods */
    struct site_pod *pods;
    struct pl_move_workload *workloads;
    int32_t *moving; /* by workload: the pod that moved last */
    bool *frozen;    /* by workload: its disruption budget allows nothing */
    bool (*filter)(const struct site *site, int32_t pod, int32_t node); /* null allows all */
    int64_t startup_ms; /* how long a replacement takes to be ready */
    int64_t figures_ms; /* if set, the time of every figure */
    bool refills;       /* what a pod frees on its node is at once used by something else */
    bool bounces;       /* replacements go back to the node that they left */
    struct site_move *log;
    int32_t log_count, log_size;

    /* The arrays of the latest pass, in which pods are listed node by node. */
    struct pl_move_pod *listed;
    int32_t *number_of_listed;
    int32_t *ranks;

    /* What trials.c keeps: the nodes for the placement, and the moves that are planned. */
    struct fleet *fleet;
    bool projected;
    struct pl_move *plan;
    int32_t planned;
};

/* Empty nodes of 100Gi and 100 cores with a memory line of 85, and room for that many pods. */
struct site *site_new(int32_t nodes, int32_t pods);
void site_free(struct site *site);

/* Adds a ready replica that requests nothing, and returns its number. Workloads count from 0. */
int32_t site_add(struct site *site, int32_t workload, int32_t node, int64_t memory);

/* Fills the arrays for a pass at the site's time, and does not start it. */
void site_list(struct site *site);

/* Plans for hot and spare nodes on arrays that are filled. */
void site_plan(struct site *site);

/* Runs a pass and then lets a minute go by. Returns how many pods were evicted. */
int32_t site_pass(struct site *site);
int32_t site_run(struct site *site, int32_t passes);

int64_t site_used(const struct site *site, int32_t node);
int32_t site_nodes_in_use(const struct site *site);

/* Returns the blocker that the latest pass reported of a pod, or PL_BLOCKER_NONE. */
int32_t site_blocker(const struct site *site, int32_t pod);

/* Forgets every history but what is written on the replacements, as a new leader does. */
void site_fail_over(struct site *site);

#endif
