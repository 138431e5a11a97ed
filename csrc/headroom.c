/*
 * The line: why a node is refused.
 *
 * With the new pod, a node is refused when its sample is fresh and projected is over the line,
 * and projected is also either over allocatable or well over the node's requests.
 * project.c has already taken projected away from each of those three bounds.
 */
#include "amount.h"
#include "board.h"

/*
 * The top bit says whether a > b. Baseline amd64 has no 64-bit vector compare, but it can subtract,
 * and such bits can be combined before the one costly step down to a byte.
 */
static inline uint64_t above(int64_t a, int64_t b)
{
    return (uint64_t)b - (uint64_t)a;
}

static inline uint8_t verdict_if(uint64_t condition, uint8_t verdict)
{
    return (uint8_t)(-(uint8_t)(condition >> 63) & verdict);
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
        verdicts[i] |= verdict_if(~stale & over_line & (over_full | dishonest), line.verdict);
    }
}

static void mark_empty_and_full(const int64_t *board, int32_t slots, const struct pl_demand *demand,
                                uint8_t *restrict verdicts)
{
    const int64_t *memory_room = board_column(board, slots, BOARD_ROOM + PL_MEMORY);
    const int64_t *cpu_room = board_column(board, slots, BOARD_ROOM + PL_CPU);
    const int64_t memory = ROOM_FOR_A_POD + amount(demand->request[PL_MEMORY]);
    const int64_t cpu = ROOM_FOR_A_POD + amount(demand->request[PL_CPU]);

    for (int32_t i = 0; i < slots; i++) { /* vectorised */
        const uint64_t empty = above(ROOM_NO_MORE_PODS, memory_room[i]);
        const uint64_t full = above(memory, memory_room[i]) | above(cpu, cpu_room[i]);
        verdicts[i] = verdict_if(empty, PL_EMPTY) | verdict_if(full, PL_FULL);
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
