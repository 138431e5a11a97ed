#include "terms.h"

#include <string.h>

#include "common/amount.h"

enum { MAX_TERM_WEIGHT = 100, MAX_PODS_COUNTED = 150000, UNSEEN = MAX_PODS_COUNTED + 1 };

_Static_assert((int64_t)PL_MAX_TERMS *MAX_TERM_WEIGHT *MAX_PODS_COUNTED <= INT32_MAX,
               "the sum of the preferences must fit in 32 bits");

/* A figure for each domain of a term, kept in the scratch columns. Domain 0 is "no label". */
struct domains {
    const int32_t *of_slot;
    int32_t *figure;
    int32_t count;
};

static struct domains domains_of(const struct pl_plan *plan, int32_t term, int32_t *columns)
{
    return (struct domains){
        .of_slot = pod_column(plan, columns, term_column(term, PL_TERM_DOMAIN)),
        .figure = pod_column(plan, columns, COLUMN_SCRATCH),
        .count = clamp32(plan->terms[term].domains, 1, 2 * plan->slots),
    };
}

static int32_t domain_at(const struct domains *domains, int32_t slot)
{
    const int32_t domain = domains->of_slot[slot];
    return (uint32_t)domain < (uint32_t)domains->count ? domain : 0;
}

static void fill(const struct domains *domains, int32_t value)
{
    for (int32_t d = 0; d < domains->count; d++)
        domains->figure[d] = value;
}

static void add_pods(int32_t *total, int32_t pods)
{
    *total = (int32_t)least((int64_t)*total + pods, MAX_PODS_COUNTED);
}

void pli_add_preference(const struct pl_plan *plan, int32_t term, int32_t *columns)
{
    const int32_t slots = plan->slots;
    const int32_t kind = plan->terms[term].kind;
    const int32_t weight = clamp32(plan->terms[term].weight, 0, MAX_TERM_WEIGHT);
    const int32_t *count = pod_column(plan, columns, term_column(term, PL_TERM_COUNT));
    int32_t *penalty = pod_column(plan, columns, COLUMN_PREFERENCES);
    if (kind == PL_NODE_AFFINITY) {
        for (int32_t i = 0; i < slots; i++) /* vectorised */
            penalty[i] -= count[i] > 0 ? weight : 0;
        return;
    }
    const struct domains domains = domains_of(plan, term, columns);
    fill(&domains, 0);
    UNROLLED
    for (int32_t i = 0; i < slots; i++)
        if (RARELY(count[i] > 0))
            add_pods(&domains.figure[domain_at(&domains, i)], count[i]);
    domains.figure[0] = 0;
    /* An affinity is met or not. Each pod that is to be avoided costs again. */
    for (int32_t d = 0; d < domains.count; d++) { /* vectorised */
        const int32_t pods = domains.figure[d];
        domains.figure[d] = kind == PL_POD_AFFINITY ? (pods > 0 ? -weight : 0) : weight * pods;
    }
    UNROLLED
    for (int32_t i = 0; i < slots; i++)
        penalty[i] += domains.figure[domain_at(&domains, i)];
}

static int32_t count_seen(const struct domains *domains)
{
    int32_t seen = 0;
    for (int32_t d = 1; d < domains->count; d++) /* vectorised */
        seen += domains->figure[d] != UNSEEN;
    return seen;
}

/* With too few domains the missing ones count as empty, as upstream has it. */
static int32_t fewest_pods(const struct domains *domains, int32_t min_domains)
{
    int32_t fewest = MAX_PODS_COUNTED;
    for (int32_t d = 1; d < domains->count; d++) /* vectorised */
        fewest = domains->figure[d] < fewest ? domains->figure[d] : fewest;
    return count_seen(domains) < most(min_domains, 1) ? 0 : fewest;
}

/* The most pods that a domain may have before it takes this one. */
static int32_t allowed_by(const struct pl_term *rule, int32_t fewest)
{
    return fewest + clamp32(rule->max_skew, 1, MAX_PODS_COUNTED) - (rule->matches_self != 0);
}

static int32_t excess_of(int32_t pods, int32_t allowed)
{
    return pods > allowed && pods != UNSEEN ? pods - allowed : 0;
}

/* The fewest pods in any domain, once so many more have gone to the emptiest ones. */
static int32_t fewest_after(const struct domains *domains, int32_t fewest, int32_t more)
{
    int32_t low = fewest;
    int32_t high = (int32_t)least((int64_t)fewest + more, MAX_PODS_COUNTED);
    while (low < high) {
        const int32_t level = (low + high + 1) / 2;
        int64_t needed = 0;
        for (int32_t d = 1; d < domains->count; d++)
            needed += most(level - domains->figure[d], 0);
        low = needed <= more ? level : low;
        high = needed <= more ? high : level - 1;
    }
    return low;
}

/*
 * Ordinals go in rounds of one for each domain. This counts the pods of the new pod's round, and of
 * the earlier ones that are complete. A round with pods still to come will even itself out.
 */
