/* What keeps a pod where it is. */
#include "move.h"

bool pli_is_whole(const struct pl_move_workload *w)
{
    const int32_t replicas = w->counts.replicas;
    return replicas > 0 && w->ready == replicas && !w->in_flux && !w->old_pod_runs &&
           (w->desired <= 0 || w->desired == replicas);
}

enum pl_blocker pli_own_blocker(const struct pl_move_pod *pod, int32_t cause)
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
        {PL_POD_SHARED_VOLUME, PL_BLOCKER_SHARED_VOLUME},
        {PL_POD_CLAIMS_DEVICE, PL_BLOCKER_DEVICE},
        {PL_POD_PROTECTED, PL_BLOCKER_PROTECTED},
        {PL_POD_BUDGET_FORBIDS, PL_BLOCKER_BUDGET_FORBIDS},
    };
    for (size_t i = 0; i < sizeof NEVER / sizeof NEVER[0]; i++)
        if (pod->facts & (int32_t)NEVER[i].fact)
            return NEVER[i].blocker;
    const bool surges = pod->facts & PL_POD_SURGES;
    const bool asks = pod->facts & PL_POD_ASKS_ITSELF;
    const bool emptying = cause == PL_CAUSE_EMPTY_NODE;
    if (pod->workload == PL_NONE)
        return PL_BLOCKER_NO_CONTROLLER;
    if ((pod->facts & PL_POD_BUDGET_NEEDS_SURGE) && !surges)
        return PL_BLOCKER_BUDGET_FORBIDS;
    if ((pod->facts & PL_POD_UNKNOWN_CONTROLLER) && !asks)
        return PL_BLOCKER_UNKNOWN_CONTROLLER;
    /* An autoscaler's drain would move a lone replica too, and would not wait for the new one. */
    if (pod->siblings < 2 && !asks && !(surges && emptying))
        return PL_BLOCKER_LONE_REPLICA;
    if (pod->facts & PL_POD_EMPTY_DIR)
        return PL_BLOCKER_EMPTY_DIR;
    return emptying && (pod->facts & PL_POD_UNMEASURED) ? PL_BLOCKER_UNMEASURED : PL_BLOCKER_NONE;
}

enum pl_blocker pli_workload_blocker(const struct pl_move_pass *pass,
                                     const struct pl_move_workload *w)
{
    if (pass->now_ms < w->history.pause.until_ms)
        return w->history.over_budget ? PL_BLOCKER_BUDGET : PL_BLOCKER_PAUSED;
    /* A workload that lacks a pod only because one is moving can be planned for. It queues. */
    return pli_is_whole(w) || w->history.moved_ms > 0 ? PL_BLOCKER_NONE : PL_BLOCKER_NOT_WHOLE;
}

enum pl_blocker pli_blocker(const struct cluster *c, const struct pl_move_pod *pod, int32_t cause)
{
    const enum pl_blocker own = pli_own_blocker(pod, cause);
    return own != PL_BLOCKER_NONE ? own
                                  : pli_workload_blocker(c->pass, &c->workloads[pod->workload]);
}
