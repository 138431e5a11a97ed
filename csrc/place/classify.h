/* Turns a pod's rules into the criteria of its plan. */
#ifndef PLIMSOLL_CLASSIFY_H
#define PLIMSOLL_CLASSIFY_H

#include "parse/pools.h"
#include "pod_columns.h"

struct workload {
    const struct pl_rules *rules;
    const int32_t *replicas; /* their slots */
    int32_t replica_count;
    const uint8_t *bounds_preference; /* by term */
    int32_t set_size, ordinal;        /* as in struct pl_placement */
};

static inline bool valid_workload(const struct workload *workload)
{
    return valid_rules(workload->rules) && workload->replica_count >= 0 &&
           workload->set_size <= workload->replica_count &&
           (workload->replicas != NULL || workload->replica_count == 0);
}

/* Whether Plimsoll orders the pod's soft rules, and does not leave them to the stock scores. */
static inline bool is_strict(const struct pl_settings *settings, const struct pl_rules *rules)
{
    return rules->preferences == PL_PREFERENCES_UNSET ? !settings->weighted
                                                      : rules->preferences == PL_PREFERENCES_STRICT;
}

void pli_classify(const struct pl_settings *settings, const struct workload *workload,
                  struct pl_plan *plan, int32_t *columns, uint8_t *verdicts);

#endif
