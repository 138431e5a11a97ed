#include "oracle.h"
#include "properties.h"
#include "random.h"

enum { MAX_PODS = 12, SLOTS = 3 };

struct scene {
    struct pl_settings settings;
    struct pl_node node;
    struct pl_pod pods[MAX_PODS];
    int32_t count;
};

static wide larger(wide a, wide b)
{
    return a > b ? a : b;
}

static bool is_measured(const struct pl_pod *pod)
{
    const int64_t since_ms = pod->admitted_ms > 0 ? pod->admitted_ms : pod->first_start_ms;
    return since_ms > 0 && pod->usage.at_ms >= since_ms &&
           oracle_credible(&pod->usage, pod->node_capacity);
}

static bool is_warm(const struct scene *scene, const struct pl_pod *pod)
{
    return is_measured(pod) && pod->last_start_ms > 0 &&
           clamped(pod->last_start_ms) + scene->settings.warm_up_ms <= clamped(pod->usage.at_ms);
}

static int64_t estimate_of(const struct pl_pod *pod, int32_t r)
{
    wide learned = pod->own.warm[r];
    if (learned <= 0)
        learned = larger(pod->own.young[r],
                         pod->family.warm[r] > 0 ? pod->family.warm[r] : pod->family.young[r]);
    if (r == PL_MEMORY && pod->expected_memory > 0)
        learned = pod->expected_memory;
    wide estimate = larger(pod->request[r], learned);
    if (estimate <= 0)
        estimate = r == PL_MEMORY ? 200 * MI : 100;
    return clamped(pod->limit[r] > 0 && pod->limit[r] < estimate ? pod->limit[r] : estimate);
}

static void check_estimate(const struct scene *scene, const struct pl_pod *pod)
{
    struct pl_demand usual = {.now_ms = NOW};
    struct pl_demand held = {.now_ms = NOW, .held_since_ms = NOW - HOUR};
    struct pl_pod alone = *pod;
    alone.family = (struct pl_lesson){0};
    assert_same(pl_estimate(&scene->settings, pod, &usual), PL_OK);
    assert_same(pl_estimate(&scene->settings, pod, &held), PL_OK);
    assert_same(usual.overdue, false);
    assert_same(held.overdue, scene->settings.max_hold_ms != PL_FOREVER);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        assert_same(usual.estimate[r], estimate_of(pod, r));
        const bool lapses = held.overdue && estimate_of(&alone, r) < estimate_of(pod, r);
        assert_same(held.estimate[r], estimate_of(lapses ? &alone : pod, r));
    }
}

static void check_lesson(const struct scene *scene, int32_t r)
{
    int64_t warm[MAX_PODS];
    int32_t warm_count = 0;
    int32_t measured = 0;
    int64_t young = 0;
    for (int32_t i = 0; i < scene->count; i++) {
        const struct pl_pod *pod = &scene->pods[i];
        const int64_t used = bounded(pod->usage.amount[r], 1, PL_MAX_AMOUNT);
        measured += is_measured(pod);
        if (is_warm(scene, pod))
            warm[warm_count++] = used;
        else if (is_measured(pod) && used > young)
            young = used;
    }
    qsort(warm, (size_t)warm_count, sizeof *warm, ascending);
    int64_t *scratch = allocate(scene->count, sizeof *scratch);
    struct pl_lesson lesson = {0};
    assert_same(pl_learn(&scene->settings, scene->pods, scene->count, scratch, &lesson), measured);
    assert_same(lesson.warm[r], warm_count > 0 ? warm[warm_count / 2] : 0);
    assert_same(lesson.young[r], young);
    free(scratch);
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
        const struct pl_pod *pod = &scene->pods[i];
        const bool listed = is_measured(pod) && oracle_credible(&pod->usage, node->capacity);
        const bool old = at_ms > 0 && pod->first_start_ms > 0 &&
                         clamped(pod->first_start_ms) + scene->settings.warm_up_ms <= at_ms;
        const wide used = listed ? clamped(pod->usage.amount[r]) : 0;
        const wide in_figure = pod->first_start_ms <= at_ms ? used : 0;
        struct pl_pod believed = *pod;
        if (estimate_of(pod, r) > node->allocatable[r])
            believed.expected_memory = 0;
        const bool has_grown = listed ? is_warm(scene, pod) : old;
        const wide grown = has_grown ? used : larger(used, estimate_of(&believed, r));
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
    int64_t board[SLOTS * PL_BOARD_COLUMNS] = {0};
    struct pl_figures figures;
    assert_same(pl_project(&scene->settings, &scene->node, scene->pods, scene->count, board,
                           (struct pl_place){1, SLOTS}, &figures),
                PL_OK);
    for (int32_t i = 0; i < COUNT(board); i++)
        assert_true(i % SLOTS == 1 || board[i] == 0);
    return figures;
}

void projecting_is_sound(struct dice *dice)
{
    struct scene scene = {.settings = random_settings(dice)};
    scene.node = random_node(dice);
    scene.count = roll(dice, 0, MAX_PODS);
    for (int32_t i = 0; i < scene.count; i++) {
        scene.pods[i] = random_pod(dice);
        check_estimate(&scene, &scene.pods[i]);
    }
    const struct pl_figures figures = project(&scene);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        check_lesson(&scene, r);
        check_figures(&scene, &figures, r);
    }
    /* Preemption relies on this: taking a victim away never makes a node fuller. */
    if (scene.count > 0 && scene.pods[0].node_seen_ms <= 0) {
        scene.pods[0].node_seen_ms = bounded(scene.node.usage.at_ms, 1, INT64_MAX);
        assert_true(project(&scene).projected[PL_MEMORY] <= figures.projected[PL_MEMORY]);
    }
}
