/* The trial of a move. plimsoll_schedule.h says which nodes it may use. */
#ifndef PLIMSOLL_TRIAL_H
#define PLIMSOLL_TRIAL_H

#include "search.h"

/* The criteria that a pod's author asked for. The others only steer between equal nodes. */
static inline bool is_promised(int32_t rule)
{
    return rule == PL_RULE_SPLIT || rule == PL_RULE_PREFERENCES || rule == PL_RULE_TAINTS ||
           rule == PL_RULE_SPREAD;
}

/* Negative if slot a is better under one criterion, and positive if it is worse. */
static inline int32_t compare_in(const struct pl_plan *plan, const int32_t *columns, int32_t c,
                                 int32_t a, int32_t b)
{
    const int32_t *column = criterion(plan, columns, c);
    return (column[a] > column[b]) - (column[a] < column[b]);
}

/* Rules out the nodes that the move may not use, once every node has its verdict and its class. */
void pli_narrow_trial(const struct attempt *attempt);

/* Returns the cause that a move to a slot would serve, or PL_CAUSE_UNKNOWN if it serves none. */
enum pl_cause pli_cause_served(const struct attempt *attempt, int32_t target);

#endif
