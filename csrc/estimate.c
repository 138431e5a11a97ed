#include "estimate.h"

#include <stddef.h>

#include "amount.h"

/* With nothing to go by: the figures that upstream's scores assume for a missing request. */
static const int64_t GUESS[PL_MEASURED] = {[PL_MEMORY] = INT64_C(200) << 20, [PL_CPU] = 100};

/* Swap and stale capacities can take a true figure past capacity, but not this far. */
enum { CREDIBLE_MULTIPLE = 4 };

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

/* Figures come by name, so one from before the pod was admitted is its predecessor's. */
bool pli_measured(const struct pl_pod *pod)
{
    const int64_t since_ms = pod->admitted_ms > 0 ? pod->admitted_ms : pod->first_start_ms;
    return since_ms > 0 && pod->usage.at_ms >= since_ms &&
           pli_credible(&pod->usage, pod->node_capacity);
}

/* By the figure's time, not the clock's: an early figure does not ripen by being kept. */
bool pli_warm(const struct pl_settings *settings, const struct pl_pod *pod)
{
    return pod->last_start_ms > 0 &&
           amount(pod->usage.at_ms) - amount(pod->last_start_ms) >= settings->warm_up_ms;
}

static int64_t learned(const struct pl_pod *pod, int32_t r, bool overdue)
{
    if (pod->own.warm[r] > 0)
        return pod->own.warm[r];
    if (overdue)
        return pod->own.young[r];
    const int64_t family = pod->family.warm[r] > 0 ? pod->family.warm[r] : pod->family.young[r];
    return most(pod->own.young[r], family);
}

int64_t pli_estimate(const struct pl_pod *pod, int32_t resource, bool overdue)
{
    if (resource == PL_MEMORY && pod->expected_memory > 0)
        return amount(pod->expected_memory);
    int64_t estimate = amount(most(pod->request[resource], learned(pod, resource, overdue)));
    if (estimate == 0)
        estimate = GUESS[resource];
    return pod->limit[resource] > 0 ? least(estimate, pod->limit[resource]) : estimate;
}

int32_t pl_estimate(const struct pl_settings *settings, const struct pl_pod *pod,
                    struct pl_demand *demand)
{
    if (settings == NULL || pod == NULL || demand == NULL)
        return PL_BAD_CALL;
    const int64_t held_ms = amount(demand->now_ms) - amount(demand->held_since_ms);
    demand->overdue = demand->held_since_ms > 0 && held_ms >= settings->max_hold_ms;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        demand->request[r] = amount(pod->request[r]);
        demand->estimate[r] = pli_estimate(pod, r, demand->overdue);
    }
    return PL_OK;
}

/* Bisects the range of values, so the time is linear whatever their order. */
static int64_t upper_median(const int64_t *values, int32_t count)
{
    int64_t low = PL_MAX_AMOUNT;
    int64_t high = 0;
    for (int32_t i = 0; i < count; i++) {
        low = least(low, values[i]);
        high = most(high, values[i]);
    }
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        int64_t below = low;
        int64_t above = high;
        int32_t at_most = 0;
        for (int32_t i = 0; i < count; i++) {
            const bool lower = values[i] <= middle;
            at_most += lower;
            below = lower ? most(below, values[i]) : below;
            above = lower ? above : least(above, values[i]);
        }
        if (at_most > count / 2)
            high = below;
        else
            low = above;
    }
    return high;
}

int32_t pl_learn(const struct pl_settings *settings, const struct pl_pod *pods, int32_t count,
                 int64_t *scratch, struct pl_lesson *lesson)
{
    if (settings == NULL || lesson == NULL || count < 0 ||
        (count > 0 && (pods == NULL || scratch == NULL)))
        return PL_BAD_CALL;
    struct pl_lesson found = {0};
    int32_t measured = 0;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        int32_t warm = 0;
        measured = 0;
        for (int32_t i = 0; i < count; i++) {
            if (!pli_measured(&pods[i]))
                continue;
            measured++;
            /* At least 1, because 0 means that nothing was learned. */
            const int64_t used = most(amount(pods[i].usage.amount[r]), 1);
            /* Young pods are still growing, so the largest is the nearest to the truth. */
            if (pli_warm(settings, &pods[i]))
                scratch[warm++] = used;
            else
                found.young[r] = most(found.young[r], used);
        }
        found.warm[r] = upper_median(scratch, warm);
    }
    if (measured > 0)
        *lesson = found;
    return measured;
}
