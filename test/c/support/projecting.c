#include "oracle.h"
#include "plimsoll_history.h"
#include "properties.h"
#include "random.h"

enum { MAX_PODS = 12, SLOTS = 3 };

struct scene {
    struct pl_settings settings;
    struct pl_node node;
    struct pl_pod_info pods[MAX_PODS];
    struct pl_pod_history histories[MAX_PODS];
    int32_t count;
};

static wide larger(wide a, wide b)
{
    return a > b ? a : b;
}

static bool is_measured(const struct scene *scene, const struct pl_pod_info *pod)
{
    const int64_t since_ms = pod->admitted_ms > 0 ? pod->admitted_ms : pod->first_start_ms;
    return since_ms > 0 && pod->usage.at_ms >= since_ms &&
           oracle_credible(&pod->usage, scene->node.capacity);
}

static bool is_warm(const struct scene *scene, const struct pl_pod_info *pod)
{
    return is_measured(scene, pod) && pod->last_start_ms > 0 &&
           clamped(pod->last_start_ms) + scene->settings.warm_up_ms <= clamped(pod->usage.at_ms);
}

static int64_t estimate_of(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                           int32_t r)
{
    wide learned = history->like.warm[r];
    if (learned <= 0)
        learned = larger(history->like.young[r], history->fallback.warm[r] > 0
                                                     ? history->fallback.warm[r]
                                                     : history->fallback.young[r]);
    if (r == PL_MEMORY && pod->expected_memory > 0)
        learned = pod->expected_memory;
    wide estimate = larger(pod->request[r], learned);
    if (estimate <= 0)
        estimate = r == PL_MEMORY ? 200 * MI : 100;
    return clamped(pod->limit[r] > 0 && pod->limit[r] < estimate ? pod->limit[r] : estimate);
}

static void check_estimate(const struct scene *scene, struct pl_pending_pod pod)
{
    const struct sized usual = size_pod(&scene->settings, pod);
    pod.held_since_ms = NOW - HOUR;
    const struct sized held = size_pod(&scene->settings, pod);
    const struct pl_pod_history own = {.like = pod.history.like};
    assert_same(usual.overdue, false);
    assert_same(held.overdue, scene->settings.max_hold_ms != PL_FOREVER);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int64_t by_all = estimate_of(&pod.info, &pod.history, r);
        int64_t by_own = estimate_of(&pod.info, &own, r);
        if (own.like.warm[r] > 0) { /* on trial, what they use replaces a larger request */
            struct pl_pod_info unstated = pod.info;
            unstated.request[r] = 0;
            by_own = estimate_of(&unstated, &own, r);
        }
        assert_same(usual.estimate[r], by_all);
        assert_same(held.estimate[r], held.overdue && by_own < by_all ? by_own : by_all);
    }
}

static int64_t lower_median(int64_t *values, int32_t count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return count > 0 ? values[(count - 1) / 2] : 0;
}

/* History keeps 32 bits of a figure, and memory in KiB. */
static int64_t as_kept(const struct pl_pod_info *pod, int32_t r)
{
    const int64_t unit = r == PL_MEMORY ? 1024 : 1;
    return unit * bounded((clamped(pod->usage.amount[r]) + unit - 1) / unit, 1, UINT32_MAX);
}

static int64_t age_s(const struct pl_pod_info *pod)
{
    const int64_t age_ms = clamped(pod->usage.at_ms) - clamped(pod->first_start_ms);
    return pod->first_start_ms > 0 ? bounded(age_ms / SECOND, 0, UINT32_MAX) : 0;
}

static struct pl_like_usage summarize(const struct scene *scene)
{
    const struct pl_period period = {NOW, 8 * DAY};
    struct pl_pod_track tracks[MAX_PODS] = {0};
    int32_t measured = 0;
    for (int32_t i = 0; i < scene->count; i++) {
        const int32_t news = pl_track_pod(&scene->settings, &scene->pods[i], scene->node.capacity,
                                          period, &tracks[measured]);
        assert_same(news > 0, is_measured(scene, &scene->pods[i]));
        measured += news > 0;
    }
    int64_t *scratch = allocate(measured + PL_LATEST, sizeof *scratch);
    struct pl_like_record record = {0};
    assert_true(pl_summarize(tracks, measured, period, scratch, &record) >= 0);
    free(scratch);
    return record.usage;
}

