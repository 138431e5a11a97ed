/*
 * What pods have used, what they will need, and how full that makes a node.
 *
 * The conventions and the glossary are those of plimsoll.h.
 *
 * On each sample, call pl_accept_figure for each node, and bring the history up to date as
 * plimsoll_history.h says. Then call pl_project_node for each node, and pl_learn_cluster.
 */
#ifndef PLIMSOLL_USAGE_H
#define PLIMSOLL_USAGE_H

#include "plimsoll.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Pods ---- */

enum pl_pod_flag {
    PL_POD_ON_EVERY_NODE = 1, /* a DaemonSet's pod or a static one */
    PL_POD_HAS_RUN = 2,       /* a container has started, even if none runs now */
    PL_POD_WAS_OVERDUE = 4,   /* it was placed after maxHold */
    PL_POD_VICTIM = 8,        /* preemption asks what the node would be without it */
    /* It has a memory emptyDir or a running init container, which only its node's figure shows. */
    PL_POD_HIDES_MEMORY = 16,
    PL_POD_WAS_ON_TRIAL = 32,   /* it was also let in at less than its estimate: see estimate.c */
    PL_POD_RUNS_TO_END = 64,    /* its restartPolicy is not Always, as in a Job */
    PL_POD_PLANNED = 128,       /* the replacement of a move to come, which counts as if settled */
    PL_POD_ON_ITS_WAY_OUT = 256 /* it is terminating, or is being replaced */
};

struct pl_pod_info {
    int32_t flags; /* enum pl_pod_flag */
    int64_t request[PL_MEASURED];
    int64_t limit[PL_MEASURED]; /* only if the whole pod has one */
    int64_t expected_memory;
    int64_t oom_memory; /* the limits of its containers that keep being killed for memory */
    struct pl_inherited inherited;         /* for the replacement of a moved pod */
    struct pl_usage usage;                 /* the sample's figure for a pod of this name */
    int64_t bound_ms;                      /* 0 until the binding is seen */
    int64_t admitted_ms;                   /* by its kubelet */
    int64_t first_start_ms, last_start_ms; /* of its containers; no last while one is to start */
    int64_t last_run_ms, crashed_ms; /* the start and end of the latest run that was restarted */
    int64_t left_ms, node_seen_ms;   /* written by pl_depart */
};

/* What a set of like pods uses. 0 is "not known". history.c says how the pods vote. */
struct pl_like_usage {
    int64_t warm[PL_MEASURED];  /* by the vote of the warm pods */
    int64_t young[PL_MEASURED]; /* by that of the others */
    int64_t start[PL_MEASURED]; /* by that of the latest start sizes */
    int64_t peak;               /* memory that at least half of them have reached */
    int64_t trial_until_ms;     /* one of them is on trial, and no other may be until then */
    int64_t alone;              /* the vote of the warm pods, or else of the young, is one pod's */
};

/* What a workload has used within the history, in all of its revisions. */
struct pl_workload_usage {
    int64_t peak;       /* memory, as for like pods */
    int64_t highest;    /* the sum of the most memory that each container has used in any replica */
    int64_t cpu_peak;   /* the sum of the containers' 95th percentiles */
    int64_t watched_ms; /* of the container that has had figures for the shortest time */
};

struct pl_pod_history {
    int64_t most_used; /* memory, by this very pod */
    int64_t warm_ms;   /* the time of its own latest warm figure */
    struct pl_like_usage like, fallback;
    struct pl_workload_usage workload;
};

enum pl_estimate_source {
    PL_FROM_DEFAULT,
    PL_FROM_REQUEST,
    PL_FROM_ANNOTATION,
    PL_FROM_WARM_PODS,
    PL_FROM_YOUNG_PODS,
    PL_FROM_START_SIZE
};

struct pl_size {
    int64_t stated;   /* by its author: the request, or expected-memory */
    int64_t evidence; /* the most that preemption makes room for: that, or the start size */
    int64_t estimate;
    int64_t likely; /* the same, but below the request if its like are known to use less */
    int64_t peak;
    int64_t scored;        /* the peak or the estimate, or with nothing to go by the limit */
    int64_t unknown;       /* nothing tells how far it will pass its request */
    int32_t source;        /* of the estimate: enum pl_estimate_source */
    int32_t from_fallback; /* it was learned from look-alikes or other revisions */
};

/* ---- Nodes ---- */

