/* The order of rules: the split, preferences, soft taints, spread. A later one only breaks ties. */
#include "classify.h"

#include <string.h>

#include "common/amount.h"
#include "parse/pools.h"
#include "terms.h"

static void apply_split(struct pl_plan *plan, int32_t *columns, uint8_t *verdicts)
{
    const int32_t slots = plan->slots;
    const int32_t *pools = pod_column(plan, columns, PL_COLUMN_POOL);
    int32_t *rank = pod_column(plan, columns, COLUMN_SPLIT);
    const bool waits = plan->wait_until_ms > 0 && plan->choice.first != PL_NO_POOL;
    uint8_t refusal[PL_POOL_ENTRIES];
    bool refuses = false;
    for (int32_t p = 0; p < PL_POOL_ENTRIES; p++) {
        refusal[p] = (uint8_t)((plan->choice.at_max[p] ? PL_AT_SPLIT_MAX : 0) |
                               (waits && p != plan->choice.first ? PL_NOT_FIRST_CHOICE : 0));
        refuses |= refusal[p] != 0;
    }
    UNROLLED
    for (int32_t i = 0; i < slots; i++)
        rank[i] = plan->choice.rank[pool_at(pools, i)];
    for (int32_t i = 0; refuses && i < slots; i++)
        verdicts[i] |= refusal[pool_at(pools, i)];
    add_criterion(plan, PL_RULE_SPLIT, 0, COLUMN_SPLIT);
}

/* Terms of equal weight are equally the first choice. */
static void await_heaviest_term(struct pl_plan *plan, int32_t *columns, uint8_t *verdicts)
{
    for (int32_t t = 0; t < plan->term_count; t++)
        if (plan->terms[t].kind == PL_NODE_AFFINITY && plan->terms[t].weight > plan->awaited_weight)
            plan->awaited_weight = plan->terms[t].weight;
    if (plan->awaited_weight == 0) {
        plan->wait_until_ms = 0;
        return;
    }
    const int32_t slots = plan->slots;
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        verdicts[i] |= PL_NOT_FIRST_CHOICE;
    for (int32_t t = 0; t < plan->term_count; t++) {
        if (plan->terms[t].kind != PL_NODE_AFFINITY ||
            plan->terms[t].weight != plan->awaited_weight)
            continue;
        const int32_t *matches = pod_column(plan, columns, term_column(t, PL_TERM_COUNT));
        for (int32_t i = 0; i < slots; i++) /* vectorised */
            verdicts[i] &= (uint8_t) ~(matches[i] > 0 ? PL_NOT_FIRST_CHOICE : 0);
    }
}

static void apply_preferences(struct pl_plan *plan, int32_t *columns)
{
    bool any = false;
    for (int32_t t = 0; t < plan->term_count; t++) {
        const int32_t kind = plan->terms[t].kind;
        if (kind != PL_NODE_AFFINITY && kind != PL_POD_AFFINITY && kind != PL_POD_ANTI_AFFINITY)
            continue;
        if (!any) {
            memset(pod_column(plan, columns, COLUMN_PREFERENCES), 0,
                   (size_t)plan->slots * sizeof *columns);
            add_criterion(plan, PL_RULE_PREFERENCES, 0, COLUMN_PREFERENCES);
        }
        any = true;
        pli_add_preference(plan, t, columns);
    }
}

/* A pod that tolerates every soft taint in the cluster is not touched by this rule. */
static void apply_taints(struct pl_plan *plan, int32_t *columns)
{
    for (int32_t t = 0; t < plan->term_count; t++) {
        if (plan->terms[t].kind != PL_SOFT_TAINTS)
            continue;
        const int32_t slots = plan->slots;
        const int32_t *taints = pod_column(plan, columns, term_column(t, PL_TERM_COUNT));
        int32_t any = 0;
        for (int32_t i = 0; i < slots; i++) /* vectorised */
            any |= taints[i];
        if (any)
            add_criterion(plan, PL_RULE_TAINTS, 0, term_column(t, PL_TERM_COUNT));
        return;
    }
}

static bool spreads(const struct pl_term *term, bool strict)
{
    return term->kind == PL_HARD_SPREAD || (term->kind == PL_SOFT_SPREAD && strict);
}

static int64_t wait_until(const struct pl_rules *rules, const struct pl_plan *plan)
{
    if (rules->wait_ms <= 0)
        return 0;
    const int64_t until_ms =
        rules->wait_ms == PL_FOREVER ? PL_FOREVER : plus(plan->created_ms, rules->wait_ms);
    return until_ms > amount(plan->demand.now_ms) ? until_ms : 0;
}

/* Applies the spread rules that bound a preference, or else the others. */
static void apply_spread(const struct workload *workload, bool bounding, bool strict,
                         struct pl_plan *plan, int32_t *columns)
{
    for (int32_t t = 0; t < plan->term_count; t++) {
        const bool bounds = strict && workload->bounds_preference[t];
        if (spreads(&plan->terms[t], strict) && bounds == bounding) {
            const struct ordinals set = {workload->replicas, workload->set_size, workload->ordinal};
            pli_spread_excess(plan, t, &set, columns);
            add_criterion(plan, PL_RULE_SPREAD, t, term_column(t, TERM_EXCESS));
        }
    }
}

void pli_classify(const struct pl_settings *settings, const struct workload *workload,
                  struct pl_plan *plan, int32_t *columns, uint8_t *verdicts)
{
    const bool split = workload->rules->pool_count > 0;
    const bool strict = is_strict(settings, workload->rules);
    plan->wait_until_ms = wait_until(workload->rules, plan);
    plan->awaited_weight = plan->criterion_count = 0;

    if (split)
        apply_split(plan, columns, verdicts);
    if (plan->wait_until_ms > 0 && (!split || plan->choice.first == PL_NO_POOL))
        await_heaviest_term(plan, columns, verdicts);
    /* Placed after the preference, a spread rule over the same label would have no ties to break.
     */
    apply_spread(workload, true, strict, plan, columns);
    if (strict) {
        apply_preferences(plan, columns);
        apply_taints(plan, columns);
    }
    apply_spread(workload, false, strict, plan, columns);
    for (int32_t t = 0; split && t < plan->term_count; t++) {
        if (spreads(&plan->terms[t], strict)) {
            pli_pool_replicas(plan, t, workload->replicas, workload->replica_count, columns);
            add_criterion(plan, PL_RULE_POOL_SPREAD, t, term_column(t, TERM_POOL_REPLICAS));
        }
    }
}
