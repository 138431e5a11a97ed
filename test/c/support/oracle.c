#include "oracle.h"

enum { MOST_PODS = 150000 };

bool oracle_credible(const struct pl_usage *usage, const int64_t capacity[PL_MEASURED])
{
    bool credible = usage->at_ms > 0;
    for (int32_t r = 0; r < PL_MEASURED; r++)
        credible &= usage->amount[r] >= 0 &&
                    (capacity[r] <= 0 || usage->amount[r] <= 4 * clamped(capacity[r]));
    return credible;
}

static bool is_fresh(const struct fleet *fleet, const struct pl_node *node)
{
    int64_t at_ms = fleet->settings.guard_new_nodes ? node->created_ms : 0;
    if (oracle_credible(&node->usage, node->capacity))
        at_ms = node->usage.at_ms;
    return at_ms > 0 &&
           llabs(clamped(fleet->plan.demand.now_ms) - clamped(at_ms)) <= fleet->settings.max_age_ms;
}

static bool refuses(const struct fleet *fleet, int32_t slot, int32_t r, int64_t lowest_line_bp)
{
    const struct pl_node *node = &fleet->nodes[slot];
    const struct pl_demand *demand = &fleet->plan.demand;
    const bool own = r == PL_MEMORY && node->memory_ceiling_bp != 0;
    const int32_t ceiling_bp = own ? node->memory_ceiling_bp : fleet->settings.ceiling_bp[r];
    const wide allocatable = clamped(node->allocatable[r]);
    const wide projected = fleet->figures[slot].projected[r] + demand->estimate[r];
    const wide requested = clamped(node->requested[r]) + demand->request[r];
    if (ceiling_bp <= 0 || allocatable == 0 || !is_fresh(fleet, node) || (demand->traits & 7))
        return false;
    bool over_line = projected * 10000 > allocatable * bounded(ceiling_bp, lowest_line_bp, 10000);
    /* The last line leaves room for a hard eviction threshold of up to a tenth of capacity. */
    if (r == PL_MEMORY && projected * 10000 > allocatable * bounded(ceiling_bp, 0, 10000)) {
        const int64_t reserved = clamped(clamped(node->capacity[r]) - allocatable);
        const bool sampled = oracle_credible(&node->usage, node->capacity);
        const wide by_node =
            (sampled ? clamped(node->usage.amount[r]) : 0) - reserved + demand->estimate[r];
        over_line |= by_node + bounded(clamped(node->capacity[r]) / 10, 0, reserved) > allocatable;
    }
    const bool over_requests = (projected - requested) * 100 > allocatable * 5;
    return (over_line && over_requests) || projected > allocatable;
}

int32_t oracle_pool(const struct fleet *fleet, int32_t slot)
{
    const int32_t pool = fleet_column(fleet, PL_COLUMN_POOL)[slot];
    return pool < 0 || pool > PL_NO_POOL ? PL_NO_POOL : pool;
}

static bool waits_for_another(const struct fleet *fleet, int32_t slot)
{
    const struct pl_plan *plan = &fleet->plan;
    const int64_t wait_ms = fleet->rules.wait_ms;
    const int64_t until_ms =
        wait_ms == PL_FOREVER ? PL_FOREVER : clamped(clamped(plan->created_ms) + (wide)wait_ms);
    if (wait_ms <= 0 || until_ms <= clamped(plan->demand.now_ms))
        return false;
    if (plan->choice.first != PL_NO_POOL)
        return oracle_pool(fleet, slot) != plan->choice.first;
    int32_t heaviest = 0;
    int32_t heaviest_met = 0;
    for (int32_t t = 0; t < plan->term_count; t++) {
        const int32_t weight = plan->terms[t].kind == PL_NODE_AFFINITY ? plan->terms[t].weight : 0;
        if (weight > heaviest)
            heaviest = weight;
        if (weight > heaviest_met && fleet_term_column(fleet, t, PL_TERM_COUNT)[slot] > 0)
            heaviest_met = weight;
    }
    return heaviest_met < heaviest;
}