/* A young pod has a say if it has run at least half as long as the second oldest of them. */
static void check_like_usage(const struct scene *scene, int32_t r)
{
    int64_t warm[MAX_PODS];
    int64_t ages[MAX_PODS];
    const struct pl_pod_info *young[MAX_PODS];
    int32_t warm_count = 0;
    int32_t young_count = 0;
    for (const struct pl_pod_info *pod = scene->pods; pod < scene->pods + scene->count; pod++) {
        if (is_warm(scene, pod)) {
            warm[warm_count++] = as_kept(pod, r);
        } else if (is_measured(scene, pod)) {
            ages[young_count] = age_s(pod);
            young[young_count++] = pod;
        }
    }
    qsort(ages, (size_t)young_count, sizeof *ages, ascending);
    int64_t votes[MAX_PODS];
    int32_t vote_count = 0;
    for (int32_t i = 0; i < young_count; i++)
        if (young_count == 1 || age_s(young[i]) >= ages[young_count - 2] / 2)
            votes[vote_count++] = as_kept(young[i], r);
    const struct pl_like_usage usage = summarize(scene);
    assert_same(usage.warm[r], lower_median(warm, warm_count));
    assert_same(usage.young[r], lower_median(votes, vote_count));
}

static void check_figures(const struct scene *scene, const struct pl_figures *figures, int32_t r)
{
    const struct pl_node *node = &scene->node;
    const bool sampled = oracle_credible(&node->usage, node->capacity);
    const int64_t at_ms = sampled ? clamped(node->usage.at_ms) : 0;
    wide measured = 0;
    wide counted = 0;
    wide to_come = 0;
    wide left = 0;
    for (int32_t i = 0; i < scene->count; i++) {
        const struct pl_pod_info *pod = &scene->pods[i];
        const bool listed = is_measured(scene, pod);
        const bool old = at_ms > 0 && pod->first_start_ms > 0 &&
                         clamped(pod->first_start_ms) + scene->settings.warm_up_ms <= at_ms;
        const wide used = listed ? clamped(pod->usage.amount[r]) : 0;
        const wide in_figure = pod->first_start_ms <= at_ms ? used : 0;
        struct pl_pod_info believed = *pod;
        if (estimate_of(pod, &scene->histories[i], r) > node->allocatable[r])
            believed.expected_memory = 0;
        const bool has_grown = listed ? is_warm(scene, pod) : old;
        const wide grown =
            has_grown ? used : larger(used, estimate_of(&believed, &scene->histories[i], r));
        if (pod->node_seen_ms <= 0) {
            measured += used;
            counted += grown;
            to_come += grown - in_figure;
        } else if (at_ms == pod->node_seen_ms ||
                   (at_ms > pod->node_seen_ms && clamped((wide)at_ms + SECOND) <= pod->left_ms)) {
            left += in_figure;
        }
    }
    const wide reserved = clamped(clamped(node->capacity[r]) - clamped(node->allocatable[r]));
    const wide whole = (sampled ? clamped(node->usage.amount[r]) : 0) - reserved;
    assert_same(figures->used[r], clamped(larger(measured, whole)));
    assert_same(figures->projected[r],
                clamped(larger(counted, whole + clamped(to_come) - clamped(left))));
}

/* Projects into the middle slot, which must leave its neighbours empty. */
static struct pl_figures project(const struct scene *scene)
{
    int64_t table[SLOTS * PL_TABLE_COLUMNS] = {0};
    /* With the whole reservation put down to the system, no memory counts as hidden in pods. */
    const struct pl_cluster cluster = {.system_known = 1, .system_memory = PL_MAX_AMOUNT};
    struct pl_node_figures figures;
    assert_same(pl_project_node(&scene->settings, &cluster,
                                &(struct pl_node_info){.node = scene->node}, scene->pods,
                                scene->histories, scene->count, table, (struct pl_place){1, SLOTS},
                                &figures),
                PL_OK);
    for (int32_t i = 0; i < COUNT(table); i++)
        assert_true(i % SLOTS == 1 || table[i] == 0);
    return figures.figures;
}

void projecting_is_sound(struct dice *dice)
{
    struct scene scene = {.settings = random_settings(dice)};
    scene.node = random_node(dice);
    scene.count = roll(dice, 0, MAX_PODS);
    for (int32_t i = 0; i < scene.count; i++) {
        const struct pl_pending_pod pod = random_pod(dice);
        scene.pods[i] = pod.info;
        scene.histories[i] = pod.history;
        check_estimate(&scene, pod);
    }
    const struct pl_figures figures = project(&scene);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        check_like_usage(&scene, r);
        check_figures(&scene, &figures, r);
    }
    /* Preemption relies on this: taking a victim away never makes a node fuller. */
    if (scene.count > 0 && scene.pods[0].node_seen_ms <= 0) {
        scene.pods[0].node_seen_ms = bounded(scene.node.usage.at_ms, 1, INT64_MAX);
        assert_true(project(&scene).projected[PL_MEMORY] <= figures.projected[PL_MEMORY]);
    }
}
