/* What one affinity term or spread rule says about each node. Lower is better. */
#ifndef PLIMSOLL_TERMS_H
#define PLIMSOLL_TERMS_H

#include "pod_columns.h"

/* Adds a node, pod or anti-affinity term to COLUMN_PREFERENCES. */
void pli_add_preference(const struct pl_plan *plan, int32_t term, int32_t *columns);

/* The pods of a StatefulSet. For any other workload the count is 0. */
struct ordinals {
    const int32_t *slots; /* by ordinal; negative for a pod that has no node yet */
    int32_t count;
    int32_t own;
};

/* Writes a spread rule's TERM_EXCESS: by how much the pod would take each domain past maxSkew. */
void pli_spread_excess(const struct pl_plan *plan, int32_t term, const struct ordinals *set,
                       int32_t *columns);

/* Writes a spread rule's TERM_POOL_REPLICAS: those that share each node's domain and pool. */
void pli_pool_replicas(const struct pl_plan *plan, int32_t term, const int32_t *replicas,
                       int32_t replica_count, int32_t *columns);

#endif
