/* The one gate that every move passes, and what follows a move that did not help. */
#include "move.h"

enum {
    BUDGET_PAUSE_MS = 10 * 1000,
    SETBACK_PAUSE_MS = 60 * 1000,
    MAX_DOUBLINGS = 6,
    LONGEST_PAUSE_MS = SETBACK_PAUSE_MS << MAX_DOUBLINGS,
    NO_SURGE_MS = 3600 * 1000,
    REPAIRS_FORGOTTEN_MS = 2 * LONGEST_PAUSE_MS,
    REPAIRS_PER_REPLICA = 3
};

void pli_back_off(struct pl_pause *pause, int64_t now_ms)
{
    const int64_t doublings = least(amount(pause->setbacks), MAX_DOUBLINGS);
    *pause = (struct pl_pause){plus(now_ms, (int64_t)SETBACK_PAUSE_MS << doublings), doublings + 1};
}

static void set_back(struct pl_workload_history *history, int64_t now_ms)
{
    pli_back_off(&history->pause, now_ms);
    history->over_budget = 0;
}

static bool is_repair(int32_t cause)
{
    return cause == PL_CAUSE_PREFERENCE || cause == PL_CAUSE_SPREAD || cause == PL_CAUSE_APART;
}

static bool helped(const struct pl_move_workload *w)
{
    const struct pl_workload_history *history = &w->history;
    if (history->cause == PL_CAUSE_SPLIT)
        return w->counts.owed < history->before.owed;
    /* Moves that each look right, and never end, mean that something else keeps undoing them. */
    if (is_repair(history->cause))
        return w->counts.at_target > history->before.at_target &&
               history->repairs <= REPAIRS_PER_REPLICA * (int64_t)w->counts.replicas;
    return w->counts.at_source < history->before.at_source;
}

/*
 * A pod that waits for its replacement is a move, whoever began it. And a workload that has just
 * lost exactly one pod may have lost it to the last leader.
 */
static void adopt_move(const struct pl_move_pass *pass, struct pl_move_workload *w)
{
    const bool movable = w->asks || pass->hot_nodes || pass->empty_nodes;
    const int64_t wanted = w->desired > 0 ? w->desired : w->counts.replicas;
    const bool lost_a_pod = movable && w->disturbed_ms > 0 && w->ready == wanted - 1;
    if (w->old_pod_runs || (pass->new_leader && lost_a_pod)) {
        w->history.moved_ms = w->history.last_moved_ms =
            most(least(w->disturbed_ms, pass->now_ms), 1);
        w->history.cause = PL_CAUSE_UNKNOWN;
    }
}

/* An old pod that is slow to stop does not make the move a failure. */
static bool is_replaced(const struct pl_move_workload *w)
{
    /* Where no controller says how many it wants, the count must come back to what it was. */
    const int32_t wanted = w->desired > 0 ? w->desired : w->history.before.replicas;
    return !w->old_pod_runs && w->ready > 0 && w->ready == w->counts.replicas && w->ready >= wanted;
}

/* The next pod of the node would only come back too. */
static void pause_source(const struct pl_move_pass *pass, struct pl_move_node *source,
                         int32_t cause)
{
    if (cause == PL_CAUSE_EMPTY_NODE)
        pli_give_up_emptying(pass, source);
    if (cause == PL_CAUSE_HOT_NODE && pass->now_ms >= source->history.relief_pause.until_ms)
        pli_back_off(&source->history.relief_pause, pass->now_ms);
}

static void judge_move(const struct cluster *c, struct pl_move_workload *w)
{
    struct pl_move_pass *pass = c->pass;
    struct pl_workload_history *history = &w->history;
    const bool replaced = is_replaced(w);
    if (!replaced && !w->deleted && pass->now_ms < plus(history->moved_ms, PL_MOVE_TIMEOUT_MS)) {
        pass->under_way++;
        return;
    }
    history->moved_ms = 0;
    if (w->deleted || (history->cause == PL_CAUSE_UNKNOWN && !w->old_pod_runs))
        return;
    w->setback = !replaced || !helped(w);
    if (!w->setback)
        history->pause.setbacks = 0;
    if (w->setback && replaced && w->source != PL_NONE)
        pause_source(pass, &c->nodes[w->source], history->cause);
}

void pli_judge_workload(const struct cluster *c, struct pl_move_workload *w)
{
    struct pl_workload_history *history = &w->history;
    w->setback = 0;
    if (history->moved_ms <= 0)
        adopt_move(c->pass, w);
    if (history->moved_ms > 0)
        judge_move(c, w);
    const int64_t no_gain_since_ms =
        w->source != PL_NONE ? c->nodes[w->source].no_gain_since_ms : 0;
    w->setback |= history->cause == PL_CAUSE_HOT_NODE && no_gain_since_ms > 0 &&
                  history->last_moved_ms >= no_gain_since_ms &&
                  c->pass->now_ms >= history->pause.until_ms;
    if (w->setback)
        set_back(history, c->pass->now_ms);
}

bool pli_must_queue(const struct cluster *c, const struct pl_move_pod *pod)
{
    return pod->workload != PL_NONE && (c->workloads[pod->workload].history.moved_ms > 0 ||
                                        c->workloads[pod->workload].planned > 0);
}

