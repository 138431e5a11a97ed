#include "random.h"

static int64_t some(struct dice *dice, int32_t resource, int64_t percent)
{
    const int64_t unit = resource == PL_MEMORY ? GI : 1000;
    /* Round figures land exactly on lines and percents, where mistakes of rounding show. */
    if (one_in(dice, 2))
        return roll64(dice, 0, percent) * unit;
    return figure64(dice, 0, percent * unit);
}

static int64_t lately(struct dice *dice)
{
    return one_in(dice, 8) ? 0 : figure64(dice, NOW - 4 * MINUTE, NOW);
}

static void random_shape(struct dice *dice, struct pl_settings *settings)
{
    const int32_t longest_step = roll(dice, 1, 60);
    for (int32_t at = roll(dice, 0, 50); at <= 100; at += roll(dice, 1, longest_step))
        settings->shape[settings->point_count++] = (struct pl_point){at, roll(dice, 0, 10)};
}

struct pl_settings random_settings(struct dice *dice)
{
    struct pl_settings settings = default_settings();
    if (one_in(dice, 3))
        settings.ceiling_bp[PL_MEMORY] = one_in(dice, 4) ? 0 : roll(dice, 1, 10000);
    settings.ceiling_bp[PL_CPU] = one_in(dice, 3) ? roll(dice, 1, 10000) : 0;
    settings.max_hold_ms = one_in(dice, 4) ? PL_FOREVER : roll(dice, 0, 3) * MINUTE;
    settings.guard_new_nodes = one_in(dice, 2);
    settings.by_requests = one_in(dice, 3);
    settings.weighted = one_in(dice, 6);
    settings.shortlist = roll(dice, 1, one_in(dice, 4) ? PL_MAX_SHORTLIST : 4);
    settings.strategy = roll(dice, PL_SPREAD, PL_SHAPE);
    settings.point_count = 0;
    if (settings.strategy == PL_SHAPE)
        random_shape(dice, &settings);
    if (one_in(dice, 2)) {
        settings.scored_count = roll(dice, 1, PL_MAX_SCORED);
        for (int32_t i = 0; i < settings.scored_count; i++) {
            settings.scored[i].resource = roll(dice, PL_MEMORY, PL_EXTENDED);
            settings.scored[i].weight = one_in(dice, 4) ? 100 : roll(dice, 1, 100);
        }
    }
    prepare(&settings);
    return settings;
}

struct pl_node random_node(struct dice *dice)
{
    struct pl_node node = node_using(0, 0);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        if (one_in(dice, 4))
            node.allocatable[r] = some(dice, r, 100);
        if (one_in(dice, 4))
            node.capacity[r] = some(dice, r, 120);
        node.requested[r] = some(dice, r, 100);
        node.usage.amount[r] = some(dice, r, 105);
    }
    for (int32_t i = 0; i < PL_MAX_SCORED; i++) {
        if (i >= PL_MEASURED || one_in(dice, 4))
            node.scored_allocatable[i] = some(dice, i, 100);
        node.scored_requested[i] = some(dice, i, 60);
    }
    node.usage.at_ms = lately(dice);
    node.created_ms = lately(dice);
    node.free_pods = figure(dice, 0, 30);
    node.memory_ceiling_bp = one_in(dice, 6) ? figure(dice, PL_LINE_OFF, 10000) : 0;
    return node;
}

static int64_t maybe(struct dice *dice, int32_t resource)
{
    return one_in(dice, 2) ? some(dice, resource, 20) : 0;
}

struct pl_pending_pod random_pod(struct dice *dice)
{
    struct pl_pod_info pod = {0};
    struct pl_pod_history history = {0};
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        pod.request[r] = maybe(dice, r);
        pod.limit[r] = maybe(dice, r);
        history.like.warm[r] = maybe(dice, r);
        history.like.young[r] = maybe(dice, r);
        history.fallback.warm[r] = maybe(dice, r);
        history.fallback.young[r] = maybe(dice, r);
        pod.usage.amount[r] = some(dice, r, 20);
    }
    pod.expected_memory = one_in(dice, 4) ? maybe(dice, PL_MEMORY) : 0;
    pod.usage.at_ms = one_in(dice, 2) ? NOW : lately(dice);
    pod.admitted_ms = lately(dice);
    pod.first_start_ms = lately(dice);
    pod.last_start_ms = lately(dice);
    if (one_in(dice, 4)) {
        pod.left_ms = lately(dice);
        pod.node_seen_ms = lately(dice);
    }
    return (struct pl_pending_pod){.info = pod, .history = history};
}

static void random_demand(struct dice *dice, struct fleet *fleet)
{
    struct pl_demand *demand = &fleet->plan.demand;
    struct pl_pending_pod *pod = &fleet->placement.pod;
    *pod = random_pod(dice);
    for (int32_t i = 0; i < PL_MAX_SCORED; i++)
        demand->scored_request[i] = maybe(dice, i);
    demand->now_ms = figure64(dice, NOW, NOW);
    pod->held_since_ms = one_in(dice, 4) ? lately(dice) : 0;
    pod->traits = one_in(dice, 10) ? figure(dice, 0, 7) : 0;
    fleet->overdue = pod->held_since_ms != 0;
}

