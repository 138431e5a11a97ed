/* A pod that has nowhere to go: what holds it, and when that may change. */
#include "amount.h"
#include "board.h"

int32_t pli_heat(const struct pl_settings *settings, const int64_t *board, struct pl_place at,
                 const struct pl_demand *demand)
{
    int64_t heat = 0;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        if (r == PL_CPU && settings->ceiling_bp[r] == 0)
            continue;
        const int64_t size = most(board_column(board, at.slots, BOARD_ALLOCATABLE + r)[at.slot], 1);
        const int64_t projected = size - board_column(board, at.slots, BOARD_TO_FULL + r)[at.slot];
        const int64_t hundredfold = 100 * plus(projected, demand->estimate[r]);
        const int64_t percent = least(hundredfold / size, WHOLE_BP);
        heat = most(heat, 100 * percent + 100 * (hundredfold % size) / size);
    }
    return (int32_t)heat;
}

/* The line comes first: those nodes are the ones that the pod wants and may have. */
static int32_t main_reason(int32_t reasons)
{
    static const int32_t ORDER[] = {PL_OVER_MEMORY, PL_OVER_CPU, PL_NOT_FIRST_CHOICE,
                                    PL_AT_SPLIT_MAX};
    for (size_t i = 0; i < sizeof ORDER / sizeof ORDER[0]; i++)
        if (reasons & ORDER[i])
            return ORDER[i];
    return 0;
}

static int64_t retry_at(const struct pl_settings *settings, const struct pl_hold *hold,
                        int64_t now_ms)
{
    int64_t retry_ms = hold->wait_until_ms > 0 ? hold->wait_until_ms : PL_FOREVER;
    if (hold->line_since_ms > 0 && settings->max_hold_ms != PL_FOREVER) {
        const int64_t overdue_ms = plus(hold->line_since_ms, settings->max_hold_ms);
        if (overdue_ms >= now_ms)
            retry_ms = least(retry_ms, overdue_ms);
    }
    return retry_ms;
}

int32_t pl_diagnose(const struct pl_settings *settings, const int64_t *board, int32_t slots,
                    const struct pl_demand *demand, const uint8_t *refusals, struct pl_hold *hold)
{
    if (settings == NULL || board == NULL || demand == NULL || refusals == NULL || hold == NULL ||
        !valid_slots(slots))
        return PL_BAD_CALL;
    int32_t reasons = 0;
    int32_t least_heat = INT32_MAX;
    hold->coolest = -1;
    for (int32_t i = 0; i < slots; i++) {
        /* Where the pod's own rules bar a node, cooling would not help. */
        const int32_t barred = refusals[i] & (PL_AT_SPLIT_MAX | PL_NOT_FIRST_CHOICE);
        const int32_t over = barred ? 0 : refusals[i] & (PL_OVER_MEMORY | PL_OVER_CPU);
        reasons |= (barred & PL_AT_SPLIT_MAX ? PL_AT_SPLIT_MAX : barred) | over;
        if (!over)
            continue;
        const int32_t heat = pli_heat(settings, board, (struct pl_place){i, slots}, demand);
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
    hold->retry_ms = retry_at(settings, hold, demand->now_ms);
    return PL_OK;
}

int32_t pl_worth_waiting(struct pl_survey survey)
{
    const bool may_scale_from_zero = survey.in_service == 0 && !survey.pinned;
    return survey.usable > 0 || may_scale_from_zero;
}