/* What all the nodes together tell. */
struct pl_cluster {
    int32_t system_known;  /* there have been nodes whose pods hide nothing */
    int64_t system_seen;   /* what those last used outside their pods */
    int64_t system_memory; /* what a node uses outside its pods */
    int64_t sampled_ms;    /* the latest fresh figure of any node */
    int64_t measured_nodes;
    int64_t median_bp[PL_MEASURED]; /* of their peaks, in hundredths of a percent */
    int64_t now_ms;                 /* in */
};

/* One node object's figures over time. */
struct pl_node_clock {
    int32_t own;          /* the latest figure is of this object, and not of an earlier namesake */
    int64_t created_ms;   /* in */
    int64_t inherited_ms; /* in: the time of that namesake's last figure */
    int64_t at_ms;        /* of the latest figure */
    int64_t lag_ms;       /* the least age at which a figure has come, a wrong clock included */
};

/* Takes a node's figure from a sample, and says whether it may be used. */
int32_t pl_accept_figure(const struct pl_settings *settings, const struct pl_usage *usage,
                         const int64_t capacity[PL_MEASURED], struct pl_node_clock *clock,
                         struct pl_cluster *cluster);

/* Says whether a node has a figure on which the line holds. */
int32_t pl_is_fresh(const struct pl_settings *settings, const struct pl_node_clock *clock,
                    int64_t now_ms);

/* Marks a pod as having left its node just now. */
int32_t pl_depart(const struct pl_node_clock *clock, int64_t now_ms, struct pl_pod_info *pod);

/* Says whether a node's figure of this time still includes a departed pod. */
int32_t pl_still_in_figure(const struct pl_pod_info *pod, int64_t node_at_ms);

/* The node table has this many columns of int64_t, each with an entry for every slot. */
enum { PL_TABLE_COLUMNS = 28 + 2 * PL_MAX_SCORED };

/* The memory that a node used outside its pods, at its last figure whose pods were all listed. */
struct pl_baseline {
    int64_t memory;
    int64_t at_ms;  /* 0 if there has been none */
    int64_t before; /* the memory at the last such figure of an earlier time, or 0 */
};

struct pl_node_info {
    int32_t emptied; /* by moves, or it is being: under Pack it comes last */
    struct pl_node node;
    int64_t huge_pages;          /* bytes */
    struct pl_baseline baseline; /* from the node's last pl_node_figures */
};

struct pl_node_figures {
    int32_t fresh; /* it has a fresh figure of its own */
    int32_t empty; /* it has only DaemonSet and static pods, and is under a quarter full */
    int32_t follows_cluster; /* its figures depend on what pl_learn_cluster finds */
    struct pl_figures figures;
    int64_t peak[PL_MEASURED];
    int64_t highest; /* memory, with each pod at its highest peak */
    int64_t hidden;  /* memory that its pods hold outside their own figures */
    struct pl_baseline baseline;
};

/*
 * Projects a node's use from its pods, present and departed, and writes its slot of the table.
 * There is a history for each pod. A null node empties the slot.
 */
int32_t pl_project_node(const struct pl_settings *settings, const struct pl_cluster *cluster,
                        const struct pl_node_info *node, const struct pl_pod_info *pods,
                        const struct pl_pod_history *histories, int32_t pod_count, int64_t *table,
                        struct pl_place at, struct pl_node_figures *figures);

/*
 * Updates the cluster's system_memory and medians. Returns 1 if they changed: then project again
 * the nodes that follow the cluster. scratch holds an entry for each slot.
 */
int32_t pl_learn_cluster(const int64_t *table, int32_t slots, int64_t *scratch,
                         struct pl_cluster *cluster);

/* A bound pod's part in its node's figures. */
struct pl_pod_figures {
    int32_t measured;
    int32_t warm;
    int64_t used[PL_MEASURED];
    int64_t count[PL_MEASURED]; /* in projected: what it uses, and until it is warm its estimate */
    int64_t estimate[PL_MEASURED];
    int64_t peak;    /* memory */
    int64_t highest; /* the same, were it to use as much as any replica has */
};

int32_t pl_count_pod(const struct pl_settings *settings, const struct pl_cluster *cluster,
                     const struct pl_node_info *node, const struct pl_pod_info *pod,
                     const struct pl_pod_history *history, struct pl_pod_figures *figures);

#ifdef __cplusplus
}
#endif

#endif
