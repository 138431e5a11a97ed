#include "figures.h"

#include "common/amount.h"

enum {
    /* Swap, or a capacity that is out of date, can put a true figure past capacity. One past this
       bound is an error. */
    CREDIBLE_MULTIPLE = 4,
    MOST_DRIFT_BP = 100 /* of a node's clock against the scheduler's */
};

bool pli_credible(const struct pl_usage *usage, const int64_t capacity[PL_MEASURED])
{
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const bool absurd =
            capacity[r] > 0 && usage->amount[r] > CREDIBLE_MULTIPLE * amount(capacity[r]);
        if (usage->amount[r] < 0 || absurd)
            return false;
    }
    return usage->at_ms > 0;
}

/* A figure from the far future is a broken clock, and would otherwise never go stale. */
bool pli_fresh(const struct pl_settings *settings, int64_t at_ms, int64_t now_ms)
{
    const int64_t age_ms = amount(now_ms) - amount(at_ms);
    return at_ms > 0 && most(age_ms, -age_ms) <= amount(settings->max_age_ms);
}

/* Figures come by name, so one from before the pod was admitted is its predecessor's. */
bool pli_measured(const struct pl_pod_info *pod, const int64_t node_capacity[PL_MEASURED])
{
    const int64_t since_ms = pod->admitted_ms > 0 ? pod->admitted_ms : pod->first_start_ms;
    return since_ms > 0 && pod->usage.at_ms >= since_ms && pli_credible(&pod->usage, node_capacity);
}

/* By the figure's time, not the clock's: an early figure does not become a warm one with age. */
bool pli_warm(const struct pl_settings *settings, const struct pl_pod_info *pod)
{
    return pod->last_start_ms > 0 &&
           amount(pod->usage.at_ms) - amount(pod->last_start_ms) >= settings->warm_up_ms;
}

bool pli_past_max_hold(const struct pl_settings *settings, int64_t since_ms, int64_t now_ms)
{
    return since_ms > 0 && amount(now_ms) - amount(since_ms) >= settings->max_hold_ms;
}

bool pli_crash_looping(const struct pl_settings *settings, const struct pl_pod_info *pod,
                       bool measured, int64_t warm_ms, int64_t now_ms)
{
    if (pod->crashed_ms <= 0)
        return false;
    const bool recovered = measured ? pli_warm(settings, pod)
                                    : pod->last_start_ms > 0 &&
                                          now_ms >= plus(pod->last_start_ms, settings->warm_up_ms);
    /* A status tells only of the last crash. If a long run came before it, it was the first. */
    const bool first_crash = pod->crashed_ms >= plus(pod->last_run_ms, settings->warm_up_ms);
    const int64_t since_ms = most(most(pod->bound_ms, warm_ms), first_crash ? pod->crashed_ms : 0);
    return !recovered && pli_past_max_hold(settings, since_ms, now_ms);
}

/*
 * A figure from before the node was created is of an earlier node with its name, unless the node's
 * clock is behind. The two differ in that only a living node's figures go on coming.
 */
static void note_new_figure(int64_t at_ms, int64_t now_ms, struct pl_node_clock *clock)
{
    const int64_t last_ms = amount(clock->at_ms);
    const int64_t age_ms = now_ms - at_ms;
    const bool follows = last_ms > 0 && at_ms > last_ms;
    const int64_t drift_ms = share_of(amount(at_ms - last_ms), MOST_DRIFT_BP);
    clock->lag_ms =
        follows ? least(least(clock->lag_ms, PL_MAX_AMOUNT) + drift_ms, age_ms) : age_ms;
    clock->own = clock->own || follows || at_ms >= clock->created_ms;
    clock->at_ms = at_ms;
}

int32_t pl_accept_figure(const struct pl_settings *settings, const struct pl_usage *usage,
                         const int64_t capacity[PL_MEASURED], struct pl_node_clock *clock,
                         struct pl_cluster *cluster)
{
    if (settings == NULL || usage == NULL || capacity == NULL || clock == NULL || cluster == NULL)
        return PL_BAD_CALL;
    if (!pli_credible(usage, capacity) || usage->at_ms == clock->inherited_ms) {
        clock->own = 0;
        return 0;
    }
    const int64_t at_ms = amount(usage->at_ms);
    if (at_ms != clock->at_ms)
        note_new_figure(at_ms, amount(cluster->now_ms), clock);
    else if (at_ms >= clock->created_ms)
        clock->own = 1;
    if (clock->own && pli_fresh(settings, at_ms, cluster->now_ms))
        cluster->sampled_ms = most(cluster->sampled_ms, least(at_ms, cluster->now_ms));
    return clock->own;
}

int32_t pl_is_fresh(const struct pl_settings *settings, const struct pl_node_clock *clock,
                    int64_t now_ms)
{
    if (settings == NULL || clock == NULL)
        return PL_BAD_CALL;
    return clock->own && pli_fresh(settings, clock->at_ms, now_ms);
}

/* The time is put on the node's clock, or a slow one would date every new figure before it. */
int32_t pl_depart(const struct pl_node_clock *clock, int64_t now_ms, struct pl_pod_info *pod)
{
    if (clock == NULL || pod == NULL)
        return PL_BAD_CALL;
    pod->node_seen_ms = clock->own ? clock->at_ms : 0;
    pod->left_ms = amount(amount(now_ms) - most(clock->lag_ms, -PL_MAX_AMOUNT));
    return PL_OK;
}

bool pli_still_in_figure(const struct pl_pod_info *pod, int64_t node_at_ms)
{
    static const int64_t ANY_CAPACITY[PL_MEASURED] = {0};
    const bool taken_before_it_left =
        node_at_ms == pod->node_seen_ms ||
        (node_at_ms > pod->node_seen_ms && plus(node_at_ms, TIMESTAMP_STEP_MS) <= pod->left_ms);
    return pod->node_seen_ms > 0 && taken_before_it_left && pli_measured(pod, ANY_CAPACITY) &&
           pod->first_start_ms <= node_at_ms;
}

int32_t pl_still_in_figure(const struct pl_pod_info *pod, int64_t node_at_ms)
{
    return pod != NULL ? pli_still_in_figure(pod, node_at_ms) : PL_BAD_CALL;
}
