/*
 * The line: why a node is refused.
 *
 * With the new pod, a node is refused when its sample is fresh and projected is over the line,
 * and projected is also either over allocatable or well over the node's requests.
 * project.c has already taken projected away from each of those three bounds.
 */
#include "amount.h"
#include "board.h"

/* 1 if a > b. By the sign of the difference, since baseline amd64 has no 64-bit vector compare. */
static inline uint64_t above(int64_t a, int64_t b)
{
    return ((uint64_t)b - (uint64_t)a) >> 63;
}

struct line {
    int32_t resource;
    int32_t column;  /* BOARD_TO_LINE or BOARD_TO_LAST_LINE */
    uint8_t verdict; /* for a node that is over it */
};

static void hold_line(const struct pl_settings *settings, const int64_t *board, int32_t slots,
                      const struct pl_demand *demand, struct line line, uint8_t *restrict verdicts)
{
    const int32_t r = line.resource;
    const int64_t *sampled_ms = board_column(board, slots, BOARD_SAMPLED_MS);
    const int64_t *to_line = board_column(board, slots, line.column + r);
    const int64_t *to_full = board_column(board, slots, BOARD_TO_FULL + r);
    const int64_t *slack = board_column(board, slots, BOARD_SLACK + r);
    const int64_t estimate = amount(demand->estimate[r]);
    const int64_t unrequested = estimate - amount(demand->request[r]);
    /* A figure from the far future is a broken clock, and would otherwise never go stale. */
    const int64_t oldest_ms = most(amount(demand->now_ms) - amount(settings->max_age_ms), 1);
    const int64_t newest_ms = amount(demand->now_ms) + amount(settings->max_age_ms);

    for (int32_t i = 0; i < slots; i++) { /* vectorised */
        const uint64_t stale = above(oldest_ms, sampled_ms[i]) | above(sampled_ms[i], newest_ms);
        const uint64_t over_line = above(estimate, to_line[i]);
        const uint64_t over_full = above(estimate, to_full[i]);
        const uint64_t dishonest = above(unrequested, slack[i]);
        const uint8_t refused = (uint8_t)(~stale & over_line & (over_full | dishonest));
        verdicts[i] |= (uint8_t)(-refused & line.verdict);
    }
}

static void mark_empty_and_full(const int64_t *board, int32_t slots, const struct pl_demand *demand,
                                uint8_t *restrict verdicts)
{
    const int64_t *present = board_column(board, slots, BOARD_PRESENT);
    const int64_t *free_pods = board_column(board, slots, BOARD_FREE_PODS);
    const int64_t *free_memory = board_column(board, slots, BOARD_UNREQUESTED + PL_MEMORY);
    const int64_t *free_cpu = board_column(board, slots, BOARD_UNREQUESTED + PL_CPU);
    const int64_t memory = amount(demand->request[PL_MEMORY]);
    const int64_t cpu = amount(demand->request[PL_CPU]);

    for (int32_t i = 0; i < slots; i++) { /* vectorised */
        const uint64_t full =
            above(1, free_pods[i]) | above(memory, free_memory[i]) | above(cpu, free_cpu[i]);
        verdicts[i] = (uint8_t)(above(1, present[i]) * PL_EMPTY | full * PL_FULL);
    }
}

int32_t pl_admit(const struct pl_settings *settings, const int64_t *board, int32_t slots,
                 const struct pl_demand *demand, uint8_t *verdicts)
{
    if (settings == NULL || board == NULL || demand == NULL || verdicts == NULL ||
        !valid_slots(slots))
        return PL_BAD_CALL;
    mark_empty_and_full(board, slots, demand, verdicts);
    /* These pods have nowhere else to go, or the cluster cannot do without them. */
    if (demand->traits & (PL_DAEMON | PL_TIED_TO_NODE | PL_SYSTEM_CRITICAL))
        return PL_OK;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        /* A node may have a memory line of its own, whatever the settings say. */
        if (r == PL_CPU && settings->ceiling_bp[r] == 0)
            continue;
        struct line line = {r, BOARD_TO_LINE, r == PL_MEMORY ? PL_OVER_MEMORY : PL_OVER_CPU};
        if (demand->overdue) {
            hold_line(settings, board, slots, demand, (struct line){r, BOARD_TO_LINE, PL_PAST_LINE},
                      verdicts);
            line.column = BOARD_TO_LAST_LINE;
        }
        hold_line(settings, board, slots, demand, line, verdicts);
    }
    return PL_OK;
}
