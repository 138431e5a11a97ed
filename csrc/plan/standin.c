/* Stand-ins: what to ask an autoscaler for, and when to stop asking. */
#include "common/line.h"
#include "parse/pools.h"

enum {
    FIRST_CHOICE_MS = 2 * 60 * 1000, /* after which a pod that does not wait takes any new node */
    SETTLE_MS = 15 * 1000,           /* longer than the scheduling queue's longest backoff */
    SCALE_UP_MS = 2 * 60 * 1000,     /* nodes created this close together are one scale-up */
    START_UP_MS = 15 * 60 * 1000,    /* both autoscalers give a node this long to be ready */
    ATTEMPTS_BEFORE_BACKOFF = 3,
    BACKOFF_MS = 10 * 60 * 1000,
    MOST_DOUBLINGS = 3,
    DRIFT_BP = 1000 /* a stand-in cannot be resized, so it outlasts a small change of estimate */
};

/*
 * An autoscaler fills a node to the brim, so ask for the smallest empty node that the line lets
 * the pod onto: one where it stays under the line, or within the tolerance of its request.
 */
static int64_t room_for(const struct pl_settings *settings, const struct pl_demand *demand,
                        int32_t r)
{
    const int64_t request = amount(demand->request[r]);
    const int64_t estimate = most(amount(demand->estimate[r]), request);
    const int32_t ceiling = clamp32(settings->ceiling_bp[r], 0, WHOLE_BP);
    if (ceiling == 0)
        return r == PL_MEMORY ? estimate : request;
    return smallest_node_for(estimate, request, ceiling);
}

static int64_t keep_if_close(int64_t present, int64_t wanted)
{
    const int64_t drift = share_of(wanted, DRIFT_BP);
    return present >= wanted - drift && present <= wanted + drift ? present : wanted;
}

static bool is_pool(const struct pl_rules *rules, int32_t pool)
{
    return pool >= 0 && pool < rules->pool_count;
}

/* Returns whether split-max closes some pool. */
static bool open_pools(const struct pl_rules *rules, const struct pl_choice *choice,
                       bool first_only, int32_t pools[PL_POOL_ENTRIES])
{
    bool capped = false;
    for (int32_t p = 0; p < PL_POOL_ENTRIES; p++) {
        const bool exists = is_pool(rules, p) || p == PL_NO_POOL;
        const bool full = is_pool(rules, p) && choice->at_max[p];
        pools[p] = exists && !full && (!first_only || p == choice->first);
        capped |= full;
    }
    return capped;
}

int32_t pl_shape_stand_in(const struct pl_settings *settings, const struct pl_rules *rules,
                          const struct pl_choice *choice, const struct pl_demand *demand,
                          struct pl_stand_in *stand_in)
{
    if (settings == NULL || !valid_rules(rules) || choice == NULL || demand == NULL ||
        stand_in == NULL)
        return PL_BAD_CALL;
    for (int32_t r = 0; r < PL_MEASURED; r++)
        stand_in->size[r] = keep_if_close(stand_in->size[r], room_for(settings, demand, r));

    /* The first choice may be a pool that cannot grow, as in a spot outage. */
    const bool early = amount(demand->now_ms) < plus(stand_in->since_ms, FIRST_CHOICE_MS);
    const bool seated = is_pool(rules, choice->first);
    const bool capped =
        open_pools(rules, choice, seated && (early || stand_in->waits), stand_in->pools);
    /* A preference may be for the very pool that is at its maximum. */
    stand_in->preferred_only =
        stand_in->prefers && !seated && (stand_in->waits || (early && !capped));

    const bool on_its_way = early && stand_in->preferred_only && stand_in->preference_heeded &&
                            !stand_in->preference_fits;
    return !stand_in->pinned && !on_its_way;
}

/* Says whether the held pods have had their chance on a node, which did not take them. */
static bool was_no_use(const struct pl_candidate_node *node, int64_t now_ms)
{
    /* If a new node that is still empty does not take the pods, nor will the next. */
    if (!node->occupied && node->created_ms > node->since_ms)
        return false;
    return node->tried_ms > node->opened_ms || now_ms >= plus(node->opened_ms, SETTLE_MS);
}

int32_t pl_shut_out(struct pl_candidate_node *nodes, int32_t count, int64_t now_ms)
{
    if (count < 0 || (nodes == NULL && count > 0))
        return PL_BAD_CALL;
    for (int32_t i = 0; i < count; i++)
        nodes[i].shut = nodes[i].shut || was_no_use(&nodes[i], now_ms);
    return PL_OK;
}

/* A pod that new nodes keep refusing must not grow the cluster without end. */
int32_t pl_rests(struct pl_rounds *rounds, int64_t newest_ms, int64_t now_ms)
{
    if (rounds == NULL)
        return PL_BAD_CALL;
    if (amount(newest_ms) > amount(rounds->counted_ms)) {
        rounds->count = clamp32(rounds->count, 0, ATTEMPTS_BEFORE_BACKOFF + MOST_DOUBLINGS - 1) + 1;
        if (rounds->count >= ATTEMPTS_BEFORE_BACKOFF)
            rounds->rest_until_ms =
                plus(now_ms, (int64_t)BACKOFF_MS << (rounds->count - ATTEMPTS_BEFORE_BACKOFF));
        rounds->counted_ms = most(plus(newest_ms, SCALE_UP_MS), rounds->rest_until_ms);
    }
    return now_ms < rounds->rest_until_ms;
}

int32_t pl_still_starting(int64_t since_ms, int64_t now_ms)
{
    return amount(now_ms) < plus(since_ms, START_UP_MS);
}
