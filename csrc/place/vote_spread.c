/*
 * The vote of PodTopologySpread.
 *
 * Each rule charges a node for the pods in its domain, times ln(2 + the domains on the list), plus
 * maxSkew - 1. The least charged node gets 100, and the others lose their excess over it, as a
 * share of the highest charge.
 */
#include <string.h>

#include "votes.h"

enum {
    FRACTION_BITS = 24,
    MAX_PODS = 1 << 27, /* so that the charges of PL_MAX_TERMS rules fit in 64 bits */
    NO_CHARGE = -1      /* of a node that is left out */
};

/* ln(number), in fixed point. Each squaring of the mantissa gives one more bit of its log2. */
static int64_t logarithm(uint32_t number)
{
    const uint64_t ln_2 = UINT64_C(2977044472); /* times 2^32 */
    const int32_t whole = 31 - __builtin_clz(number);
    uint64_t mantissa = (uint64_t)number << (31 - whole);
    uint64_t bits = (uint64_t)whole;
    for (int32_t bit = 0; bit < FRACTION_BITS; bit++) {
        mantissa = mantissa * mantissa >> 31;
        const uint64_t carry = mantissa >> 32;
        mantissa >>= carry;
        bits = 2 * bits + carry;
    }
    return (int64_t)(bits * ln_2 >> 32);
}

/* To upstream, a node with no label is in the domain of those whose label is empty. */
static int32_t counted_in(const struct pl_spread *rule, int32_t domain)
{
    return domain_or_none(domain != 0 ? domain : rule->blank, rule->domains);
}

int32_t pl_add_spread(struct pl_votes *votes, int32_t *cells, const struct pl_spread *rule,
                      const int32_t *count, const int32_t *domain, const int32_t *eligible)
{
    if (!valid_votes(votes, cells) || votes->spread_count == PL_MAX_TERMS || rule == NULL ||
        !valid_domains(votes, rule->domains) || count == NULL || domain == NULL || eligible == NULL)
        return PL_BAD_CALL;
    const int32_t slots = votes->slots;
    const int32_t domains = rule->domains;
    int32_t *pods = spread_column(votes, cells, votes->spread_count, SPREAD_PODS);
    int32_t *own_domain = spread_column(votes, cells, votes->spread_count, SPREAD_DOMAIN);
    votes->spreads[votes->spread_count++] = *rule;
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        own_domain[i] = domain_or_none(domain[i], domains);
    if (rule->per_node) {
        for (int32_t i = 0; i < slots; i++) /* vectorised */
            pods[i] = count[i] < 0 ? 0 : count[i] < MAX_PODS ? count[i] : MAX_PODS;
        return PL_OK;
    }
    int32_t *in_domain = vote_column(votes, cells, VOTE_BY_DOMAIN);
    memset(in_domain, 0, (size_t)domains * sizeof *in_domain);
    for (int32_t i = 0; i < slots; i++) {
        if (RARELY(count[i] > 0) && eligible[i]) {
            int32_t *total = &in_domain[counted_in(rule, own_domain[i])];
            *total = (int32_t)least((int64_t)*total + count[i], MAX_PODS);
        }
    }
    for (int32_t i = 0; i < slots; i++)
        pods[i] = in_domain[own_domain[i]];
    return PL_OK;
}

struct list {
    const int32_t *slots;
    int32_t *charges;
    int32_t count;
};

static void leave_out_unlabelled(const struct pl_votes *votes, int32_t *cells,
                                 const struct list *list)
{
    memset(list->charges, 0, (size_t)list->count * sizeof *list->charges);
    for (int32_t r = 0; votes->needs_every_label && r < votes->spread_count; r++) {
        const int32_t *domain = spread_column(votes, cells, r, SPREAD_DOMAIN);
        for (int32_t n = 0; n < list->count; n++)
            list->charges[n] |= domain[list->slots[n]] == 0 ? NO_CHARGE : 0;
    }
}

static uint32_t domains_on_list(const struct pl_votes *votes, int32_t *cells, int32_t r,
                                const struct list *list)
{
    const struct pl_spread rule = votes->spreads[r];
    const int32_t listed = list->count;
    uint32_t found = 0;
    if (rule.per_node || !valid_domains(votes, rule.domains)) {
        for (int32_t n = 0; n < listed; n++) /* vectorised */
            found += list->charges[n] != NO_CHARGE;
        return found;
    }
    const int32_t *domain = spread_column(votes, cells, r, SPREAD_DOMAIN);
    int32_t *seen = vote_column(votes, cells, VOTE_BY_DOMAIN);
    memset(seen, 0, (size_t)rule.domains * sizeof *seen);
    for (int32_t n = 0; n < listed; n++)
        if (list->charges[n] != NO_CHARGE)
            seen[counted_in(&rule, domain[list->slots[n]])] = 1;
    for (int32_t d = 0; d < rule.domains; d++) /* vectorised */
        found += (uint32_t)seen[d];
    return found;
}

/* One rule, made ready for one list. Its amounts are in fixed point. */
struct tariff {
    const int32_t *pods, *domain;
    int64_t per_pod, flat;
};

static int32_t charge(const struct tariff *tariffs, int32_t count, int32_t slot)
{
    int64_t sum = INT64_C(1) << (FRACTION_BITS - 1); /* to the nearest */
    for (const struct tariff *t = tariffs; t < tariffs + count; t++)
        sum += t->domain[slot] != 0 ? t->pods[slot] * t->per_pod + t->flat : 0;
    return (int32_t)least(sum >> FRACTION_BITS, INT32_MAX);
}

void pli_vote_spread(const struct pl_votes *votes, int32_t *cells, const int32_t *slots,
                     int32_t count)
{
    int32_t *points = vote_column(votes, cells, PL_VOTE_SPREAD);
    const struct list list = {slots, points, count};
    const int32_t rules = votes->spread_count;
    leave_out_unlabelled(votes, cells, &list);
    if (rules == 0)
        return;
    struct tariff tariffs[PL_MAX_TERMS];
    for (int32_t r = 0; r < rules; r++)
        tariffs[r] = (struct tariff){
            .pods = spread_column(votes, cells, r, SPREAD_PODS),
            .domain = spread_column(votes, cells, r, SPREAD_DOMAIN),
            .per_pod = logarithm(domains_on_list(votes, cells, r, &list) + 2),
            .flat = (most(votes->spreads[r].max_skew, 1) - 1) << FRACTION_BITS,
        };
    int64_t lowest = INT32_MAX;
    int64_t highest = 0;
    for (int32_t n = 0; n < count; n++) {
        if (points[n] == NO_CHARGE)
            continue;
        points[n] = charge(tariffs, rules, slots[n]);
        lowest = least(lowest, points[n]);
        highest = most(highest, points[n]);
    }
    for (int32_t n = 0; n < count; n++) {
        if (points[n] == NO_CHARGE)
            points[n] = 0;
        else if (points[n] == lowest)
            points[n] = MAX_VOTE;
        else
            points[n] = (int32_t)(MAX_VOTE * (highest + lowest - points[n]) / most(highest, 1));
    }
}