static void random_rules(struct dice *dice, struct pl_rules *rules)
{
    rules->wait_ms = one_in(dice, 4) ? figure64(dice, 0, 5 * MINUTE) : 0;
    rules->preferences = one_in(dice, 4) ? roll(dice, 0, PL_PREFERENCES_WEIGHTED) : 0;
    rules->pool_count = one_in(dice, 2) ? roll(dice, 1, 4) : 0;
    for (int32_t p = 0; p < rules->pool_count; p++) {
        struct pl_pool *pool = &rules->pools[p];
        pool->weight = one_in(dice, 4) ? 0 : figure64(dice, 1, 100);
        pool->min = one_in(dice, 4) ? roll(dice, 0, 3) : 0;
        pool->max = one_in(dice, 4) ? pool->min + roll(dice, 0, 5) : PL_UNLIMITED;
        rules->has_seats |= pool->weight > 0 || pool->min > 0;
    }
}

static void random_term(struct dice *dice, struct fleet *fleet, int32_t t)
{
    struct pl_term *term = &fleet->plan.terms[t];
    const int32_t domains = roll(dice, 2, one_in(dice, 2) ? 2 * fleet->slots : 4);
    const int32_t rarity = roll(dice, 1, 20);
    term->kind = roll(dice, PL_NODE_AFFINITY, PL_HARD_SPREAD);
    term->weight = one_in(dice, 2) ? 50 : figure(dice, 1, 100);
    term->domains = figure(dice, domains, domains);
    term->max_skew = figure(dice, 1, 3);
    term->min_domains = one_in(dice, 4) ? figure(dice, 0, 5) : 0;
    term->matches_self = figure(dice, 0, 1);
    for (int32_t i = 0; i < fleet->slots; i++) {
        fleet_term_column(fleet, t, PL_TERM_COUNT)[i] =
            one_in(dice, rarity) ? figure(dice, 1, 3) : 0;
        fleet_term_column(fleet, t, PL_TERM_DOMAIN)[i] =
            one_in(dice, 10) ? 0 : figure(dice, 1, domains - 1);
        fleet_term_column(fleet, t, PL_TERM_ELIGIBLE)[i] = one_in(dice, 6) ? figure(dice, 0, 0) : 1;
    }
}

/* Quick for the oracles, and often met by nodes of one block only. */
static void rare_term(struct dice *dice, struct fleet *fleet, int32_t t)
{
    const int32_t from = roll(dice, 0, fleet->slots);
    const int32_t to = roll(dice, from, fleet->slots);
    const int32_t rarity = roll(dice, 1, 4);
    fleet->plan.terms[t] =
        (struct pl_term){.kind = t == 0 ? PL_NODE_AFFINITY : PL_SOFT_TAINTS, .weight = 50};
    for (int32_t i = 0; i < fleet->slots; i++)
        fleet_term_column(fleet, t, PL_TERM_COUNT)[i] =
            (i >= from && i < to && one_in(dice, rarity)) == (t == 0);
}

struct fleet *random_fleet(struct dice *dice)
{
    /*
     * A large fleet passes the ends of the blocks that the library works in. A fuzzer would spend
     * all its time in the oracles of the largest.
     */
    const int32_t largest = dice->bytes == NULL ? 1200 : 80;
    const bool large = one_in(dice, 32);
    const int32_t slots = roll(dice, 1, large ? largest : 24);
    struct fleet *fleet = fleet_new(slots, roll(dice, 0, large ? 2 : 5));
    /* The columns arrive as the last pod left them. */
    memset(fleet->columns, roll(dice, 0, 255),
           (size_t)(PL_POD_COLUMNS + fleet->plan.term_count * PL_TERM_COLUMNS) * (size_t)slots *
               sizeof *fleet->columns);
    fleet->settings = random_settings(dice);
    fleet_ignore_warmth(fleet);
    random_demand(dice, fleet);
    random_rules(dice, &fleet->rules);
    fleet->plan.created_ms = lately(dice);
    fleet->plan.choice.own_seat = one_in(dice, 6) ? figure(dice, 1, 20) : 0;
    for (int32_t p = 0; p < fleet->rules.pool_count; p++)
        fleet->plan.choice.waiting[p] = one_in(dice, 6) ? figure(dice, 0, 3) : 0;

    const int32_t zones = roll(dice, 1, one_in(dice, 4) ? 20 : 3);
    for (int32_t i = 0; i < slots; i++) {
        const int32_t pool = figure(dice, 0, fleet->rules.pool_count);
        fleet_column(fleet, PL_COLUMN_ZONE)[i] = figure(dice, 1, zones);
        fleet_column(fleet, PL_COLUMN_POOL)[i] =
            pool == fleet->rules.pool_count ? PL_NO_POOL : pool;
        if (!one_in(dice, 10))
            fleet_put(fleet, i, random_node(dice));
    }
    for (int32_t t = 0; t < fleet->plan.term_count; t++)
        (large ? rare_term : random_term)(dice, fleet, t);
    for (int32_t left = roll(dice, 0, slots); left > 0; left--)
        fleet_add_replica(fleet, roll(dice, 0, slots - 1));
    return fleet;
}
