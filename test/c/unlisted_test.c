/* Pods that a node's figure has before the sample lists them. */
#include "support/fleet.h"

#include "plimsoll_usage.h"

/* It is expected to use 30Gi, and its container started 5 s before the node's figure. */
static struct pl_pod_info new_pod(void)
{
    return (struct pl_pod_info){.request = {30 * GI},
                                .bound_ms = NOW - MINUTE,
                                .admitted_ms = NOW - MINUTE,
                                .first_start_ms = NOW - 5 * SECOND,
                                .last_start_ms = NOW - 5 * SECOND};
}

static struct pl_pod_info started_at(int64_t at_ms, int32_t flags)
{
    struct pl_pod_info pod = new_pod();
    pod.first_start_ms = pod.last_start_ms = at_ms;
    pod.flags = flags;
    return pod;
}

static struct pl_pod_info listed(int64_t memory, struct pl_pod_info pod)
{
    pod.usage = (struct pl_usage){{memory, 0}, NOW + 2 * SECOND};
    return pod;
}

static struct pl_node_figures project(int64_t working_set, struct pl_baseline baseline,
                                      const struct pl_pod_info *pods, int32_t count)
{
    const struct pl_settings settings = default_settings();
    const struct pl_cluster cluster = {.system_known = 1, .system_memory = 10 * GI, .now_ms = NOW};
    const struct pl_node_info node = {.node = node_using(working_set, 0), .baseline = baseline};
    const struct pl_pod_history none[] = {{0}, {0}};
    int64_t row[PL_TABLE_COLUMNS];
    struct pl_node_figures figures = {0};
    assert_same(pl_project_node(&settings, &cluster, &node, pods, none, count, row,
                                (struct pl_place){0, 1}, &figures),
                PL_OK);
    return figures;
}

TEST(the_rise_since_the_baseline_belongs_to_the_unlisted_pods)
{
    const struct pl_baseline known = {10 * GI, NOW - MINUTE, 0};
    const struct pl_pod_info restarted = started_at(NOW + SECOND, PL_POD_HAS_RUN);
    const struct {
        const char *when;
        struct pl_pod_info pod;
        struct pl_baseline baseline;
        int64_t working_set_gi, projected_gi;
    } rows[] = {
        {"it is still small", new_pod(), known, 10, 40},
        {"it is half grown", new_pod(), known, 25, 40},
        {"it is grown", new_pod(), known, 40, 40},
        {"it is larger than expected", new_pod(), known, 60, 60},
        {"there is no baseline", new_pod(), {0}, 40, 70},
        {"the baseline is stale", new_pod(), {10 * GI, NOW - HOUR, 0}, 40, 70},
        {"it started after the figure", started_at(NOW + SECOND, 0), known, 40, 70},
        {"it restarted after the figure", restarted, known, 40, 40},
        {"and is listed again", listed(30 * GI, restarted), known, 40, 40},
        {"it started in the figure's second, just after it", listed(30 * GI, started_at(NOW, 0)),
         known, 10, 40},
        {"or just before it", listed(30 * GI, started_at(NOW, 0)), known, 40, 40},
        {"it is listed, so the rise is not its", listed(GI, new_pod()), known, 41, 70},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct pl_node_figures figures =
            project(rows[i].working_set_gi * GI, rows[i].baseline, &rows[i].pod, 1);
        assert_row(rows[i].when, figures.figures.projected[PL_MEMORY], rows[i].projected_gi * GI);
    }
}

TEST(a_figure_that_comes_before_its_pod_is_known_does_not_count_the_pod_twice)
{
    const struct pl_pod_info pod = listed(30 * GI, started_at(NOW, 0));
    for (int64_t working_set_gi = 10; working_set_gi <= 40; working_set_gi += 30) {
        const int64_t working_set = working_set_gi * GI;
        struct pl_baseline baseline = {10 * GI, NOW - MINUTE, 0};
        baseline = project(working_set, baseline, NULL, 0).baseline;
        for (int32_t again = 0; again < 2; again++) {
            const struct pl_node_figures figures = project(working_set, baseline, &pod, 1);
            assert_same(figures.figures.projected[PL_MEMORY], 40 * GI);
            baseline = figures.baseline;
        }
    }
}

TEST(the_rise_may_be_an_old_pod_that_the_sample_lacks)
{
    const struct pl_pod_info pods[] = {new_pod(), started_at(NOW - HOUR, 0)};
    const struct pl_node_figures figures =
        project(40 * GI, (struct pl_baseline){10 * GI, NOW, 0}, pods, 2);
    assert_same(figures.figures.projected[PL_MEMORY], 70 * GI);
}

TEST(the_baseline_is_taken_only_while_every_pod_is_listed)
{
    const struct pl_baseline before = {10 * GI, NOW - MINUTE, 0};
    const struct pl_pod_info old = started_at(NOW - HOUR, 0);
    const struct {
        const char *when;
        struct pl_pod_info pod;
        int64_t memory_gi, at_ms;
    } rows[] = {
        {"a new pod is unlisted", new_pod(), 10, NOW - MINUTE},
        {"an old pod is unlisted", old, 10, NOW - MINUTE},
        {"it has risen", listed(20 * GI, new_pod()), 20, NOW},
        {"it has fallen", listed(35 * GI, old), 5, NOW},
        {"it seems to have, beside a growing pod", listed(35 * GI, new_pod()), 10, NOW},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct pl_baseline after = project(40 * GI, before, &rows[i].pod, 1).baseline;
        assert_row(rows[i].when, after.memory, rows[i].memory_gi * GI);
        assert_row(rows[i].when, after.at_ms, rows[i].at_ms);
    }
}

int main(void)
{
    const struct CMUnitTest unlisted[] = {
        cmocka_unit_test(the_rise_since_the_baseline_belongs_to_the_unlisted_pods),
        cmocka_unit_test(a_figure_that_comes_before_its_pod_is_known_does_not_count_the_pod_twice),
        cmocka_unit_test(the_rise_may_be_an_old_pod_that_the_sample_lacks),
        cmocka_unit_test(the_baseline_is_taken_only_while_every_pod_is_listed),
    };
    return cmocka_run_group_tests(unlisted, NULL, NULL);
}