static void count_rounds(const struct ordinals *set, int32_t slots, int32_t round,
                         const struct domains *domains)
{
    for (int64_t from = 0; from <= set->own; from += round) {
        const int64_t to = least(from + round, set->count);
        bool complete = true;
        for (int64_t i = from; i < to; i++)
            complete = complete && set->slots[i] >= 0;
        for (int64_t i = from; (complete || to > set->own) && i < to; i++) {
            const int32_t slot = set->slots[i];
            int32_t *pods =
                &domains->figure[slot >= 0 && slot < slots ? domain_at(domains, slot) : 0];
            add_pods(pods, 1);
        }
    }
}

/*
 * A StatefulSet sheds its highest ordinals, so the pods up to each ordinal should be even, in
 * whatever order they come. A domain gets three excesses, of which a later one only breaks ties:
 * once all the set's pods have come, among the pods up to this one's round, and now.
 */
static void excess_by_ordinal(const struct pl_term *rule, const struct ordinals *set, int32_t slots,
                              const struct domains *all)
{
    enum { BITS = 10, MOST = (1 << BITS) - 1 };
    const struct domains early = {all->of_slot, all->figure + column_at(2, slots), all->count};
    fill(&early, 0);
    count_rounds(set, slots, count_seen(all), &early);
    for (int32_t d = 0; d < all->count; d++)
        early.figure[d] = all->figure[d] == UNSEEN ? UNSEEN : early.figure[d];
    int32_t to_come = 0;
    for (int32_t i = 0; i < set->count; i++)
        to_come += set->slots[i] < 0 && i != set->own;

    const int32_t fewest = fewest_pods(all, 0);
    const int32_t in_the_end = allowed_by(rule, fewest_after(all, fewest, to_come));
    const int32_t in_rounds = allowed_by(rule, fewest_pods(&early, 0));
    const int32_t now = allowed_by(rule, fewest);
    for (int32_t d = 1; d < all->count; d++)
        all->figure[d] = clamp32(excess_of(all->figure[d], in_the_end), 0, MOST) << 2 * BITS |
                         clamp32(excess_of(early.figure[d], in_rounds), 0, MOST) << BITS |
                         clamp32(excess_of(all->figure[d], now), 0, MOST);
}

void pli_spread_excess(const struct pl_plan *plan, int32_t term, const struct ordinals *set,
                       int32_t *columns)
{
    const int32_t slots = plan->slots;
    const struct pl_term *rule = &plan->terms[term];
    const int32_t *count = pod_column(plan, columns, term_column(term, PL_TERM_COUNT));
    const int32_t *eligible = pod_column(plan, columns, term_column(term, PL_TERM_ELIGIBLE));
    int32_t *excess = pod_column(plan, columns, term_column(term, TERM_EXCESS));
    const struct domains domains = domains_of(plan, term, columns);
    fill(&domains, UNSEEN);
    UNROLLED
    for (int32_t i = 0; i < slots; i++)
        if (eligible[i])
            domains.figure[domain_at(&domains, i)] = 0;
    UNROLLED
    for (int32_t i = 0; i < slots; i++)
        if (RARELY(count[i] > 0) && eligible[i])
            add_pods(&domains.figure[domain_at(&domains, i)], count[i]);

    if (set->own >= 0 && set->own < set->count && rule->matches_self &&
        count_seen(&domains) >= most(rule->min_domains, 1)) {
        excess_by_ordinal(rule, set, slots, &domains);
    } else {
        const int32_t allowed = allowed_by(rule, fewest_pods(&domains, rule->min_domains));
        for (int32_t d = 1; d < domains.count; d++) /* vectorised */
            domains.figure[d] = excess_of(domains.figure[d], allowed);
    }
    domains.figure[0] = INT32_MAX; /* a node outside every domain comes last */
    UNROLLED
    for (int32_t i = 0; i < slots; i++)
        excess[i] = domains.figure[domain_at(&domains, i)];
}

void pli_pool_replicas(const struct pl_plan *plan, int32_t term, const int32_t *replicas,
                       int32_t replica_count, int32_t *columns)
{
    const int32_t slots = plan->slots;
    const int32_t *pools = pod_column(plan, columns, PL_COLUMN_POOL);
    int32_t *beside = pod_column(plan, columns, term_column(term, TERM_POOL_REPLICAS));
    const struct domains domains = domains_of(plan, term, columns);
    memset(beside, 0, (size_t)slots * sizeof *beside);
    for (int32_t pool = 0; pool < PL_POOL_ENTRIES; pool++) {
        if (plan->choice.placed[pool] <= 0)
            continue;
        fill(&domains, 0);
        for (int32_t r = 0; r < replica_count; r++)
            if (replicas[r] >= 0 && replicas[r] < slots && pool_at(pools, replicas[r]) == pool)
                domains.figure[domain_at(&domains, replicas[r])]++;
        domains.figure[0] = 0;
        UNROLLED
        for (int32_t i = 0; i < slots; i++)
            beside[i] |= domains.figure[domain_at(&domains, i)] & -(pool_at(pools, i) == pool);
    }
}
