/*
 * Which nodes an autoscaler must keep.
 *
 * A pass drains nodes in thought, one after another. Room that one node's pods take is not offered
 * again, so the autoscaler may remove all the nodes that could be drained, at once. Of the nodes
 * that stay, two kinds are marked:
 *
 * - One with a pod that the stock rules allow on another node, where Plimsoll refuses it.
 * - One whose pods are understated: they need more than they request, or a certain pool. No
 *   autoscaler can tell what it would take to replace that node.
 *
 * A large cluster has more pods than a pass can try. There an understated node is marked until its
 * turn comes, and any other stays as it was.
 */
#include "move.h"
#include "plimsoll_marks.h"

enum {
    MAX_TRIALS = 1024,         /* dry runs, after which a pass starts on no further node */
    TRIALS_TO_UNMARK = 768,    /* the part of those that may go to the marked nodes */
    MAX_ASSUMED = 32,          /* moves that a dry run takes into account, at a cost for each */
    OFFER_MS = 30 * 60 * 1000, /* three times Cluster Autoscaler's wait */
    DECLINED_REST_MS = 4 * 3600 * 1000, /* after an offer that the autoscaler did not take */
    REFUSED_REST_MS = 5 * 60 * 1000,    /* after a trial that failed */
    NO_INDEX = -1
};

/* Nodes are drained in this order, and take the pods in the reverse. */
enum queue {
    ON_OFFER, /* spare in the last pass. The autoscaler's wait would start again if that changed. */
    TO_UNMARK,
    TO_WATCH, /* unmarked */
    NEVER_TRIED
};

enum fate { UNTRIED, DRAINED, STAYS, NO_ROOM, ROOM_ON_PAPER };

/* What a node has been given in this pass. */
enum arrivals { SOME_PODS = 1, UNDERSTATED_PODS = 2, CLOSED = 4 };

static bool valid_marks(const struct pl_mark_pass *pass, const struct pl_mark_node *nodes)
{
    return pass != NULL && valid_index(pass->node_count, PL_MAX_SLOTS + 1) &&
           pass->pod_count >= 0 && (nodes != NULL || pass->node_count == 0);
}

static bool valid_spans(const struct pl_mark_pass *pass, const struct pl_mark_node *nodes)
{
    int32_t spanned = 0;
    for (int32_t i = 0; i < pass->node_count; i++) {
        if (nodes[i].first_pod != spanned || nodes[i].pod_count < 0 ||
            nodes[i].pod_count > pass->pod_count - spanned)
            return false;
        spanned += nodes[i].pod_count;
    }
    return spanned == pass->pod_count;
}

static bool may_be_removed(const struct pl_mark_node *node)
{
    return node->facts & PL_MARK_REMOVABLE;
}

static int64_t need_of(const struct pl_mark_pod *pod, int32_t r)
{
    return amount(most(pod->used[r], pod->estimate[r]));
}

static bool is_understated(const struct pl_mark_node *node, const struct pl_mark_pod *pods)
{
    bool understated = false;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        int64_t needed = 0;
        int64_t requested = 0;
        for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
            needed = plus(needed, need_of(&pods[i], r));
            requested = plus(requested, pods[i].request[r]);
            understated |= pods[i].needs_pool != 0;
        }
        understated |=
            node->ceiling_bp[r] > 0 && needed > requested + share_of(requested, TOLERANCE_BP);
    }
    return understated;
}

/* Such a node has room on paper that the line may refuse. */
static bool outgrows_requests(const struct pl_mark_node *node)
{
    for (int32_t r = 0; r < PL_MEASURED; r++)
        if (node->ceiling_bp[r] > 0 && node->projected[r] > node->requested[r])
            return true;
    return false;
}

static int32_t fullness_of(const struct pl_mark_node *node)
{
    int64_t fullest = 0;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int64_t load = most(node->projected[r], node->requested[r]);
        fullest =
            most(fullest, basis_points(load, most(amount(node->allocatable[r]), 1), WHOLE_BP));
    }
    return (int32_t)fullest;
}

static bool refused_lately(const struct pl_mark_pass *pass, const struct pl_mark_node *node)
{
    return node->history.refused_ms > 0 &&
           pass->now_ms < plus(node->history.refused_ms, pass->after_ms);
}

/*
 * The autoscaler may have its own reasons to keep a spare node, such as the least size of a group.
 * That node then goes to the back, so that it takes the pods of one that can be removed.
 */
static void withdraw_old_offer(const struct pl_mark_pass *pass, struct pl_mark_history *history)
{
    const int64_t unmarked_ms =
        most(history->spare_since_ms, plus(history->refused_ms, pass->after_ms));
    if (history->spare_since_ms > 0 && pass->now_ms >= plus(unmarked_ms, OFFER_MS)) {
        history->spare_since_ms = 0;
        history->rest_until_ms = plus(pass->now_ms, DECLINED_REST_MS);
    }
    if (history->rest_until_ms <= pass->now_ms)
        history->rest_until_ms = 0;
}