static bool is_free(const struct pl_move_pass *pass, const struct pl_move_workload *w)
{
    return w->history.moved_ms <= 0 && pli_workload_blocker(pass, w) == PL_BLOCKER_NONE;
}

bool pli_at_max_at_once(const struct pl_move_pass *pass)
{
    return (int64_t)pass->under_way + pass->starting >= pass->max_at_once;
}

int32_t pl_may_move(const struct pl_move_pass *pass, const struct pl_move_pod *pods,
                    const struct pl_move_workload *workloads, struct pl_move move)
{
    if (!valid_pass(pass) || pods == NULL || workloads == NULL ||
        !valid_index(move.pod, pass->pod_count))
        return PL_BAD_CALL;
    struct pl_move_pod pod = pods[move.pod];
    if (!move.surges)
        pod.facts &= ~PL_POD_SURGES;
    return pass->under_way < pass->max_at_once &&
           pli_own_blocker(&pod, move.cause) == PL_BLOCKER_NONE &&
           is_free(pass, &workloads[pod.workload]);
}

int32_t pl_due_workloads(const struct pl_move_pass *pass, const struct pl_move_workload *workloads,
                         int64_t *due)
{
    if (!valid_pass(pass) || (pass->workload_count > 0 && (workloads == NULL || due == NULL)))
        return PL_BAD_CALL;
    int32_t count = 0;
    for (int32_t i = 0; i < pass->workload_count; i++) {
        const struct pl_move_workload *w = &workloads[i];
        const int64_t waited_ms =
            least(amount(pass->now_ms - amount(w->history.looked_ms)), YEAR_MS);
        if (w->asks && w->planned == 0 && is_free(pass, w))
            due[count++] = sort_key(-waited_ms, i);
    }
    pli_sort_indexes(due, count, NULL, NULL);
    return count;
}

int32_t pl_may_look(struct pl_move_pass *pass, struct pl_move_workload *workloads, int32_t workload)
{
    if (!valid_pass(pass) || workloads == NULL || !valid_index(workload, pass->workload_count))
        return PL_BAD_CALL;
    if (pli_at_max_at_once(pass) || !has_time(pass))
        return 0;
    pass->trials++; /* finding its misplaced pods costs as much as a trial */
    workloads[workload].history.looked_ms = pass->now_ms;
    return 1;
}

static void start_move(struct pl_move_pass *pass, struct pl_move_workload *w, int32_t cause)
{
    struct pl_workload_history *history = &w->history;
    history->moved_ms = history->last_moved_ms = most(pass->now_ms, 1);
    history->before = w->counts;
    history->cause = cause;
    pass->under_way++;
    if (is_repair(cause)) {
        const bool rested = pass->now_ms > plus(history->repaired_ms, REPAIRS_FORGOTTEN_MS);
        history->repairs = rested ? 1 : clamp32(history->repairs, 0, INT32_MAX - 1) + 1;
        history->repaired_ms = pass->now_ms;
    }
}

static void end_move(struct pl_move_pass *pass, struct pl_workload_history *history)
{
    pass->under_way -= history->moved_ms > 0;
    history->moved_ms = 0;
}

int32_t pl_record_move(struct pl_move_pass *pass, struct pl_move_node *nodes,
                       const struct pl_move_pod *pods, struct pl_move_workload *workloads,
                       struct pl_move move, int32_t answer)
{
    if (!valid_pass(pass) || nodes == NULL || pods == NULL || workloads == NULL ||
        !valid_index(move.pod, pass->pod_count) || pods[move.pod].workload == PL_NONE)
        return PL_BAD_CALL;
    const struct pl_move_pod *pod = &pods[move.pod];
    struct pl_workload_history *history = &workloads[pod->workload].history;
    switch (answer) {
    case PL_MOVE_STARTED:
        if (!valid_index(move.target, pass->node_count))
            return PL_BAD_CALL;
        start_move(pass, &workloads[pod->workload], move.cause);
        pli_note_departure(pass, &nodes[pod->node], pod, move.cause);
        nodes[move.target].history.spare_since_ms = 0; /* or the pod might move again at once */
        return PL_OK;
    case PL_MOVE_OVER_BUDGET:
        history->pause.until_ms = plus(pass->now_ms, BUDGET_PAUSE_MS);
        history->over_budget = 1;
        return PL_OK;
    case PL_MOVE_FAILED:
        end_move(pass, history);
        set_back(history, pass->now_ms);
        return PL_OK;
    case PL_MOVE_CANNOT_SURGE:
        end_move(pass, history);
        history->no_surge_until_ms = plus(pass->now_ms, NO_SURGE_MS);
        return PL_OK;
    default:
        return PL_BAD_CALL;
    }
}

int32_t pl_resume_pause(struct pl_move_workload *workload, struct pl_pause pause, int64_t now_ms)
{
    if (workload == NULL)
        return PL_BAD_CALL;
    const bool credible = pause.until_ms <= plus(now_ms, 2 * (int64_t)LONGEST_PAUSE_MS);
    const bool recent = plus(pause.until_ms, LONGEST_PAUSE_MS) > now_ms;
    if (credible && recent && pause.until_ms > workload->history.pause.until_ms)
        workload->history.pause =
            (struct pl_pause){pause.until_ms, least(amount(pause.setbacks), MAX_DOUBLINGS + 1)};
    return PL_OK;
}
