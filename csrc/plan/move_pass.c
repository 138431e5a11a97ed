/* One pass of the planner: reading its input, and the questions and answers of the dry runs. */
#include "move.h"

static void clamp_amounts(int64_t amounts[PL_MEASURED])
{
    for (int32_t r = 0; r < PL_MEASURED; r++)
        amounts[r] = amount(amounts[r]);
}

static bool valid_arrays(const struct pl_move_pass *pass, const struct pl_move_node *nodes,
                         const struct pl_move_pod *pods)
{
    int32_t spanned = 0;
    for (int32_t i = 0; i < pass->node_count; i++) {
        const struct pl_move_node *node = &nodes[i];
        if (node->first_pod != spanned ||
            !valid_index(node->pod_count, pass->pod_count - spanned + 1))
            return false;
        spanned += node->pod_count;
    }
    for (int32_t i = 0; i < pass->pod_count; i++) {
        const struct pl_move_pod *pod = &pods[i];
        if (pod->workload != PL_NONE && !valid_index(pod->workload, pass->workload_count))
            return false;
    }
    return spanned == pass->pod_count;
}

/* A replacement is taken to grow as large as the pod is now, or it would heat its new node. */
static void read_pod(const struct cluster *c, int32_t index, int32_t node)
{
    struct pl_move_pod *pod = &c->pods[index];
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        pod->request[r] = amount(pod->request[r]);
        pod->used[r] = amount(pod->used[r]);
        pod->need[r] = most(amount(pod->need[r]), most(pod->used[r], pod->request[r]));
        pod->peak[r] = most(amount(pod->peak[r]), pod->need[r]);
    }
    pod->node = node;
    pod->blocker = (int32_t)pli_lasting_blocker(pod);
    pod->target = pod->next_replica = PL_NONE;
    pod->mark = MARK_NONE;
    if (pod->workload != PL_NONE && !(pod->facts & PL_POD_LEAVING)) {
        pod->next_replica = c->workloads[pod->workload].first_replica;
        c->workloads[pod->workload].first_replica = index;
    }
}

static void read_node(const struct cluster *c, int32_t index)
{
    struct pl_move_node *node = &c->nodes[index];
    clamp_amounts(node->allocatable);
    clamp_amounts(node->used);
    clamp_amounts(node->projected);
    clamp_amounts(node->requested);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        node->peak[r] = most(amount(node->peak[r]), node->projected[r]);
        node->ceiling_bp[r] = clamp32(node->ceiling_bp[r], 0, WHOLE_BP);
    }
    node->sampled_ms = amount(node->sampled_ms);
    node->free_pods = clamp32(node->free_pods, 0, INT32_MAX);
    node->fullness = pli_fullness(node, node->used);
    node->tenants = node->pinned = node->arrivals = node->drained = node->visited = 0;
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
        read_pod(c, i, index);
        node->tenants += must_leave(&c->pods[i]);
        node->pinned |= must_leave(&c->pods[i]) && c->pods[i].blocker != PL_BLOCKER_NONE;
    }
}

int32_t pl_begin_moves(struct pl_move_pass *pass, struct pl_move_node *nodes,
                       struct pl_move_pod *pods, struct pl_move_workload *workloads)
{
    const struct cluster c = {pass, nodes, pods, workloads};
    if (!valid_cluster(&c) || !valid_arrays(pass, nodes, pods))
        return PL_BAD_CALL;
    pass->now_ms = amount(pass->now_ms);
    pass->after_ms = amount(pass->after_ms);
    pass->empty_nodes = pass->empty_nodes && pass->pack; /* Spread would fill the node again */
    pass->over_count = pass->hot_count = pass->under_way = pass->cut_short = 0;
    pass->move_count = pass->blocked_count = 0;
    pass->starting = pass->dry_runs = pass->heating = pass->spares_known = 0;
    pass->node = pass->asked.pod = PL_NONE;
    const int32_t node_count = pass->node_count;
    for (int32_t i = 0; i < pass->workload_count; i++) {
        workloads[i].first_replica = PL_NONE;
        workloads[i].planned = 0;
        pli_judge_workload(pass, &workloads[i]);
    }
    for (int32_t i = 0; i < node_count; i++) {
        read_node(&c, i);
        pli_judge_node(pass, &nodes[i]);
        pli_judge_emptying(pass, &nodes[i]);
    }
    return PL_OK;
}