static enum queue queue_of(const struct pl_mark_pass *pass, const struct pl_mark_node *node)
{
    if (!may_be_removed(node) || node->pod_count == 0)
        return NEVER_TRIED;
    if (node->history.spare_since_ms > 0)
        return ON_OFFER;
    return node->understated || node->history.needed || refused_lately(pass, node) ? TO_UNMARK
                                                                                   : TO_WATCH;
}

static bool drained_before(const void *context, int32_t a, int32_t b)
{
    const struct pl_mark_node *one = (const struct pl_mark_node *)context + a;
    const struct pl_mark_node *other = (const struct pl_mark_node *)context + b;
    if (one->queue != other->queue)
        return one->queue < other->queue;
    if (one->queue == TO_WATCH && one->history.tried_ms != other->history.tried_ms)
        return one->history.tried_ms < other->history.tried_ms;
    if (one->history.rest_until_ms != other->history.rest_until_ms)
        return one->history.rest_until_ms < other->history.rest_until_ms;
    return one->fullness != other->fullness ? one->fullness < other->fullness : a < b;
}

int32_t pl_begin_marks(struct pl_mark_pass *pass, struct pl_mark_node *nodes,
                       struct pl_mark_pod *pods, int64_t *order)
{
    if (!valid_marks(pass, nodes) || (pods == NULL && pass->pod_count > 0) ||
        (order == NULL && pass->node_count > 0) || !valid_spans(pass, nodes))
        return PL_BAD_CALL;
    pass->pod = pass->node = NO_INDEX;
    pass->planned = pass->next = pass->dry_runs = pass->in_doubt = 0;
    for (int32_t i = 0; i < pass->pod_count; i++)
        pods[i].target = NO_INDEX;
    for (int32_t i = 0; i < pass->node_count; i++) {
        struct pl_mark_node *node = &nodes[i];
        withdraw_old_offer(pass, &node->history);
        node->understated = is_understated(node, pods);
        node->fullness = fullness_of(node);
        node->queue = (int32_t)queue_of(pass, node);
        node->arrivals = 0;
        const int32_t line = clamp32(node->ceiling_bp[PL_MEMORY], 0, WHOLE_BP);
        node->room = share_of(amount(node->allocatable[PL_MEMORY]), line > 0 ? line : WHOLE_BP) -
                     amount(node->projected[PL_MEMORY]);
        /* The autoscaler is about to remove an empty node, so no pod may count on it. */
        const bool leaves = may_be_removed(node) && (node->facts & PL_MARK_EMPTY) &&
                            node->history.rest_until_ms == 0;
        node->fate = leaves ? DRAINED : UNTRIED;
        pass->in_doubt |= node->understated || outgrows_requests(node);
        order[i] = i;
    }
    pli_sort_indexes(order, pass->node_count, drained_before, nodes);
    return PL_OK;
}

/* Later dry runs need not know of the moves so far, if they are offered none of their targets. */
static void close_targets(struct pl_mark_pass *pass, struct pl_mark_node *nodes)
{
    for (int32_t i = 0; i < pass->node_count; i++)
        nodes[i].arrivals |= nodes[i].arrivals ? CLOSED : 0;
    pass->planned = 0;
}

static bool is_misjudged(const struct pl_mark_node *node)
{
    return node->understated || (node->arrivals & UNDERSTATED_PODS);
}

static int32_t next_node(struct pl_mark_pass *pass, struct pl_mark_node *nodes,
                         const int64_t *order)
{
    /* Where requests tell the whole truth, the autoscaler needs no help. */
    while (pass->in_doubt && valid_index(pass->next, pass->node_count)) {
        const int32_t index = (int32_t)order[pass->next++];
        const struct pl_mark_node *node = &nodes[index];
        const int32_t limit = node->queue == TO_WATCH ? MAX_TRIALS : TRIALS_TO_UNMARK;
        const bool marked_anyway = node->arrivals && is_misjudged(node);
        if (node->queue == NEVER_TRIED || pass->dry_runs >= limit || marked_anyway)
            continue;
        if (pass->planned >= MAX_ASSUMED)
            close_targets(pass, nodes);
        return index;
    }
    return NO_INDEX;
}

/* The largest first, since the small ones fit into what is left. */
static int32_t next_pod(const struct pl_mark_node *node, const struct pl_mark_pod *pods)
{
    int32_t best = NO_INDEX;
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++)
        if (pods[i].target == NO_INDEX &&
            (best == NO_INDEX || need_of(&pods[i], PL_MEMORY) > need_of(&pods[best], PL_MEMORY)))
            best = i;
    return best;
}

/* This only spares the dry run the nodes that the stock filters are sure to refuse. */
static bool is_worth_trying(const struct pl_mark_node *node, const struct pl_mark_pod *pod)
{
    for (int32_t r = 0; r < PL_MEASURED; r++)
        if (amount(pod->request[r]) >
            amount(amount(node->allocatable[r]) - amount(node->requested[r])))
            return false;
    return (node->facts & PL_MARK_IN_SERVICE) && node->fate != DRAINED &&
           !(node->arrivals & CLOSED);
}

