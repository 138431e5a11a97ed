/*
 * The vote of InterPodAffinity.
 *
 * A node is pulled by every matching pod in its domain: through the new pod's preferred terms, and
 * through that pod's own. The most pulled node on the list gets 100, and the least pulled 0.
 */
#include <string.h>

#include "votes.h"

int32_t pl_add_pulls(struct pl_votes *votes, int32_t *cells, const int32_t *domain, int32_t domains,
                     const struct pl_pull *pulls, int32_t pull_count)
{
    if (!valid_votes(votes, cells) || domain == NULL || !valid_domains(votes, domains) ||
        pull_count < 0 || (pulls == NULL && pull_count > 0))
        return PL_BAD_CALL;
    const int32_t slots = votes->slots;
    int32_t *on_domain = vote_column(votes, cells, VOTE_BY_DOMAIN);
    memset(on_domain, 0, (size_t)domains * sizeof *on_domain);
    for (int32_t p = 0; p < pull_count; p++) {
        if (pulls[p].slot < 0 || pulls[p].slot >= slots)
            return PL_BAD_CALL;
        int32_t *sum = &on_domain[domain_or_none(domain[pulls[p].slot], domains)];
        *sum = saturated(*sum + (int64_t)pulls[p].pods * pulls[p].weight);
    }
    on_domain[0] = 0; /* nodes with no label are not neighbours */

    int32_t *pull = vote_column(votes, cells, VOTE_PULL);
    if (!votes->has_affinity)
        memset(pull, 0, (size_t)slots * sizeof *pull);
    votes->has_affinity = true;
    for (int32_t i = 0; i < slots; i++)
        pull[i] = saturated((int64_t)pull[i] + on_domain[domain_or_none(domain[i], domains)]);
    return PL_OK;
}

void pli_vote_affinity(const struct pl_votes *votes, int32_t *cells, const int32_t *slots,
                       int32_t count)
{
    const int32_t *pull = vote_column(votes, cells, VOTE_PULL);
    int32_t *points = vote_column(votes, cells, PL_VOTE_AFFINITY);
    int64_t lowest = INT32_MAX;
    int64_t highest = INT32_MIN;
    for (int32_t n = 0; votes->has_affinity && n < count; n++) {
        lowest = least(lowest, pull[slots[n]]);
        highest = most(highest, pull[slots[n]]);
    }
    if (highest <= lowest) {
        memset(points, 0, (size_t)count * sizeof *points);
        return;
    }
    for (int32_t n = 0; n < count; n++) {
        const int64_t own = pull[slots[n]];
        points[n] =
            own == highest ? MAX_VOTE : (int32_t)(MAX_VOTE * (own - lowest) / (highest - lowest));
    }
}
