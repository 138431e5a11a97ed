/* What a node will use once its pods have grown, and its slot of the board. */
#include "amount.h"
#include "board.h"
#include "estimate.h"
#include "gauge.h"

enum {
    LAST_LINE_BP = 9500,     /* the line for an overdue pod */
    TIMESTAMP_STEP_MS = 1000 /* figures are stamped in whole seconds */
};

/* More than any estimate, so nothing is refused. */
#define BOUNDLESS (2 * PL_MAX_AMOUNT)

int32_t pl_lingers(const struct pl_pod *pod, int64_t node_at_ms)
{
    if (pod == NULL)
        return PL_BAD_CALL;
    const bool taken_before_it_left =
        node_at_ms <= pod->node_seen_ms || plus(node_at_ms, TIMESTAMP_STEP_MS) <= pod->left_ms;
    return pod->node_seen_ms > 0 && taken_before_it_left && pli_measured(pod) &&
           pod->first_start_ms <= node_at_ms;
}

struct tally {
    int64_t measured; /* the working sets of the pods that are here */
    int64_t counted;  /* the same once they have grown */
    int64_t unseen;   /* the part of that which the node's figure lacks */
    int64_t departed; /* what the node's figure has of pods that have left */
};

static void add_pod(const struct pl_settings *settings, const struct pl_pod *pod, int32_t r,
                    int64_t node_at_ms, struct tally *tally)
{
    const bool measured = pli_measured(pod);
    const int64_t used = measured ? amount(pod->usage.amount[r]) : 0;
    if (pod->node_seen_ms > 0) {
        tally->departed = plus(tally->departed, pl_lingers(pod, node_at_ms) ? used : 0);
        return;
    }
    const bool grown = measured && pli_warm(settings, pod);
    const int64_t counted = grown ? used : most(used, pli_estimate(pod, r, false));
    const int64_t seen = pod->first_start_ms <= node_at_ms ? used : 0;
    tally->measured = plus(tally->measured, used);
    tally->counted = plus(tally->counted, counted);
    tally->unseen = plus(tally->unseen, counted - seen);
}

/* The kubelet evicts on either of two signals, so each is projected and the larger one counts. */
static void project(const struct pl_settings *settings, const struct pl_node *node,
                    const struct pl_pod *pods, int32_t pod_count, struct pl_figures *figures)
{
    const bool sampled = pli_credible(&node->usage, node->capacity);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        struct tally tally = {0};
        for (int32_t i = 0; i < pod_count; i++)
            add_pod(settings, &pods[i], r, sampled ? node->usage.at_ms : 0, &tally);
        const int64_t reserved = amount(amount(node->capacity[r]) - amount(node->allocatable[r]));
        const int64_t whole = (sampled ? amount(node->usage.amount[r]) : 0) - reserved;
        figures->used[r] = most(tally.measured, whole);
        figures->projected[r] = amount(most(tally.counted, whole + tally.unseen - tally.departed));
    }
}

static int32_t ceiling_of(const struct pl_settings *settings, const struct pl_node *node, int32_t r)
{
    const bool own = r == PL_MEMORY && node->memory_ceiling_bp != 0;
    return clamp32(own ? node->memory_ceiling_bp : settings->ceiling_bp[r], 0, WHOLE_BP);
}

/* Unguarded, every pod that waited for a new node would land on it before its first figure. */
static int64_t sampled_at(const struct pl_settings *settings, const struct pl_node *node)
{
    if (pli_credible(&node->usage, node->capacity))
        return amount(node->usage.at_ms);
    return settings->guard_new_nodes ? amount(node->created_ms) : 0;
}

static void write_line(const struct pl_node *node, const struct pl_figures *figures, int32_t r,
                       int64_t row[BOARD_END])
{
    const int64_t allocatable = amount(node->allocatable[r]);
    const int64_t requested = amount(node->requested[r]);
    const int64_t projected = figures->projected[r];
    const int32_t ceiling = figures->ceiling_bp[r];
    const int32_t last_ceiling = (int32_t)most(ceiling, LAST_LINE_BP);
    const bool held = ceiling > 0 && allocatable > 0 && figures->fresh_until_ms > 0;
    row[BOARD_TO_LINE + r] = held ? share_of(allocatable, ceiling) - projected : BOUNDLESS;
    row[BOARD_TO_LAST_LINE + r] =
        held ? share_of(allocatable, last_ceiling) - projected : BOUNDLESS;
    row[BOARD_TO_FULL + r] = allocatable - projected;
    row[BOARD_SLACK + r] = requested + share_of(allocatable, TOLERANCE_BP) - projected;
    row[BOARD_ROOM + r] =
        node->free_pods > 0 ? ROOM_FOR_A_POD + amount(allocatable - requested) : ROOM_NO_MORE_PODS;
    row[BOARD_ALLOCATABLE + r] = allocatable;
}

static void write_scored(const struct pl_settings *settings, const struct pl_node *node,
                         const struct pl_figures *figures, int64_t row[BOARD_END])
{
    const bool sampled = pli_credible(&node->usage, node->capacity);
    for (int32_t i = 0; i < clamp32(settings->scored_count, 0, PL_MAX_SCORED); i++) {
        const int32_t r = settings->scored[i].resource;
        const bool measured = by_usage(settings, r) && sampled;
        const int64_t load = measured ? figures->projected[r] : amount(node->scored_requested[i]);
        const struct gauge gauge =
            gauge_of(load, amount(node->scored_allocatable[i]), by_usage(settings, r) && !sampled);
        row[BOARD_LOAD + i] = gauge.load;
        row[BOARD_RECIPROCAL + i] = gauge.reciprocal;
    }
}

int32_t pl_project(const struct pl_settings *settings, const struct pl_node *node,
                   const struct pl_pod *pods, int32_t pod_count, int64_t *board, struct pl_place at,
                   struct pl_figures *figures)
{
    if (settings == NULL || board == NULL || figures == NULL || pod_count < 0 ||
        (pods == NULL && pod_count > 0) || !valid_slots(at.slots) || at.slot < 0 ||
        at.slot >= at.slots)
        return PL_BAD_CALL;
    int64_t row[BOARD_END] = {0};
    *figures = (struct pl_figures){0};
    if (node != NULL) {
        const int64_t sampled_ms = sampled_at(settings, node);
        row[BOARD_SAMPLED_MS] = sampled_ms;
        figures->fresh_until_ms = sampled_ms > 0 ? plus(sampled_ms, settings->max_age_ms) : 0;
        project(settings, node, pods, pod_count, figures);
        for (int32_t r = 0; r < PL_MEASURED; r++) {
            figures->ceiling_bp[r] = ceiling_of(settings, node, r);
            write_line(node, figures, r, row);
        }
        write_scored(settings, node, figures, row);
    }
    for (int32_t column = 0; column < BOARD_END; column++)
        board[column_at(column, at.slots) + (size_t)at.slot] = row[column];
    return PL_OK;
}
