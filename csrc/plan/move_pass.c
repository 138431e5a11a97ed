/* One pass of the planner: reading its input, and the questions and answers of the trials. */
#include "move.h"

static void clamp_amounts(int64_t amounts[PL_MEASURED])
{
    for (int32_t r = 0; r < PL_MEASURED; r++)
        amounts[r] = amount(amounts[r]);
}

static bool valid_arrays(const struct pl_move_pass *pass, const struct pl_move_node *nodes,
                         const struct pl_move_pod *pods, const struct pl_move_workload *workloads)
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
    for (int32_t i = 0; i < pass->workload_count; i++)
        if (workloads[i].source != PL_NONE && !valid_index(workloads[i].source, pass->node_count))
            return false;
    return spanned == pass->pod_count;
}

/*
 * What a memory volume holds shows only in the node's figure, and nothing says whose volume it is.
 * So each pod that has one is taken to need it all, unless it is within the noise of that figure.
 */
static int64_t held_in_volumes(const struct pl_move_node *node, const struct pl_move_pod *pod)
{
    const int64_t noise = share_of(node->allocatable[PL_MEMORY], TOLERANCE_BP);
    return (pod->facts & PL_POD_MEMORY_VOLUME) && node->hidden > noise ? amount(node->hidden) : 0;
}

static void size_replacement(const struct pl_move_node *node, struct pl_move_pod *pod)
{
    clamp_amounts(pod->request);
    clamp_amounts(pod->used);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int64_t guess = pod->facts & PL_POD_UNMEASURED ? pod->estimate[r] : 0;
        pod->size.use[r] = amount(most(most(pod->used[r], pod->count[r]), guess));
    }
    const int64_t hidden = held_in_volumes(node, pod);
    pod->size.peak = plus(most(pod->highest, pod->size.use[PL_MEMORY]), hidden);
    pod->size.use[PL_MEMORY] = plus(pod->size.use[PL_MEMORY], hidden);
}

/* Returns whether the pod has a figure, or has just replaced one that had. */
static bool read_pod(const struct cluster *c, int32_t index, int32_t node)
{
    struct pl_move_pod *pod = &c->pods[index];
    bool known =
        !(pod->facts & PL_POD_UNMEASURED) || (pod->facts & (PL_POD_LEAVING | PL_POD_ARRIVING));
    size_replacement(&c->nodes[node], pod);
    pod->node = node;
    pod->target = pod->next_replica = PL_NONE;
    pod->mark = MARK_NONE;
    if (pod->workload != PL_NONE && !(pod->facts & PL_POD_LEAVING)) {
        struct pl_move_workload *w = &c->workloads[pod->workload];
        const struct pl_workload_history *history = &w->history;
        pod->next_replica = w->first_replica;
        w->first_replica = index;
        if (c->pass->now_ms < history->no_surge_until_ms)
            pod->facts &= ~PL_POD_SURGES;
        known |= history->last_moved_ms > 0 &&
                 c->pass->now_ms < plus(history->last_moved_ms, PL_MOVE_TIMEOUT_MS);
    }
    pod->blocker = (int32_t)pli_own_blocker(pod, PL_CAUSE_UNKNOWN);
    return known;
}

/*
 * Emptying fills nodes with pods whose requests were lowered. One that needs its CPU again then has
 * no room to rise, and would starve for good, where with its written request it never would have.
 */
static void guard_cpu(const struct pl_move_pass *pass, struct pl_move_node *node)
{
    enum { LINE_BP = 9500 };
    if (pass->hot_nodes && pass->empty_nodes && node->ceiling_bp[PL_CPU] == 0)
        node->ceiling_bp[PL_CPU] = LINE_BP;
}

static void read_node(const struct cluster *c, int32_t index)
{
    struct pl_move_node *node = &c->nodes[index];
    clamp_amounts(node->allocatable);
    c->pass->largest = most(c->pass->largest, node->allocatable[PL_MEMORY]);
    clamp_amounts(node->used);
    clamp_amounts(node->projected);
    clamp_amounts(node->requested);
    for (int32_t r = 0; r < PL_MEASURED; r++)
        node->ceiling_bp[r] = clamp32(node->ceiling_bp[r], 0, WHOLE_BP);
    node->sampled_ms = amount(node->sampled_ms);
    node->tenants = node->unmeasured = node->arrivals = node->drained = node->visited = 0;
    node->spare = 0;
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
        node->unmeasured |= !read_pod(c, i, index);
        node->tenants += must_leave(&c->pods[i]);
        if (c->pods[i].facts & PL_POD_RESIZED)
            guard_cpu(c->pass, node);
    }
}

