/* The one gate that every eviction passes, and what follows a move that did not help. */
#include "move.h"

enum {
    BUDGET_PAUSE_MS = 10 * 1000,
    SETBACK_PAUSE_MS = 60 * 1000,
    MAX_DOUBLINGS = 6,
    LONGEST_PAUSE_MS = SETBACK_PAUSE_MS << MAX_DOUBLINGS,
    REPAIRS_FORGOTTEN_MS = 2 * LONGEST_PAUSE_MS,
    REPAIRS_PER_REPLICA = 3
};

int64_t pli_back_off(int32_t *setbacks, int64_t now_ms)
{
    const int32_t doublings = clamp32(*setbacks, 0, MAX_DOUBLINGS);
    *setbacks = doublings + 1;
    return plus(now_ms, (int64_t)SETBACK_PAUSE_MS << doublings);
}

static void set_back(struct pl_workload_history *history, int64_t now_ms)
{
    history->pause_until_ms = pli_back_off(&history->setbacks, now_ms);
    history->over_budget = 0;
}

static bool is_whole(const struct pl_move_workload *w)
{
    const int32_t replicas = w->counts.replicas;
    return replicas > 0 && w->ready == replicas && !w->in_flux &&
           (w->desired <= 0 || w->desired == replicas);
}

static bool is_repair(int32_t cause)
{
    return cause == PL_CAUSE_PREFERENCE || cause == PL_CAUSE_SPREAD;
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

/* A workload that has just lost exactly one pod may have lost it to the last leader. */
static void adopt_move(const struct pl_move_pass *pass, struct pl_move_workload *w)
{
    const bool movable = w->asks || pass->hot_nodes || pass->empty_nodes;
    const int64_t wanted = w->desired > 0 ? w->desired : w->counts.replicas;
    if (movable && w->history.moved_ms <= 0 && w->disturbed_ms > 0 && w->ready == wanted - 1) {
        w->history.moved_ms = least(w->disturbed_ms, pass->now_ms);
        w->history.cause = PL_CAUSE_UNKNOWN;
    }
}

void pli_judge_workload(struct pl_move_pass *pass, struct pl_move_workload *w)
{
    struct pl_workload_history *history = &w->history;
    w->setback = 0;
    if (pass->new_leader)
        adopt_move(pass, w);
    if (history->moved_ms <= 0)
        return;
    /* Where no controller says how many it wants, the count must come back to what it was. */
    const bool replaced =
        is_whole(w) && (w->desired > 0 || w->counts.replicas >= history->before.replicas);
    if (!replaced && !w->deleted && pass->now_ms < plus(history->moved_ms, MOVE_TIMEOUT_MS)) {
        pass->under_way++;
        return;
    }
    history->moved_ms = 0;
    if (w->deleted || history->cause == PL_CAUSE_UNKNOWN)
        return;
    w->setback = !replaced || !helped(w);
    if (w->setback)
        set_back(history, pass->now_ms);
    else
        history->setbacks = 0;
}

enum pl_blocker pli_lasting_blocker(const struct pl_move_pod *pod)
{
    static const struct {
        enum pl_pod_fact fact;
        enum pl_blocker blocker;
    } NEVER[] = {
        {PL_POD_OF_NODE, PL_BLOCKER_OF_NODE},
        {PL_POD_LEAVING, PL_BLOCKER_LEAVING},
        {PL_POD_ARRIVING, PL_BLOCKER_ARRIVING},
        {PL_POD_OTHER_PROFILE, PL_BLOCKER_OTHER_PROFILE},
        {PL_POD_OPTED_OUT, PL_BLOCKER_OPTED_OUT},
        {PL_POD_NO_CONTROLLER, PL_BLOCKER_NO_CONTROLLER},
        {PL_POD_OF_JOB, PL_BLOCKER_JOB},
        {PL_POD_OF_GANG, PL_BLOCKER_GANG},
        {PL_POD_LOCAL_VOLUME, PL_BLOCKER_LOCAL_VOLUME},
        {PL_POD_PROTECTED, PL_BLOCKER_PROTECTED},
    };
    for (size_t i = 0; i < sizeof NEVER / sizeof NEVER[0]; i++)
        if (pod->facts & (int32_t)NEVER[i].fact)
            return NEVER[i].blocker;
    if (pod->workload == PL_NONE)
        return PL_BLOCKER_NO_CONTROLLER;
    if (pod->facts & PL_POD_ASKS_ITSELF)
        return PL_BLOCKER_NONE;
    if (pod->facts & PL_POD_UNKNOWN_CONTROLLER)
        return PL_BLOCKER_UNKNOWN_CONTROLLER;
    return pod->siblings < 2 ? PL_BLOCKER_LONE_REPLICA : PL_BLOCKER_NONE;
}

static enum pl_blocker passing_blocker(const struct pl_move_pass *pass,
                                       const struct pl_move_workload *w)
{
    if (pass->now_ms < w->history.pause_until_ms)
        return w->history.over_budget ? PL_BLOCKER_BUDGET : PL_BLOCKER_PAUSED;
    /* A workload that lacks a pod only because one is moving can be planned for. It queues. */
    return is_whole(w) || w->history.moved_ms > 0 ? PL_BLOCKER_NONE : PL_BLOCKER_NOT_WHOLE;
}

enum pl_blocker pli_blocker(const struct cluster *c, const struct pl_move_pod *pod)
{
    if (pod->blocker != PL_BLOCKER_NONE)
        return (enum pl_blocker)pod->blocker;
    return passing_blocker(c->pass, &c->workloads[pod->workload]);
}

bool pli_must_queue(const struct cluster *c, const struct pl_move_pod *pod)
{
    return pod->workload != PL_NONE && (c->workloads[pod->workload].history.moved_ms > 0 ||
                                        c->workloads[pod->workload].planned > 0);
}

static bool is_free(const struct pl_move_pass *pass, const struct pl_move_workload *w)
{
    return w->history.moved_ms <= 0 && passing_blocker(pass, w) == PL_BLOCKER_NONE;
}

bool pli_at_max_at_once(const struct pl_move_pass *pass)
{
    return (int64_t)pass->under_way + pass->starting >= pass->max_at_once;
}

int32_t pl_may_evict(const struct pl_move_pass *pass, const struct pl_move_pod *pods,
                     const struct pl_move_workload *workloads, int32_t pod)
{
    if (!valid_pass(pass) || pods == NULL || workloads == NULL ||
        !valid_index(pod, pass->pod_count))
        return PL_BAD_CALL;
    return pass->under_way < pass->max_at_once && pods[pod].blocker == PL_BLOCKER_NONE &&
           is_free(pass, &workloads[pods[pod].workload]);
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
    pass->dry_runs++; /* finding its misplaced pods costs as much as a dry run */
    workloads[workload].history.looked_ms = pass->now_ms;
    return 1;
}

static void start_move(struct pl_move_pass *pass, struct pl_move_node *source,
                       struct pl_move_workload *w, int32_t cause)
{
    struct pl_workload_history *history = &w->history;
    history->moved_ms = most(pass->now_ms, 1);
    history->before = w->counts;
    history->cause = cause;
    pass->under_way++;
    if (is_repair(cause)) {
        const bool rested = pass->now_ms > plus(history->repaired_ms, REPAIRS_FORGOTTEN_MS);
        history->repairs = rested ? 1 : clamp32(history->repairs, 0, INT32_MAX - 1) + 1;
        history->repaired_ms = pass->now_ms;
    }
    source->history.evicting = 1;
    source->history.relieving |= cause == PL_CAUSE_HOT_NODE;
    if (cause == PL_CAUSE_EMPTY_NODE)
        source->history.emptying_ms = most(pass->now_ms, 1);
}

int32_t pl_record_move(struct pl_move_pass *pass, struct pl_move_node *nodes,
                       const struct pl_move_pod *pods, struct pl_move_workload *workloads,
                       struct pl_move move, int32_t answer)
{
    if (!valid_pass(pass) || nodes == NULL || pods == NULL || workloads == NULL ||
        !valid_index(move.pod, pass->pod_count) || pods[move.pod].workload == PL_NONE)
        return PL_BAD_CALL;
    struct pl_move_workload *w = &workloads[pods[move.pod].workload];
    switch (answer) {
    case PL_EVICTED:
        if (!valid_index(move.target, pass->node_count))
            return PL_BAD_CALL;
        start_move(pass, &nodes[pods[move.pod].node], w, move.cause);
        nodes[move.target].history.spare_since_ms = 0; /* or the pod might move again at once */
        return PL_OK;
    case PL_OVER_BUDGET:
        w->history.pause_until_ms = plus(pass->now_ms, BUDGET_PAUSE_MS);
        w->history.over_budget = 1;
        return PL_OK;
    case PL_EVICTION_FAILED:
        set_back(&w->history, pass->now_ms);
        return PL_OK;
    default:
        return PL_BAD_CALL;
    }
}

int32_t pl_resume_pause(struct pl_move_workload *workload, int64_t until_ms, int32_t setbacks,
                        int64_t now_ms)
{
    if (workload == NULL)
        return PL_BAD_CALL;
    struct pl_workload_history *history = &workload->history;
    const bool credible = until_ms <= plus(now_ms, 2 * (int64_t)LONGEST_PAUSE_MS);
    const bool recent = plus(until_ms, LONGEST_PAUSE_MS) > now_ms;
    if (credible && recent && until_ms > history->pause_until_ms) {
        history->pause_until_ms = until_ms;
        history->setbacks = clamp32(setbacks, 0, MAX_DOUBLINGS + 1);
    }
    return PL_OK;
}