static bool choose_node(const struct cluster *c, int32_t cause, int64_t *scratch)
{
    struct pl_move_pass *pass = c->pass;
    pass->node =
        cause == PL_CAUSE_HOT_NODE ? pli_next_hot_node(c) : pli_next_spare_node(c, scratch);
    if (pass->node == PL_NONE)
        return false;
    struct pl_move_node *node = &c->nodes[pass->node];
    node->visited = 1;
    node->history.looked_ms = pass->now_ms;
    pass->node_first_move = pass->move_count;
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++)
        c->pods[i].mark = MARK_NONE;
    return true;
}

static int32_t ask(const struct cluster *c, int32_t pod, int32_t cause, int64_t *targets)
{
    c->pass->dry_runs++;
    c->pass->asked = (struct pl_move){pod, PL_NONE, cause};
    if (c->pass->move_count < PL_MAX_PLANNED)
        return pli_list_targets(c, c->pass->asked, targets);
    c->pass->cut_short = 1;
    return 0;
}

int32_t pl_next_dry_run(struct pl_move_pass *pass, struct pl_move_node *nodes,
                        struct pl_move_pod *pods, struct pl_move_workload *workloads, int32_t cause,
                        int64_t *targets)
{
    const struct cluster c = {pass, nodes, pods, workloads};
    if (!valid_cluster(&c) || (targets == NULL && pass->node_count > 0) ||
        pass->asked.pod != PL_NONE || (cause != PL_CAUSE_HOT_NODE && cause != PL_CAUSE_EMPTY_NODE))
        return PL_BAD_CALL;
    while (pass->node != PL_NONE || choose_node(&c, cause, targets)) {
        const int32_t pod =
            cause == PL_CAUSE_HOT_NODE ? pli_next_pod_to_relieve(&c) : pli_next_pod_to_empty(&c);
        if (pod == PL_NONE) {
            pass->node = PL_NONE;
            continue;
        }
        const int32_t count = ask(&c, pod, cause, targets);
        if (count > 0)
            return count;
        pods[pod].mark = MARK_NO_ROOM;
        pass->asked.pod = PL_NONE;
    }
    return 0;
}

int32_t pl_ask_repair(struct pl_move_pass *pass, struct pl_move_node *nodes,
                      struct pl_move_pod *pods, struct pl_move_workload *workloads, int32_t pod,
                      int64_t *targets)
{
    const struct cluster c = {pass, nodes, pods, workloads};
    if (!valid_cluster(&c) || targets == NULL || pass->asked.pod != PL_NONE ||
        pass->node != PL_NONE || !valid_index(pod, pass->pod_count))
        return PL_BAD_CALL;
    return ask(&c, pod, PL_CAUSE_UNKNOWN, targets);
}

int32_t pl_answer_dry_run(struct pl_move_pass *pass, struct pl_move_node *nodes,
                          struct pl_move_pod *pods, struct pl_move_workload *workloads,
                          int32_t target, int32_t cause)
{
    const struct cluster c = {pass, nodes, pods, workloads};
    if (!valid_cluster(&c) || !valid_index(pass->asked.pod, pass->pod_count) ||
        (target != PL_NONE && !valid_index(target, pass->node_count)))
        return PL_BAD_CALL;
    struct pl_move move = pass->asked;
    struct pl_move_pod *pod = &pods[move.pod];
    pass->asked.pod = PL_NONE;
    if (target == PL_NONE || pli_blocker(&c, pod) != PL_BLOCKER_NONE || pod->target != PL_NONE ||
        pass->move_count == PL_MAX_PLANNED) {
        pod->mark = MARK_NO_ROOM;
        return 0;
    }
    move.target = target;
    move.cause = move.cause == PL_CAUSE_UNKNOWN ? cause : move.cause;
    pli_plan_move(&c, move);
    return 1;
}
