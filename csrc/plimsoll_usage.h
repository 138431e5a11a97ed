/*
 * What pods have used, what they will need, and how full that makes a node.
 *
 * The conventions and the glossary are those of plimsoll.h. A struct that starts with `size` may
 * grow in a later release: set it to sizeof the struct, in each entry of an array too.
 *
 * On each sample, call pl_accept_figure for each node, pl_track_pod for each pod, and
 * pl_summarize for each set of like pods. Then call pl_project_node for each node, and
 * pl_learn_system_memory.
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
    PL_POD_HIDES_MEMORY = 16
};

struct pl_pod_info {
    uint32_t size;
    int32_t flags; /* enum pl_pod_flag */
    int64_t request[PL_MEASURED];
    int64_t limit[PL_MEASURED]; /* only if the whole pod has one */
    int64_t expected_memory;
    int64_t oom_memory;    /* the limits of its containers that keep being killed for memory */
    struct pl_usage usage; /* the sample's figure for a pod of this name */
    int64_t bound_ms;      /* 0 until the binding is seen */
    int64_t admitted_ms;   /* by its kubelet */
    int64_t first_start_ms, last_start_ms; /* of its containers; no last while one is to start */
    int64_t left_ms, node_seen_ms;         /* written by pl_depart */
};

/* What a set of like pods uses. 0 is "not known". */
struct pl_like_usage {
    int64_t warm[PL_MEASURED];  /* the lower median of the warm pods */
    int64_t young[PL_MEASURED]; /* the largest of the others */
    int64_t start[PL_MEASURED]; /* the lower median of the latest start sizes */
    int64_t peak;               /* the upper median of the most memory that each has used */
};

struct pl_pod_history {
    uint32_t size;
    int32_t look_alikes; /* the fallback is look-alikes, and not the workload's other revisions */
    int64_t most_used;   /* memory, by this very pod */
    struct pl_like_usage like, fallback;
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
    int64_t peak;
    int64_t scored;        /* the peak, or with nothing to go by the limit */
    int32_t source;        /* of the estimate: enum pl_estimate_source */
    int32_t from_fallback; /* it was learned from look-alikes or other revisions */
};

/* ---- History ---- */

enum { PL_LATEST = 5 }; /* like pods whose start sizes and peaks are remembered */

/*
 * History is kept for every pod, so it is small: memory is in KiB, and times are in seconds.
 * All zero but for the size is a pod, or a set of like pods, of which nothing is known.
 */
struct pl_pod_track {
    uint32_t size;
    uint32_t id; /* in: tells the pod from its like */
    uint32_t start[PL_MEASURED], last[PL_MEASURED];
    uint32_t peak, peak_s;
    uint32_t next_peak, next_peak_s; /* takes over when the peak is older than the history */
    uint32_t flags;
};

struct pl_remembered {
    uint32_t id, memory;
    uint32_t detail; /* of a start size its millicores, and of a peak its time */
};

/* What outlasts a restart. */
struct pl_stored_usage {
    uint32_t start[PL_MEASURED];
    uint32_t peak, peak_s;
    uint32_t seen_s; /* when it last had a pod */
};

struct pl_like_record {
    uint32_t size;
    uint32_t restored_peak, restored_peak_s;
    struct pl_stored_usage stored;                            /* out */
    struct pl_like_usage usage;                               /* out */
    struct pl_remembered starts[PL_LATEST], peaks[PL_LATEST]; /* the latest first */
};

struct pl_period {
    int64_t now_ms;
    int64_t history_ms; /* how long a peak is remembered */
};

/*
 * Adds a pod's figure to its track. The same figure again changes nothing. Returns 1 at the end of
 * the pod's warm-up: then pass the track to pl_remember, for each record of its like.
 */
int32_t pl_track_pod(const struct pl_settings *settings, const struct pl_pod_info *pod,
                     const int64_t node_capacity[PL_MEASURED], struct pl_period period,
                     struct pl_pod_track *track);

enum pl_pod_event { PL_WARMED_UP, PL_POD_GONE, PL_POD_COMPLETED };

/* Notes an enum pl_pod_event. A pod may be reported as gone and as completed, in either order. */
int32_t pl_remember(const struct pl_pod_track *track, int32_t event, struct pl_like_record *record);

/*
 * Works out a record's usage from the tracks of its present pods, and says whether it is still
 * worth keeping. scratch holds count + PL_LATEST entries.
 */
int32_t pl_summarize(const struct pl_pod_track *tracks, int32_t count, struct pl_period period,
                     int64_t *scratch, struct pl_like_record *record);

/* Adds what an earlier process stored. It counts from the next pl_summarize. */
int32_t pl_restore(const struct pl_stored_usage *stored, struct pl_like_record *record);

/* ---- Nodes ---- */

/* What all the nodes together tell. */
struct pl_cluster {
    uint32_t size;
    int32_t system_known;  /* system_memory comes from nodes whose pods hide nothing */
    int64_t system_memory; /* what a node uses outside its pods */
    int64_t sampled_ms;    /* the latest fresh figure of any node */
    int64_t now_ms;        /* in */
};

/* One node object's figures over time. */
struct pl_node_clock {
    uint32_t size;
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

/* The node table is a board with further columns, and serves wherever a board is asked for. */
enum { PL_TABLE_COLUMNS = PL_BOARD_COLUMNS + 12 };

/* The memory that a node used outside its pods, at its last figure whose pods were all listed. */
struct pl_baseline {
    int64_t memory;
    int64_t at_ms; /* 0 if there has been none */
};

struct pl_node_info {
    uint32_t size;
    int32_t emptied; /* by moves, or it is being: under Pack it comes last */
    struct pl_node node;
    int64_t huge_pages;          /* bytes */
    struct pl_baseline baseline; /* from the node's last pl_node_figures */
};

struct pl_node_figures {
    uint32_t size;
    int32_t fresh;        /* it has a fresh figure of its own */
    int32_t empty;        /* it has only DaemonSet and static pods, and is under a quarter full */
    int32_t hides_memory; /* its figures depend on the cluster's system_memory */
    struct pl_figures figures;
    int64_t peak; /* memory */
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
 * Updates the cluster's system_memory. Returns 1 if it changed: then project again the nodes that
 * hide memory. scratch holds an entry for each slot.
 */
int32_t pl_learn_system_memory(const int64_t *table, int32_t slots, int64_t *scratch,
                               struct pl_cluster *cluster);

/* A bound pod's part in its node's figures. */
struct pl_pod_figures {
    uint32_t size;
    int32_t measured;
    int32_t warm;
    int32_t peak_known; /* the peak rests on warm pods or on history */
    int64_t used[PL_MEASURED];
    int64_t count[PL_MEASURED]; /* in projected: what it uses, and until it is warm its estimate */
    int64_t estimate[PL_MEASURED];
    int64_t peak; /* memory */
};

int32_t pl_count_pod(const struct pl_settings *settings, const struct pl_cluster *cluster,
                     const struct pl_node_info *node, const struct pl_pod_info *pod,
                     const struct pl_pod_history *history, struct pl_pod_figures *figures);

#ifdef __cplusplus
}
#endif

#endif
