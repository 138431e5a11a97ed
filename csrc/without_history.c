/* The calls that take a struct pl_pod: the same rules, for a caller that keeps no history. */
#include "estimate.h"
#include "figures.h"
#include "median.h"
#include "project.h"

static struct pl_pod_info info_of(const struct pl_pod *pod)
{
    const bool credible = pli_credible(&pod->usage, pod->node_capacity);
    return (struct pl_pod_info){
        .size = sizeof(struct pl_pod_info),
        .request = {pod->request[PL_MEMORY], pod->request[PL_CPU]},
        .limit = {pod->limit[PL_MEMORY], pod->limit[PL_CPU]},
        .expected_memory = pod->expected_memory,
        .usage = credible ? pod->usage : (struct pl_usage){.at_ms = 0},
        .admitted_ms = pod->admitted_ms,
        .first_start_ms = pod->first_start_ms,
        .last_start_ms = pod->last_start_ms,
        .left_ms = pod->left_ms,
        .node_seen_ms = pod->node_seen_ms,
    };
}

static struct pl_like_usage usage_of(const struct pl_lesson *lesson)
{
    return (struct pl_like_usage){.warm = {lesson->warm[PL_MEMORY], lesson->warm[PL_CPU]},
                                  .young = {lesson->young[PL_MEMORY], lesson->young[PL_CPU]}};
}

static struct pl_pod_history history_of(const struct pl_pod *pod)
{
    return (struct pl_pod_history){.size = sizeof(struct pl_pod_history),
                                   .like = usage_of(&pod->own),
                                   .fallback = usage_of(&pod->family)};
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
            const struct pl_pod_info pod = info_of(&pods[i]);
            if (!pli_measured(&pod, pods[i].node_capacity))
                continue;
            measured++;
            /* At least 1, because 0 means that nothing was learned. */
            const int64_t used = most(amount(pod.usage.amount[r]), 1);
            if (pli_warm(settings, &pod))
                scratch[warm++] = used;
            else
                found.young[r] = most(found.young[r], used);
        }
        found.warm[r] = pli_upper_median(scratch, warm);
    }
    if (measured > 0)
        *lesson = found;
    return measured;
}

int32_t pl_estimate(const struct pl_settings *settings, const struct pl_pod *pod,
                    struct pl_demand *demand)
{
    if (settings == NULL || pod == NULL || demand == NULL)
        return PL_BAD_CALL;
    const struct pl_pending_pod pending = {
        .traits = demand->traits, .info = info_of(pod), .history = history_of(pod)};
    struct pl_size sizes[PL_MEASURED];
    pli_size_pending(settings, &pending, demand, sizes);
    if (pli_size_for_trial(&pending, demand, sizes))
        for (int32_t r = 0; r < PL_MEASURED; r++)
            demand->estimate[r] = sizes[r].estimate;
    return PL_OK;
}

int32_t pl_lingers(const struct pl_pod *pod, int64_t node_at_ms)
{
    if (pod == NULL)
        return PL_BAD_CALL;
    const struct pl_pod_info info = info_of(pod);
    return pli_still_in_figure(&info, node_at_ms);
}

int32_t pl_project(const struct pl_settings *settings, const struct pl_node *node,
                   const struct pl_pod *pods, int32_t pod_count, int64_t *board, struct pl_place at,
                   struct pl_figures *figures)
{
    if (settings == NULL || board == NULL || figures == NULL || pod_count < 0 ||
        (pods == NULL && pod_count > 0) || !valid_place(at))
        return PL_BAD_CALL;
    int64_t row[TABLE_END] = {0};
    struct pl_node_figures out = {0};
    if (node != NULL) {
        /* One node cannot tell what the system uses, so it gets its whole reservation. */
        const struct pl_cluster cluster = {.system_known = 1, .system_memory = PL_MAX_AMOUNT};
        const struct pl_node_info node_info = {.node = *node};
        struct projection projection = pli_begin_projection(settings, &cluster, &node_info);
        for (int32_t i = 0; i < pod_count; i++) {
            const struct pl_pod_info info = info_of(&pods[i]);
            const struct pl_pod_history history = history_of(&pods[i]);
            pli_add_pod(&info, &history, &projection);
        }
        pli_end_projection(&projection, &out, row);
    }
    *figures = out.figures;
    write_row(row, BOARD_END, board, at);
    return PL_OK;
}
