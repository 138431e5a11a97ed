/* A pod that has nowhere to go: what holds it, and when that may change. */
#include "common/amount.h"
#include "headroom.h"
#include "usage/estimate.h"

enum { MAX_HEAT = 100 * WHOLE_BP };

int32_t pli_heat(const struct pl_settings *settings, const int64_t *table, struct pl_place at,
                 const struct pl_demand *demand)
{
    int64_t heat = 0;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        if (r == PL_CPU && settings->ceiling_bp[r] == 0)
            continue;
        const int64_t size = most(table_column(table, at.slots, TABLE_ALLOCATABLE + r)[at.slot], 1);
        const int64_t projected = size - table_column(table, at.slots, TABLE_TO_FULL + r)[at.slot];
        heat = most(heat, basis_points(plus(projected, demand->estimate[r]), size, MAX_HEAT));
    }
    return (int32_t)heat;
}

static int32_t first_of(int32_t reasons, const int32_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (reasons & order[i])
            return order[i];
    return 0;
}

/* The line comes first: those nodes are the ones that the pod wants and may have. */
static int32_t main_reason(int32_t reasons)
{
    static const int32_t ORDER[] = {PL_OVER_MEMORY, PL_OVER_CPU, PL_NOT_FIRST_CHOICE,
                                    PL_AT_SPLIT_MAX};
    return first_of(reasons, ORDER, sizeof ORDER / sizeof ORDER[0]);
}

/* A moment that has passed is no reason to retry, and would spin the scheduler. */
static void retry_by(struct pl_hold *hold, int64_t then_ms, int64_t now_ms)
{
    if (then_ms >= amount(now_ms))
        hold->retry_ms = least(hold->retry_ms, then_ms);
}

int32_t pl_diagnose(const struct pl_settings *settings, const int64_t *table, int32_t slots,
                    const struct pl_demand *demand, const uint8_t *refusals, struct pl_hold *hold)
{
    if (settings == NULL || table == NULL || demand == NULL || refusals == NULL || hold == NULL ||
        !valid_slots(slots))
        return PL_BAD_CALL;
    int32_t reasons = 0;
    int32_t least_heat = INT32_MAX;
    const int64_t *sampled_ms = table_column(table, slots, TABLE_SAMPLED_MS);
    hold->coolest = -1;
    hold->retry_ms = hold->wait_until_ms > 0 ? hold->wait_until_ms : PL_FOREVER;
    for (int32_t i = 0; i < slots; i++) {
        /* Where the pod's own rules bar a node, cooling would not help. */
        const int32_t barred = refusals[i] & (PL_AT_SPLIT_MAX | PL_NOT_FIRST_CHOICE);
        const int32_t over = barred ? 0 : refusals[i] & (PL_OVER_MEMORY | PL_OVER_CPU);
        reasons |= (barred & PL_AT_SPLIT_MAX ? PL_AT_SPLIT_MAX : barred) | over;
        if (!over)
            continue;
        /* If no newer figure comes, this one goes stale and refuses nothing. */
        retry_by(hold, plus(sampled_ms[i], settings->max_age_ms) + 1, demand->now_ms);
        const int32_t heat = pli_heat(settings, table, (struct pl_place){i, slots}, demand);
        if (heat < least_heat) {
            least_heat = heat;
            hold->coolest = i;
        }
    }
    hold->reason = main_reason(reasons);
    if (hold->coolest < 0)
        hold->line_since_ms = 0;
    else if (hold->line_since_ms <= 0)
        hold->line_since_ms = demand->now_ms;
    if (hold->line_since_ms > 0 && settings->max_hold_ms != PL_FOREVER)
        retry_by(hold, plus(hold->line_since_ms, settings->max_hold_ms), demand->now_ms);
    return PL_OK;
}

int32_t pl_worth_waiting(struct pl_survey survey)
{
    const bool may_scale_from_zero = survey.in_service == 0 && !survey.pinned;
    return survey.usable > 0 || may_scale_from_zero;
}

int32_t pl_has_room(const struct pl_settings *settings, const int64_t *table, int32_t slots,
                    const struct pl_pending_pod *pod, int64_t now_ms, const uint64_t *refused,
                    int32_t words)
{
    if (settings == NULL || table == NULL || !valid_slots(slots) || pod == NULL || words < 0 ||
        (refused == NULL && words > 0))
        return PL_BAD_CALL;
    const struct table nodes = {table, slots};
    struct pl_size sizes[PL_MEASURED];
    struct pl_demand demand = {.now_ms = now_ms, .held_since_ms = pod->held_since_ms};
    pli_size_pending(settings, pod, &demand, sizes);
    (void)pli_size_for_trial(pod, &demand, sizes);
    const struct newcomer newcomer = {&demand, sizes, BY_ESTIMATE};
    for (int32_t slot = 0; slot < slots && slot / 64 < words; slot++) {
        if ((refused[slot / 64] >> slot % 64 & 1) &&
            cell(&nodes, TABLE_ROOM, slot) != ROOM_NO_NODE &&
            !(pli_line_verdict(settings, &nodes, slot, &newcomer) & PL_CURABLE))
            return 1;
    }
    return 0;
}

int32_t pl_reason(uint8_t verdict)
{
    /* First those that no eviction can cure. */
    static const int32_t ORDER[] = {PL_AT_SPLIT_MAX, PL_NOT_FIRST_CHOICE, PL_RULED_OUT,
                                    PL_OVER_MEMORY, PL_OVER_CPU};
    return first_of(verdict, ORDER, sizeof ORDER / sizeof ORDER[0]);
}