/* A guess, which only puts first the nodes on which the dry run is likely to end. */
static bool looks_roomy(const struct pl_mark_node *node, const struct pl_mark_pod *pod)
{
    return need_of(pod, PL_MEMORY) <= node->room;
}

int32_t pl_next_trial(struct pl_mark_pass *pass, struct pl_mark_node *nodes,
                      struct pl_mark_pod *pods, const int64_t *order, int64_t *targets)
{
    if (!valid_marks(pass, nodes))
        return PL_BAD_CALL;
    if (pass->node_count == 0 || pass->pod_count == 0)
        return 0;
    if (pods == NULL || order == NULL || targets == NULL)
        return PL_BAD_CALL;
    if (pass->node == NO_INDEX)
        pass->node = next_node(pass, nodes, order);
    if (!valid_index(pass->node, pass->node_count))
        return 0;
    pass->pod = next_pod(&nodes[pass->node], pods);
    if (!valid_index(pass->pod, pass->pod_count))
        return PL_BAD_CALL;
    pass->asks_why = !is_misjudged(&nodes[pass->node]);
    pass->target_count = 0;
    const struct pl_mark_pod *pod = &pods[pass->pod];
    for (int32_t roomy = 1; roomy >= 0; roomy--) {
        for (int32_t i = pass->node_count - 1; i >= 0; i--) {
            const struct pl_mark_node *node = &nodes[order[i]];
            if (order[i] != pass->node && looks_roomy(node, pod) == roomy &&
                is_worth_trying(node, pod))
                targets[pass->target_count++] = order[i];
        }
    }
    return 1;
}

/* Keeps the node's moves if it is drained, and otherwise takes them back. */
static void finish_node(struct pl_mark_pass *pass, struct pl_mark_node *nodes,
                        const struct pl_mark_pod *pods, enum fate fate)
{
    struct pl_mark_node *node = &nodes[pass->node];
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
        if (fate == DRAINED) {
            nodes[pods[i].target].arrivals |=
                SOME_PODS | (node->understated ? UNDERSTATED_PODS : 0);
        } else if (pods[i].target != NO_INDEX) {
            nodes[pods[i].target].room += need_of(&pods[i], PL_MEMORY);
            pass->planned--;
        }
    }
    node->fate = (int32_t)fate;
    pass->node = NO_INDEX;
}

int32_t pl_answer_trial(struct pl_mark_pass *pass, struct pl_mark_node *nodes,
                        struct pl_mark_pod *pods, int32_t answer, int32_t dry_runs)
{
    if (!valid_marks(pass, nodes) || pods == NULL || !valid_index(pass->pod, pass->pod_count) ||
        !valid_index(pass->node, pass->node_count) || answer < PL_ROOM_ON_PAPER ||
        answer >= pass->node_count)
        return PL_BAD_CALL;
    const struct pl_mark_node *node = &nodes[pass->node];
    pass->dry_runs = clamp32(pass->dry_runs + clamp32(dry_runs, 1, MAX_TRIALS), 0, MAX_TRIALS);
    if (answer < 0) {
        finish_node(pass, nodes, pods, answer == PL_NO_ROOM ? NO_ROOM : ROOM_ON_PAPER);
    } else {
        pods[pass->pod].target = answer;
        nodes[answer].room -= need_of(&pods[pass->pod], PL_MEMORY);
        pass->planned++;
        if (next_pod(node, pods) == NO_INDEX)
            finish_node(pass, nodes, pods, node->arrivals ? STAYS : DRAINED);
    }
    pass->pod = NO_INDEX;
    return PL_OK;
}

static bool is_needed(const struct pl_mark_pass *pass, const struct pl_mark_node *node)
{
    if (node->queue == NEVER_TRIED || node->fate == DRAINED)
        return false;
    const bool as_it_was = node->fate == UNTRIED && pass->in_doubt && node->history.needed;
    return is_misjudged(node) || node->fate == ROOM_ON_PAPER || as_it_was;
}

int32_t pl_end_marks(const struct pl_mark_pass *pass, struct pl_mark_node *nodes)
{
    if (!valid_marks(pass, nodes))
        return PL_BAD_CALL;
    for (int32_t i = 0; i < pass->node_count; i++) {
        struct pl_mark_node *node = &nodes[i];
        struct pl_mark_history *history = &node->history;
        history->needed = is_needed(pass, node);
        if (node->fate != UNTRIED)
            history->tried_ms = pass->now_ms;
        if (node->queue == NEVER_TRIED)
            history->refused_ms = 0;
        if (history->needed && (node->fate == NO_ROOM || node->fate == ROOM_ON_PAPER)) {
            history->refused_ms = pass->now_ms;
            history->rest_until_ms =
                most(history->rest_until_ms, plus(pass->now_ms, REFUSED_REST_MS));
        }
        if (node->fate != DRAINED || node->queue == TO_WATCH)
            history->spare_since_ms = 0;
        else if (history->spare_since_ms <= 0)
            history->spare_since_ms = pass->now_ms;
        /* Use that only dips for a moment must not cost the node. */
        node->marked = history->needed || refused_lately(pass, node);
    }
    return PL_OK;
}
