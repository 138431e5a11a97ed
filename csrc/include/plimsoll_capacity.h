/*
 * The rules of the capacity report: which nodes are at risk, and how to pack pods
 * onto fewer nodes. The caller asks Kubernetes' filters whether a pod may go where these calls say
 * that it has room.
 */
#ifndef PLIMSOLL_CAPACITY_H
#define PLIMSOLL_CAPACITY_H

#include "plimsoll.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Loads ---- */

struct pl_pod_load {
    int32_t pods; /* 1, or 0 for what a node uses by itself */
    int64_t request[PL_MEASURED], peak[PL_MEASURED];
};

enum pl_node_fate { PL_FATE_UNTRIED, PL_FATE_KEPT, PL_FATE_GIVEN_UP };

struct pl_node_load {
    int32_t fate;   /* in: enum pl_node_fate */
    int32_t closed; /* in: it takes no pod */
    int32_t free_pods;
    int32_t ceiling_bp[PL_MEASURED]; /* in: 0 puts the line at allocatable */
    int64_t allocatable[PL_MEASURED];
    int64_t requested[PL_MEASURED], peak[PL_MEASURED];
    /* Kept by pl_add_load and pl_remove_load, one of which must run before any other call. */
    int64_t line[PL_MEASURED];
    int64_t fullness_bp; /* the largest share of a resource that is requested, or used at peak */
};

int32_t pl_add_load(struct pl_node_load *node, const struct pl_pod_load *pod);
int32_t pl_remove_load(struct pl_node_load *node, const struct pl_pod_load *pod);

/* Returns the largest share of a node, in hundredths of a percent, that a pod takes. */
int32_t pl_pod_share(const struct pl_node_load *node, const struct pl_pod_load *pod);

/*
 * Returns the bytes to add to the peak of each pod that leaves a node. unlisted is the part of the
 * node's peak that no pod's figure shows. Up to 5% of allocatable is taken to be the system's, and
 * the rest may be the pods', as with a memory emptyDir. With no pods or no node the answer is 0.
 */
int64_t pl_unlisted_share(const struct pl_node_load *node, int64_t unlisted, int32_t pods);

enum pl_risk {
    PL_NO_RISK,
    PL_REQUESTS_DO_NOT_FIT,
    PL_PEAK_OVER_LINE, /* and well over the node's requests, as the line reckons that */
    PL_PEAK_OVER_ALLOCATABLE
};

/* Returns the gravest enum pl_risk to a node's memory. */
int32_t pl_node_risk(const struct pl_node_load *node);

/* ---- Packing ---- */

/*
 * Returns the index of the node to try to give up next, or count if there is none: of the untried
 * nodes, a closed one, else the emptiest. The last node that takes pods is never given up.
 */
int32_t pl_next_to_give_up(const struct pl_node_load *nodes, int32_t count);

/*
 * Returns the index of the node to try a pod on next, or count if there is none. barred has a byte
 * for each node, and any but 0 rules it out. A node has room if, with the pod, its requests fit and
 * its peak keeps to the line, in memory and in CPU. Nodes that are kept come first, and then the
 * fullest, so that few pods have to move twice.
 */
int32_t pl_next_target(const struct pl_node_load *nodes, int32_t count,
                       const struct pl_pod_load *pod, const uint8_t *barred);

#ifdef __cplusplus
}
#endif

#endif