int32_t pl_begin_moves(struct pl_move_pass *pass, struct pl_move_node *nodes,
                       struct pl_move_pod *pods, struct pl_move_workload *workloads)
{
    const struct cluster c = {pass, nodes, pods, workloads};
    if (!valid_cluster(&c) || !valid_arrays(pass, nodes, pods, workloads))
        return PL_BAD_CALL;
    pass->now_ms = amount(pass->now_ms);
    pass->after_ms = amount(pass->after_ms);
    pass->empty_nodes = pass->empty_nodes && pass->pack; /* Spread would fill the node again */
    pass->over_count = pass->hot_count = pass->under_way = pass->cut_short = 0;
    pass->move_count = pass->blocked_count = 0;
    pass->starting = pass->trials = pass->heating = pass->unfinished = 0;
    pass->node = pass->asked.pod = PL_NONE;
    pass->largest = 0;
    const int32_t node_count = pass->node_count;
    const int32_t workload_count = pass->workload_count;
    for (int32_t i = 0; i < workload_count; i++) {
        workloads[i].first_replica = PL_NONE;
        workloads[i].planned = 0;
    }
    for (int32_t i = 0; i < node_count; i++) {
        read_node(&c, i);
        pli_judge_node(pass, &nodes[i]);
    }
    for (int32_t i = 0; i < workload_count; i++)
        pli_judge_workload(&c, &workloads[i]);
    for (int32_t i = 0; i < node_count; i++)
        pli_judge_emptying(&c, &nodes[i]);
    return PL_OK;
}

static bool choose_node(const struct cluster *c, int32_t cause)
{
    struct pl_move_pass *pass = c->pass;
    pass->node = cause == PL_CAUSE_HOT_NODE ? pli_next_hot_node(c) : pli_next_spare_node(c);
    if (pass->node == PL_NONE)
        return false;
    struct pl_move_node *node = &c->nodes[pass->node];
    node->visited = 1;
    node->history.looked_ms = pass->now_ms;
    pass->node_first_move = pass->move_count;
    pass->attempts = 0;
    pass->in_earnest = 1;
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
        c->pods[i].mark = MARK_NONE;
        c->pods[i].failures = 0;
    }
    return true;
}

static int32_t ask(const struct cluster *c, int32_t pod, int32_t cause, int32_t *ranks)
{
    c->pass->trials += c->pass->trials < INT32_MAX;
    c->pass->asked =
        (struct pl_move){pod, PL_NONE, cause, (c->pods[pod].facts & PL_POD_SURGES) != 0};
    c->pass->cpu_margin_bp =
        cause == PL_CAUSE_EMPTY_NODE ? pli_cpu_margin(&c->nodes[c->pods[pod].node]) : 0;
    pli_rank_nodes(c, ranks);
    return 1;
}

int32_t pl_ask_move(struct pl_move_pass *pass, struct pl_move_node *nodes, struct pl_move_pod *pods,
                    struct pl_move_workload *workloads, int32_t cause, int32_t *ranks)
{
    const struct cluster c = {pass, nodes, pods, workloads};
    if (!valid_cluster(&c) || (ranks == NULL && pass->node_count > 0) ||
        pass->asked.pod != PL_NONE || (cause != PL_CAUSE_HOT_NODE && cause != PL_CAUSE_EMPTY_NODE))
        return PL_BAD_CALL;
    while (pass->node != PL_NONE || choose_node(&c, cause)) {
        const int32_t pod =
            cause == PL_CAUSE_HOT_NODE ? pli_next_pod_to_relieve(&c) : pli_next_pod_to_empty(&c);
        if (pod != PL_NONE)
            return ask(&c, pod, cause, ranks);
        pass->node = PL_NONE;
    }
    return 0;
}

int32_t pl_ask_repair(struct pl_move_pass *pass, struct pl_move_node *nodes,
                      struct pl_move_pod *pods, struct pl_move_workload *workloads, int32_t pod,
                      int32_t *ranks)
{
    const struct cluster c = {pass, nodes, pods, workloads};
    if (!valid_cluster(&c) || ranks == NULL || pass->asked.pod != PL_NONE ||
        pass->node != PL_NONE || !valid_index(pod, pass->pod_count))
        return PL_BAD_CALL;
    pass->in_earnest = pods[pod].blocker == PL_BLOCKER_NONE;
    return ask(&c, pod, PL_CAUSE_UNKNOWN, ranks);
}

int32_t pl_answer_move(struct pl_move_pass *pass, struct pl_move_node *nodes,
                       struct pl_move_pod *pods, struct pl_move_workload *workloads,
                       struct pl_move answer)
{
    const struct cluster c = {pass, nodes, pods, workloads};
    if (!valid_cluster(&c) || !valid_index(answer.pod, pass->pod_count) ||
        answer.pod != pass->asked.pod ||
        (answer.target != PL_NONE && !valid_index(answer.target, pass->node_count)))
        return PL_BAD_CALL;
    struct pl_move_pod *pod = &pods[answer.pod];
    const bool emptying = pass->asked.cause == PL_CAUSE_EMPTY_NODE;
    pass->asked.pod = PL_NONE;
    if (!answer.surges) {
        pod->facts &= ~PL_POD_SURGES;
        pod->blocker = (int32_t)pli_own_blocker(pod, PL_CAUSE_UNKNOWN);
    }
    /* An emptying looks at the blockers once all of the node's pods have been tried. */
    if (answer.target == PL_NONE || pod->target != PL_NONE ||
        (!emptying && pli_blocker(&c, pod, answer.cause) != PL_BLOCKER_NONE)) {
        pod->mark = MARK_NO_ROOM;
        return 0;
    }
    pli_plan_move(&c, answer);
    return 1;
}
