/* Which nodes to give up, and where their pods have room. */
#include <stdbool.h>
#include <stddef.h>

#include "common/line.h"
#include "plimsoll_capacity.h"

/* Past this, a share only has to be large. */
enum { MAX_SHARE_BP = 100 * WHOLE_BP };

static bool valid_pod(const struct pl_pod_load *pod)
{
    return pod != NULL && (pod->pods == 0 || pod->pods == 1);
}

static bool valid_nodes(const struct pl_node_load *nodes, int32_t count)
{
    return count == 0 || (count > 0 && nodes != NULL);
}

static int32_t largest_share(const struct pl_node_load *node, const int64_t *request,
                             const int64_t *peak)
{
    __extension__ typedef __int128 int128;
    int64_t largest = 0;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int64_t load = amount(most(request[r], peak[r]));
        const int128 share = (int128)load * WHOLE_BP / most(amount(node->allocatable[r]), 1);
        largest = most(largest, share > MAX_SHARE_BP ? MAX_SHARE_BP : (int64_t)share);
    }
    return (int32_t)largest;
}

static int32_t change_load(struct pl_node_load *node, const struct pl_pod_load *pod, int64_t sign)
{
    if (node == NULL || !valid_pod(pod))
        return PL_BAD_CALL;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int32_t ceiling = clamp32(node->ceiling_bp[r], 0, WHOLE_BP);
        node->line[r] = share_of(amount(node->allocatable[r]), ceiling > 0 ? ceiling : WHOLE_BP);
        node->requested[r] = amount(amount(node->requested[r]) + sign * amount(pod->request[r]));
        node->peak[r] = amount(amount(node->peak[r]) + sign * amount(pod->peak[r]));
    }
    node->free_pods =
        (int32_t)least(most(node->free_pods - sign * pod->pods, INT32_MIN), INT32_MAX);
    node->fullness_bp = largest_share(node, node->requested, node->peak);
    return PL_OK;
}

int32_t pl_add_load(struct pl_node_load *node, const struct pl_pod_load *pod)
{
    return change_load(node, pod, 1);
}

int32_t pl_remove_load(struct pl_node_load *node, const struct pl_pod_load *pod)
{
    return change_load(node, pod, -1);
}

int32_t pl_pod_share(const struct pl_node_load *node, const struct pl_pod_load *pod)
{
    if (node == NULL || !valid_pod(pod))
        return PL_BAD_CALL;
    return largest_share(node, pod->request, pod->peak);
}

int64_t pl_unlisted_share(const struct pl_node_load *node, int64_t unlisted, int32_t pods)
{
    if (node == NULL || pods < 1)
        return 0;
    const int64_t system = share_of(amount(node->allocatable[PL_MEMORY]), TOLERANCE_BP);
    return (amount(amount(unlisted) - system) + pods - 1) / pods;
}

/* The line's rule, with the peak in place of the projected figure. */
static enum pl_risk risk_at(const struct pl_node_load *node, int32_t r, int64_t requested,
                            int64_t peak)
{
    const int64_t allocatable = amount(node->allocatable[r]);
    if (peak > allocatable)
        return PL_PEAK_OVER_ALLOCATABLE;
    if (peak > most_allowed(node->line[r], allocatable, within_requests(requested, allocatable)))
        return PL_PEAK_OVER_LINE;
    return requested > allocatable ? PL_REQUESTS_DO_NOT_FIT : PL_NO_RISK;
}

int32_t pl_node_risk(const struct pl_node_load *node)
{
    if (node == NULL)
        return PL_BAD_CALL;
    return (int32_t)risk_at(node, PL_MEMORY, amount(node->requested[PL_MEMORY]),
                            amount(node->peak[PL_MEMORY]));
}

static bool takes_pods(const struct pl_node_load *node)
{
    return !node->closed && node->fate != PL_FATE_GIVEN_UP;
}

static bool goes_before(const struct pl_node_load *node, const struct pl_node_load *rival)
{
    if (takes_pods(node) != takes_pods(rival))
        return !takes_pods(node);
    return node->fullness_bp < rival->fullness_bp;
}

int32_t pl_next_to_give_up(const struct pl_node_load *nodes, int32_t count)
{
    if (!valid_nodes(nodes, count))
        return PL_BAD_CALL;
    int32_t best = count;
    int32_t open = 0;
    for (int32_t i = 0; i < count; i++) {
        const struct pl_node_load *node = &nodes[i];
        open += takes_pods(node);
        if (node->fate == PL_FATE_UNTRIED && (best == count || goes_before(node, &nodes[best])))
            best = i;
    }
    const bool another_stays = best < count && open > (int32_t)takes_pods(&nodes[best]);
    return another_stays ? best : count;
}

static bool has_room(const struct pl_node_load *node, const struct pl_pod_load *pod)
{
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int64_t requested = amount(node->requested[r]) + amount(pod->request[r]);
        const int64_t peak = amount(node->peak[r]) + amount(pod->peak[r]);
        if (risk_at(node, r, requested, peak) != PL_NO_RISK)
            return false;
    }
    return node->free_pods >= pod->pods;
}

static bool better_target(const struct pl_node_load *node, const struct pl_node_load *rival)
{
    if (node->fate != rival->fate)
        return node->fate == PL_FATE_KEPT;
    return node->fullness_bp > rival->fullness_bp;
}

int32_t pl_next_target(const struct pl_node_load *nodes, int32_t count,
                       const struct pl_pod_load *pod, const uint8_t *barred)
{
    if (!valid_nodes(nodes, count) || !valid_pod(pod) || (barred == NULL && count > 0))
        return PL_BAD_CALL;
    int32_t best = count;
    for (int32_t i = 0; i < count; i++) {
        const struct pl_node_load *node = &nodes[i];
        if (!barred[i] && takes_pods(node) &&
            (best == count || better_target(node, &nodes[best])) && has_room(node, pod))
            best = i;
    }
    return best;
}
