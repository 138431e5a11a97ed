/* Adding up a node's pods. */
#ifndef PLIMSOLL_COUNT_H
#define PLIMSOLL_COUNT_H

#include "node_table.h"

/* Sums over a node's pods, in one resource. */
struct sums {
    int64_t measured;          /* the working sets of the pods that are here */
    int64_t counted;           /* the same once they have grown */
    int64_t to_come;           /* the part of that which the node's figure lacks */
    int64_t departed;          /* what the node's figure has of pods that have left */
    int64_t guessed;           /* the part of counted that is estimate, beyond the evidence */
    int64_t unused_by_victims; /* of their requests */
    int64_t to_peak;           /* what the pods' peaks add to their counts */
    int64_t given;             /* the counts of the pods that came after the latest figures */
};

struct projection {
    const struct pl_settings *settings;
    const struct pl_cluster *cluster;
    const struct pl_node_info *node;
    int64_t node_at_ms; /* 0 without a figure */
    struct sums sums[PL_MEASURED];
    int64_t idle_cpu; /* what young pods count for, and are known not to use */
    /* The rest is of memory. */
    int64_t to_scored, to_highest; /* as to_peak, with limits and with the highest peaks */
    int64_t may_hide;              /* the most that the pods may hold outside their own figures */
    int64_t starting;              /* the counts of pods that run, and are not in the sample yet */
    int64_t unlisted;   /* the counts of new containers that the node's figure may have already */
    bool lacks_old_pod; /* the sample does not list a pod that is in the node's figure */
    bool started_as_measured; /* a pod started in the very second of the node's figure */
    bool has_workload_pods, has_victims, unsettled;
};

struct projection pli_begin_projection(const struct pl_settings *settings,
                                       const struct pl_cluster *cluster,
                                       const struct pl_node_info *node);

void pli_add_pod(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                 struct projection *projection);

#endif
