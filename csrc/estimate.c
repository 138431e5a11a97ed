/*
 * The estimate is what like pods use: the warm ones, else the larger of the young ones and the
 * remembered start size. It is never below the request, nor above the limit.
 */
#include "estimate.h"

/* With nothing to go by: the figures that upstream's scores assume for a missing request. */
static const int64_t DEFAULT[PL_MEASURED] = {[PL_MEMORY] = INT64_C(200) << 20, [PL_CPU] = 100};

struct learned {
    int64_t amount, start;
    enum pl_estimate_source source;
    bool from_fallback;
};

static bool knows(const struct pl_like_usage *like, int32_t r)
{
    return like->warm[r] > 0 || like->start[r] > 0;
}

static struct learned learn_from(const struct pl_like_usage *like, int32_t r)
{
    const int64_t start = amount(like->start[r]);
    if (like->warm[r] > 0)
        return (struct learned){amount(like->warm[r]), start, PL_FROM_WARM_PODS, false};
    if (like->young[r] > start)
        return (struct learned){amount(like->young[r]), start, PL_FROM_YOUNG_PODS, false};
    return (struct learned){start, start, PL_FROM_START_SIZE, false};
}

/* After maxHold, neither an old revision's size nor a leak may keep a pod out. */
static struct learned learn(const struct pl_pod_history *history, int32_t r, bool overdue)
{
    struct learned learned = learn_from(&history->like, r);
    if (!knows(&history->like, r) && (history->look_alikes || !overdue)) {
        const struct learned other = learn_from(&history->fallback, r);
        if (other.amount > learned.amount)
            learned = (struct learned){other.amount, 0, other.source, true};
        learned.start = other.start;
    }
    if (overdue && learned.start > 0 && learned.amount > learned.start) {
        learned.amount = learned.start;
        learned.source = PL_FROM_START_SIZE;
    }
    return learned;
}

static int64_t within_limit(const struct pl_pod_info *pod, int32_t r, int64_t size)
{
    return pod->limit[r] > 0 ? least(amount(size), pod->limit[r]) : amount(size);
}

int64_t pli_known_peak(const struct pl_pod_info *pod, const struct pl_pod_history *history)
{
    const int64_t of_like = knows(&history->like, PL_MEMORY)
                                ? history->like.peak
                                : most(history->like.peak, history->fallback.peak);
    return within_limit(pod, PL_MEMORY, most(history->most_used, of_like));
}

struct pl_size pli_size(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                        int32_t r, bool overdue)
{
    const int64_t request = amount(pod->request[r]);
    const bool declared = r == PL_MEMORY && pod->expected_memory > 0;
    const struct learned learned =
        declared ? (struct learned){pod->expected_memory, 0, PL_FROM_ANNOTATION, false}
                 : learn(history, r, overdue);

    struct pl_size size = {.estimate = request, .source = PL_FROM_REQUEST};
    if (within_limit(pod, r, learned.amount) > request)
        size = (struct pl_size){.estimate = learned.amount,
                                .source = (int32_t)learned.source,
                                .from_fallback = learned.from_fallback};
    else if (request == 0)
        size = (struct pl_size){.estimate = DEFAULT[r], .source = PL_FROM_DEFAULT};
    size.estimate = within_limit(pod, r, size.estimate);
    size.stated = declared ? size.estimate : least(request, size.estimate);
    size.evidence = most(size.stated, least(learned.start, size.estimate));

    /* CPU is shared out and not run out of, and its peaks seldom meet, so only memory has one. */
    size.peak = size.scored = size.estimate;
    if (r == PL_MEMORY) {
        size.peak = size.scored = most(size.estimate, pli_known_peak(pod, history));
        if (!declared && !knows(&history->like, r) && !knows(&history->fallback, r))
            size.scored = most(size.peak, amount(pod->limit[r]));
    }
    return size;
}

bool pli_past_max_hold(const struct pl_settings *settings, int64_t since_ms, int64_t now_ms)
{
    return since_ms > 0 && amount(now_ms) - amount(since_ms) >= settings->max_hold_ms;
}

void pli_size_pending(const struct pl_settings *settings, const struct pl_pending_pod *pod,
                      struct pl_demand *demand, struct pl_size sizes[PL_MEASURED])
{
    demand->traits = pod->traits;
    demand->overdue = pli_past_max_hold(settings, demand->held_since_ms, demand->now_ms);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        sizes[r] = pli_size(&pod->info, &pod->history, r, demand->overdue);
        demand->request[r] = amount(pod->info.request[r]);
        demand->estimate[r] = sizes[r].estimate;
    }
}
