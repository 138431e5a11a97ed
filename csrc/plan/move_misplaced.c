/* Which replicas are worth a trial, to restore a rule of their workload. */
#include "common/apart.h"
#include "move.h"
#include "place/trial.h"

struct replicas {
    const struct pl_plan *plan;
    const int32_t *columns;
    const int32_t *slots;
    const int32_t *kinds;
};

/* The split is left out, since it ranks the pools for one more replica, and not for these. */
static int32_t compare_below_split(const struct replicas *replicas, int32_t a, int32_t b)
{
    const struct pl_plan *plan = replicas->plan;
    for (int32_t c = 0; c < plan->criterion_count; c++) {
        const int32_t rule = plan->criteria[c].rule;
        const int32_t sign = compare_in(plan, replicas->columns, c, a, b);
        if (is_promised(rule) && rule != PL_RULE_SPLIT && sign != 0)
            return sign;
    }
    return 0;
}

static bool worse_placed(const void *context, int32_t a, int32_t b)
{
    const struct replicas *replicas = context;
    const int32_t by_rules = compare_below_split(replicas, replicas->slots[a], replicas->slots[b]);
    if (by_rules != 0)
        return by_rules > 0;
    return replicas->kinds[a] != replicas->kinds[b] ? replicas->kinds[a] < replicas->kinds[b]
                                                    : a < b;
}

static bool valid_replicas(const struct replicas *replicas, int32_t count)
{
    if (!valid_plan(replicas->plan) || replicas->columns == NULL ||
        !valid_index(count, 1 << INDEX_BITS) ||
        (count > 0 && (replicas->slots == NULL || replicas->kinds == NULL)))
        return false;
    for (int32_t i = 0; i < count; i++)
        if (!valid_index(replicas->slots[i], replicas->plan->slots))
            return false;
    return true;
}

int32_t pl_misplaced(const struct pl_plan *plan, const int32_t *columns, const uint8_t *verdicts,
                     const int32_t *slots, const int32_t *kinds, int32_t count, int64_t *order)
{
    const struct replicas replicas = {plan, columns, slots, kinds};
    if (!valid_replicas(&replicas, count) || verdicts == NULL || (order == NULL && count > 0))
        return PL_BAD_CALL;
    int32_t best = PL_NONE;
    for (int32_t slot = 0; slot < plan->slots; slot++)
        if (!(verdicts[slot] & (PL_EMPTY | PL_RULED_OUT)) &&
            (best == PL_NONE || compare_below_split(&replicas, slot, best) < 0))
            best = slot;
    int32_t outranked = 0;
    for (int32_t i = 0; i < count && best != PL_NONE; i++)
        if (compare_below_split(&replicas, slots[i], best) > 0)
            order[outranked++] = i;
    pli_sort_indexes(order, outranked, worse_placed, &replicas);

    int32_t kept = 0;
    for (int32_t i = 0; i < outranked && kept < PL_MAX_MOVERS; i++)
        if (kept == 0 || kinds[order[i]] != kinds[order[kept - 1]] ||
            compare_below_split(&replicas, slots[order[i]], slots[order[kept - 1]]) != 0)
            order[kept++] = order[i];
    return kept;
}

int32_t pl_gathered_replica(const struct pl_move_pass *pass, const struct pl_move_node *nodes,
                            const struct pl_move_pod *pods,
                            const struct pl_move_workload *workloads, int32_t workload)
{
    if (!valid_pass(pass) || nodes == NULL || pods == NULL || workloads == NULL ||
        !valid_index(workload, pass->workload_count))
        return PL_NONE;
    struct pl_gathering replicas = {0};
    int32_t chosen = PL_NONE;
    int32_t count = 0;
    for (int32_t i = workloads[workload].first_replica; i != PL_NONE; i = pods[i].next_replica) {
        const int32_t node = pods[i].target != PL_NONE ? pods[i].target : pods[i].node;
        gather(&replicas, node, nodes[node].zone);
        count++;
        if (pods[i].target == PL_NONE &&
            (chosen == PL_NONE || pods[i].blocker < pods[chosen].blocker))
            chosen = i;
    }
    const bool gathered = replicas.node != PL_SEVERAL || (replicas.zone > 0 && pass->zones > 1);
    return count > 1 && gathered ? chosen : PL_NONE;
}