int32_t oracle_verdict(const struct fleet *fleet, int32_t slot)
{
    const struct pl_node *node = &fleet->nodes[slot];
    const struct pl_demand *demand = &fleet->plan.demand;
    const int32_t pool = oracle_pool(fleet, slot);
    int32_t verdict = node->free_pods > 0 ? 0 : PL_FULL;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        if (demand->request[r] > 0 &&
            demand->request[r] + clamped(node->requested[r]) > clamped(node->allocatable[r]))
            verdict |= PL_FULL;
        if (refuses(fleet, slot, r, demand->overdue ? 9500 : 0))
            verdict |= r == PL_MEMORY ? PL_OVER_MEMORY : PL_OVER_CPU;
        if (demand->overdue && refuses(fleet, slot, r, 0))
            verdict |= PL_PAST_LINE;
    }
    if (pool < fleet->rules.pool_count &&
        fleet->plan.choice.placed[pool] >= fleet->rules.pools[pool].max)
        verdict |= PL_AT_SPLIT_MAX;
    return verdict | (waits_for_another(fleet, slot) ? PL_NOT_FIRST_CHOICE : 0);
}

static int64_t shape_at(const struct pl_settings *settings, int64_t percent)
{
    const struct pl_point *shape = settings->shape;
    int32_t to = 0;
    while (to < settings->point_count && shape[to].utilization < percent)
        to++;
    if (to == 0 || to == settings->point_count)
        return INT64_C(10) * shape[to == 0 ? 0 : to - 1].score;
    const int64_t from_score = INT64_C(10) * shape[to - 1].score;
    return from_score + (INT64_C(10) * shape[to].score - from_score) *
                            (percent - shape[to - 1].utilization) /
                            (shape[to].utilization - shape[to - 1].utilization);
}

int32_t oracle_score(const struct fleet *fleet, int32_t slot)
{
    const struct pl_settings *settings = &fleet->settings;
    const struct pl_node *node = &fleet->nodes[slot];
    const bool by_usage = !settings->by_requests && fleet->figures[slot].fresh_until_ms > 0;
    int64_t sum = 0;
    int64_t weights = 0;
    for (int32_t i = 0; i < settings->scored_count; i++) {
        const int32_t r = settings->scored[i].resource;
        const int64_t size = bounded(node->scored_allocatable[i], 0, INT64_C(1) << 49);
        const int64_t request = clamped(fleet->plan.demand.scored_request[i]);
        if (size == 0 || (r == PL_EXTENDED && request == 0))
            continue;
        const int64_t load = by_usage && r < PL_MEASURED
                                 ? bounded(node->scored_requested[i],
                                           fleet->figures[slot].projected[r], PL_MAX_AMOUNT) +
                                       fleet->placement.sizes[r].scored
                                 : clamped(node->scored_requested[i]) + request;
        const int64_t score = shape_at(settings, bounded((wide)load * 100 / size, 0, 100));
        if (score > 0 || !settings->by_requests) {
            sum += score * settings->scored[i].weight;
            weights += settings->scored[i].weight;
        }
    }
    return weights == 0 ? 0 : (int32_t)(sum / weights + (2 * (sum % weights) >= weights));
}

int64_t oracle_heat(const struct fleet *fleet, int32_t slot)
{
    int64_t heat = 0;
    for (int32_t r = 0; r < (fleet->settings.ceiling_bp[PL_CPU] > 0 ? PL_MEASURED : 1); r++) {
        const wide projected =
            clamped(fleet->figures[slot].projected[r] + fleet->plan.demand.estimate[r]);
        const int64_t size = bounded(fleet->nodes[slot].allocatable[r], 1, PL_MAX_AMOUNT);
        heat = bounded(projected * 10000 / size, heat, 1000000);
    }
    return heat;
}

static int32_t domain_of(const struct fleet *fleet, int32_t t, int32_t slot)
{
    const int32_t domain = fleet_term_column(fleet, t, PL_TERM_DOMAIN)[slot];
    return domain > 0 && domain < fleet->plan.terms[t].domains && domain < 2 * fleet->slots ? domain
                                                                                            : 0;
}

static bool counts(const struct fleet *fleet, int32_t t, int32_t slot)
{
    return fleet->plan.terms[t].kind < PL_SOFT_SPREAD ||
           fleet_term_column(fleet, t, PL_TERM_ELIGIBLE)[slot] != 0;
}

