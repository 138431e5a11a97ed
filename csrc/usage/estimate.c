/*
 * The estimate is what like pods use, the warm ones or else the young, or their start size if that
 * is larger. It is never above the limit, nor below the request but on trial.
 *
 * Like pods can mislead, so their use alone never holds a pod for ever. After maxHold it counts at
 * no more than their start size. If that finds no node, it is let in on trial, without the figures
 * that may not be true of it. Like pods go on trial one at a time, so that they cannot flood a
 * node, and what each then uses corrects the estimate of the next.
 */
#include "estimate.h"

#include "figures.h"

/* With nothing to go by: the figures that upstream's scores assume for a missing request. */
static const int64_t DEFAULT[PL_MEASURED] = {[PL_MEMORY] = INT64_C(200) << 20, [PL_CPU] = 100};

struct learned {
    int64_t amount;
    enum pl_estimate_source source;
    bool from_fallback;
};

static bool knows(const struct pl_like_usage *like, int32_t r)
{
    return like->warm[r] > 0 || like->start[r] > 0;
}

static struct learned of_present_pods(const struct pl_like_usage *like, int32_t r)
{
    return like->warm[r] > 0 ? (struct learned){amount(like->warm[r]), PL_FROM_WARM_PODS, false}
                             : (struct learned){amount(like->young[r]), PL_FROM_YOUNG_PODS, false};
}

static struct learned learn_from(const struct pl_like_usage *like, int32_t r, bool overdue)
{
    const struct learned present = of_present_pods(like, r);
    const int64_t start = amount(like->start[r]);
    const bool by_start = start > present.amount || (overdue && start > 0) ||
                          (start == present.amount && present.source == PL_FROM_YOUNG_PODS);
    return by_start ? (struct learned){start, PL_FROM_START_SIZE, false} : present;
}

/*
 * What still counts on trial. A service's start size does, since its revision will start the same
 * way again. A Job's does not, since each task may differ. Nor does the use of a single running
 * pod, which may be leaking.
 */
static struct learned learn_for_trial(const struct pl_pod_info *pod,
                                      const struct pl_like_usage *like, int32_t r)
{
    const struct learned own = learn_from(like, r, true);
    if (like->start[r] > 0 && !(pod->flags & PL_POD_RUNS_TO_END))
        return own;
    struct learned present = of_present_pods(like, r);
    present.amount = like->alone ? 0 : present.amount;
    return present.amount < own.amount ? present : own;
}

static struct learned learn(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                            int32_t r, enum leniency leniency)
{
    if (r == PL_MEMORY && pod->expected_memory > 0)
        return (struct learned){pod->expected_memory, PL_FROM_ANNOTATION, false};
    if (leniency == ON_TRIAL)
        return learn_for_trial(pod, &history->like, r);
    const struct learned own = learn_from(&history->like, r, leniency == OVERDUE);
    struct learned other = learn_from(&history->fallback, r, leniency == OVERDUE);
    other.from_fallback = true;
    return !knows(&history->like, r) && other.amount > own.amount ? other : own;
}

static int64_t within_limit(const struct pl_pod_info *pod, int32_t r, int64_t size)
{
    return pod->limit[r] > 0 ? least(amount(size), pod->limit[r]) : amount(size);
}

int64_t pli_known_peak(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                       int32_t r)
{
    if (r == PL_CPU)
        return within_limit(pod, r, history->workload.cpu_peak);
    const int64_t of_fallback = knows(&history->like, r) ? 0 : history->fallback.peak;
    const int64_t of_others = most(most(history->like.peak, history->workload.peak), of_fallback);
    return within_limit(pod, r, most(history->most_used, of_others));
}

int64_t pli_highest_peak(const struct pl_pod_info *pod, const struct pl_pod_history *history)
{
    return most(pli_known_peak(pod, history, PL_MEMORY),
                within_limit(pod, PL_MEMORY, most(history->workload.highest, pod->inherited.peak)));
}

struct pl_size pli_size(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                        int32_t r, enum leniency leniency)
{
    const int64_t request = amount(pod->request[r]);
    const struct learned learned = learn(pod, history, r, leniency);
    const bool declared = learned.source == PL_FROM_ANNOTATION;
    const struct pl_like_usage *like =
        knows(&history->like, r) ? &history->like : &history->fallback;
    const bool known = declared || knows(like, r);

    struct pl_size size = {.estimate = request, .source = PL_FROM_REQUEST};
    if (within_limit(pod, r, learned.amount) > request)
        size = (struct pl_size){.estimate = learned.amount,
                                .source = (int32_t)learned.source,
                                .from_fallback = learned.from_fallback};
    else if (request == 0)
        size = (struct pl_size){.estimate = DEFAULT[r], .source = PL_FROM_DEFAULT};
    /* Nor is a pod held for ever by a request that like pods have never come near. */
    if (leniency == ON_TRIAL && knows(&history->like, r))
        size.estimate = least(size.estimate, most(learn(pod, history, r, IN_TIME).amount,
                                                  pli_known_peak(pod, history, r)));
    size.estimate = within_limit(pod, r, size.estimate);
    size.likely =
        known && learned.amount > 0 ? least(learned.amount, size.estimate) : size.estimate;
    size.stated = declared ? size.estimate : least(request, size.estimate);
    /* A replacement is taken to grow as large as the pod that it replaces. */
    const int64_t inherited = within_limit(pod, r, pod->inherited.use[r]);
    size.estimate = most(size.estimate, inherited);
    size.likely = most(size.likely, inherited);
    size.stated = most(size.stated, inherited);
    size.evidence = most(size.stated, least(like->start[r], size.estimate));
    size.unknown = !known && (pod->limit[r] <= 0 || pod->limit[r] > size.estimate);

    /* CPU that is requested and not used is there for others, so it is no part of the peak. */
    size.peak = most(r == PL_CPU ? size.likely : size.estimate, pli_known_peak(pod, history, r));
    size.scored = most(size.peak, size.estimate);
    if (r == PL_MEMORY && !known)
        size.scored = most(size.peak, amount(pod->limit[r]));
    return size;
}

void pli_size_pending(const struct pl_settings *settings, const struct pl_pending_pod *pod,
                      struct pl_demand *demand, struct pl_size sizes[PL_MEASURED])
{
    demand->traits = pod->traits;
    demand->overdue = pli_past_max_hold(settings, demand->held_since_ms, demand->now_ms);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        sizes[r] = pli_size(&pod->info, &pod->history, r, demand->overdue ? OVERDUE : IN_TIME);
        demand->request[r] = amount(pod->info.request[r]);
        demand->estimate[r] = sizes[r].estimate;
    }
}

bool pli_size_for_trial(const struct pl_pending_pod *pod, const struct pl_demand *demand,
                        struct pl_size sizes[PL_MEASURED])
{
    const struct pl_pod_history *history = &pod->history;
    if (!demand->overdue ||
        demand->now_ms < most(history->like.trial_until_ms, history->fallback.trial_until_ms))
        return false;
    bool lowered = false;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const struct pl_size on_trial = pli_size(&pod->info, history, r, ON_TRIAL);
        if (on_trial.estimate < sizes[r].estimate) {
            sizes[r] = on_trial;
            lowered = true;
        }
    }
    return lowered;
}