/* Returns -1 for a domain that has no node which counts. */
static int64_t pods_in(const struct fleet *fleet, int32_t t, int32_t domain)
{
    int64_t pods = 0;
    bool exists = false;
    for (int32_t i = 0; domain != 0 && i < fleet->slots; i++) {
        if (domain_of(fleet, t, i) == domain && counts(fleet, t, i)) {
            exists = true;
            pods += clamped(fleet_term_column(fleet, t, PL_TERM_COUNT)[i]);
        }
    }
    return exists ? bounded(pods, 0, MOST_PODS) : -1;
}

static int64_t preference(const struct fleet *fleet, int32_t t, int32_t slot)
{
    const int64_t weight = bounded(fleet->plan.terms[t].weight, 0, 100);
    const int64_t pods = clamped(pods_in(fleet, t, domain_of(fleet, t, slot)));
    switch (fleet->plan.terms[t].kind) {
    case PL_NODE_AFFINITY:
        return fleet_term_column(fleet, t, PL_TERM_COUNT)[slot] > 0 ? weight : 0;
    case PL_POD_AFFINITY:
        return pods > 0 ? weight : 0;
    case PL_POD_ANTI_AFFINITY:
        return -weight * pods;
    default:
        return 0;
    }
}

static int64_t excess(const struct fleet *fleet, int32_t t, int32_t slot)
{
    const struct pl_term *term = &fleet->plan.terms[t];
    if (domain_of(fleet, t, slot) == 0)
        return INT64_MAX;
    int64_t fewest = INT64_MAX;
    int32_t domains = 0;
    for (int32_t d = 1; d < 2 * fleet->slots; d++) {
        const int64_t pods = pods_in(fleet, t, d);
        domains += pods >= 0;
        fewest = pods >= 0 && pods < fewest ? pods : fewest;
    }
    if (domains == 0 || domains < term->min_domains)
        fewest = 0;
    const int64_t skew =
        clamped(pods_in(fleet, t, domain_of(fleet, t, slot))) + (term->matches_self != 0) - fewest;
    return clamped(skew - bounded(term->max_skew, 1, MOST_PODS));
}

static int64_t replicas_beside(const struct fleet *fleet, int32_t t, int32_t slot)
{
    int64_t beside = 0;
    for (int32_t r = 0; domain_of(fleet, t, slot) != 0 && r < fleet->replica_count; r++)
        beside += domain_of(fleet, t, fleet->replicas[r]) == domain_of(fleet, t, slot) &&
                  oracle_pool(fleet, fleet->replicas[r]) == oracle_pool(fleet, slot);
    return beside;
}

struct standing oracle_standing(const struct fleet *fleet, int32_t slot)
{
    const struct pl_plan *plan = &fleet->plan;
    const bool split = fleet->rules.pool_count > 0;
    const bool strict =
        fleet->rules.preferences == PL_PREFERENCES_STRICT ||
        (fleet->rules.preferences == PL_PREFERENCES_UNSET && !fleet->settings.weighted);
    struct standing standing = {.split = split ? plan->choice.rank[oracle_pool(fleet, slot)] : 0};
    for (int32_t t = plan->term_count - 1; t >= 0; t--) {
        const int32_t kind = plan->terms[t].kind;
        if (strict)
            standing.preferences -= preference(fleet, t, slot);
        if (strict && kind == PL_SOFT_TAINTS)
            standing.later[0] = fleet_term_column(fleet, t, PL_TERM_COUNT)[slot];
        if (kind == PL_HARD_SPREAD || (strict && kind == PL_SOFT_SPREAD)) {
            standing.later[1 + t] = excess(fleet, t, slot);
            standing.later[1 + plan->term_count + t] = split ? replicas_beside(fleet, t, slot) : 0;
        }
    }
    return standing;
}

int32_t compare_standings(const struct standing *a, const struct standing *b)
{
    if (a->split != b->split)
        return a->split < b->split ? -1 : 1;
    if (a->preferences != b->preferences)
        return a->preferences < b->preferences ? -1 : 1;
    for (int32_t i = 0; i < MAX_STANDING; i++)
        if (a->later[i] != b->later[i])
            return a->later[i] < b->later[i] ? -1 : 1;
    return 0;
}
