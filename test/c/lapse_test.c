/* Nothing is held for good on what other pods have used, nor by a pod that only crashes. */
#include "support/scene.h"

/* The one node has room for 15Gi under the line, and 25Gi under the last line. */
static struct scene overdue(struct pl_pod_history history, int32_t flags)
{
    struct scene s = SCENE(70);
    s.fleet->placement.pod.history = history;
    s.fleet->placement.pod.info.flags = flags;
    s.fleet->placement.pod.held_since_ms = NOW - HOUR;
    return s;
}

TEST(a_pod_goes_on_trial_without_what_may_not_be_true_of_it)
{
    enum { TASK = PL_POD_RUNS_TO_END, HELD = 0 };
    const struct {
        const char *large_were;
        struct pl_pod_history history;
        int32_t flags;
        int64_t let_in_at_gi;
    } rows[] = {
        {"other revisions or look-alikes", HISTORY(.fallback.start = {40 * GI}), 0, 1},
        {"running look-alikes", HISTORY(.fallback.warm = {40 * GI}), 0, 1},
        {"earlier runs", HISTORY(.like.start = {40 * GI}), TASK, 1},
        {"earlier runs, but not this one", HISTORY(.like = {.warm = {3 * GI}, .start = {40 * GI}}),
         TASK, 3},
        {"one pod, with no start", HISTORY(.like = {.warm = {40 * GI}, .alone = 1}), 0, 1},
        {"several pods, with no start", HISTORY(.like.warm = {40 * GI}), 0, HELD},
        {"pods of this run", HISTORY(.like = {.warm = {40 * GI}, .start = {40 * GI}}), TASK, HELD},
        {"its revision's starts", HISTORY(.like.start = {40 * GI}), 0, HELD},
        {"its young pods", HISTORY(.like.young = {40 * GI}, .fallback.start = {2 * GI}), 0, HELD},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        struct scene s = overdue(rows[i].history, rows[i].flags);
        const struct fleet *f = s.fleet;
        const bool let_in = rows[i].let_in_at_gi != HELD;
        run(&s);
        assert_row(rows[i].large_were, in_vote(&s, 0), let_in);
        assert_row(rows[i].large_were, s.fleet->placement.on_trial, let_in);
        assert_row(rows[i].large_were, s.fleet->placement.sizes[PL_MEMORY].estimate,
                   (let_in ? rows[i].let_in_at_gi : 40) * GI);
        assert_row(
            rows[i].large_were,
            pl_has_room(&f->settings, f->table, 1, &s.fleet->placement.pod, NOW, &(uint64_t){1}, 1),
            let_in);
        s.fleet->placement.pod.held_since_ms = NOW - MINUTE;
        EXPECT_VOTE(&s, "0");
        end(&s);
    }
}

TEST(a_pod_that_fits_under_the_last_line_needs_no_trial)
{
    struct scene s = overdue(HISTORY(.fallback.start = {20 * GI}), 0);
    EXPECT_VOTE(&s, "1");
    assert_false(s.fleet->placement.on_trial);
    end(&s);
}

TEST(a_trial_takes_the_node_that_would_best_bear_the_estimate)
{
    struct scene s = SCENE(70, 0);
    struct pl_node_info small = node_info(5 * GI);
    small.node.allocatable[PL_MEMORY] = small.node.capacity[PL_MEMORY] = 10 * GI;
    put(&s, 1, small, 1);
    s.fleet->placement.pod.history.fallback.start[PL_MEMORY] = 28 * GI;
    s.fleet->placement.pod.held_since_ms = NOW - HOUR;
    EXPECT_VOTE(&s, "10");
    end(&s);
}

TEST(like_pods_go_on_trial_one_at_a_time)
{
    const struct pl_settings settings = default_settings();
    const struct pl_pod_track first = {.id = 1};
    struct pl_like_record record = {0};
    assert_same(pl_begin_trial(&settings, &first, NOW, &record), PL_OK);
    assert_same(pl_remember(&(struct pl_pod_track){.id = 2}, PL_POD_GONE, &record), PL_OK);
    assert_same(record.usage.trial_until_ms, NOW + 5 * MINUTE);

    struct scene s = overdue(HISTORY(.fallback = record.usage), 0);
    s.fleet->placement.pod.history.fallback.start[PL_MEMORY] = 40 * GI;
    EXPECT_VOTE(&s, "0");
    assert_same(pl_remember(&first, PL_WARMED_UP, &record), PL_OK);
    s.fleet->placement.pod.history.fallback.trial_until_ms = record.usage.trial_until_ms;
    EXPECT_VOTE(&s, "1");
    end(&s);
}

/* It requests 1Gi, was bound a day ago, and its last run took so long and ended so long ago. */
#define CRASHED(run_ms, ago_ms)                                                                    \
    .flags = PL_POD_HAS_RUN, .request = {GI}, .oom_memory = 14 * GI, .bound_ms = NOW - DAY,        \
    .admitted_ms = NOW - DAY, .last_run_ms = NOW - (ago_ms) - (run_ms),                            \
    .crashed_ms = NOW - (ago_ms)

TEST(a_crash_loop_counts_at_its_limit_until_max_hold_and_then_only_in_the_peak)
{
    const struct {
        const char *pod;
        struct pl_pod_info info;
        int64_t warm_ago_ms, count_gi, peak_gi;
    } rows[] = {
        {"has always crashed", POD(CRASHED(SECOND, SECOND)), DAY, 1, 14},
        {"is caught running",
         POD(CRASHED(SECOND, MINUTE), .first_start_ms = NOW, .last_start_ms = NOW, USING(3 * GI)),
         DAY, 3, 14},
        {"crashed for the first time", POD(CRASHED(HOUR, MINUTE)), DAY, 14, 14},
        {"did so long ago", POD(CRASHED(HOUR, 6 * MINUTE)), DAY, 1, 14},
        {"was warm a moment ago", POD(CRASHED(SECOND, SECOND)), 2 * MINUTE, 14, 14},
        {"has recovered",
         POD(CRASHED(SECOND, HOUR), .first_start_ms = NOW - HOUR, .last_start_ms = NOW - HOUR,
             USING(2 * GI)),
         DAY, 2, 2},
    };
    const struct pl_settings settings = default_settings();
    const struct pl_cluster cluster = {.now_ms = NOW};
    const struct pl_node_info node = node_info(0);
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct pl_pod_history history = HISTORY(.warm_ms = NOW - rows[i].warm_ago_ms);
        struct pl_pod_figures figures = {0};
        assert_same(pl_count_pod(&settings, &cluster, &node, &rows[i].info, &history, &figures),
                    PL_OK);
        assert_row(rows[i].pod, figures.count[PL_MEMORY], rows[i].count_gi * GI);
        assert_row(rows[i].pod, figures.peak, rows[i].peak_gi * GI);
    }
}

TEST(a_crash_loop_has_no_vote_and_leaves_no_start_size)
{
    const struct pl_settings settings = default_settings();
    const struct pl_period period = {NOW, DAY};
    const struct pl_pod_info pod =
        POD(CRASHED(SECOND, MINUTE), .first_start_ms = NOW, .last_start_ms = NOW, USING(13 * GI));
    struct pl_pod_track track = {.id = 1};
    struct pl_like_record record = {0};
    int64_t scratch[1 + PL_LATEST];
    assert_same(pl_track_pod(&settings, &pod, (int64_t[]){0, 0}, period, &track), PL_NEW_FIGURE);
    assert_true(pl_summarize(&track, 1, period, scratch, &record));
    assert_same(pl_remember(&track, PL_POD_GONE, &record), PL_OK);
    assert_same(record.usage.young[PL_MEMORY] + record.usage.start[PL_MEMORY], 0);
    assert_same(record.usage.peak, 13 * GI);
}

TEST(a_request_that_its_like_do_not_use_lapses_to_their_peak)
{
    struct scene s = overdue(HISTORY(.like = {.warm = {10 * GI}, .peak = 20 * GI}), 0);
    s.fleet->placement.pod.info.request[PL_MEMORY] = 40 * GI;
    EXPECT_VOTE(&s, "1");
    assert_same(s.fleet->placement.sizes[PL_MEMORY].estimate, 20 * GI);
    s.fleet->placement.pod.history.like.peak = 30 * GI;
    EXPECT_VOTE(&s, "0");
    /* It may not be like these. */
    s.fleet->placement.pod.history = HISTORY(.fallback.warm = {10 * GI});
    EXPECT_VOTE(&s, "0");
    end(&s);
}

int main(void)
{
    const struct CMUnitTest lapse[] = {
        cmocka_unit_test(a_pod_goes_on_trial_without_what_may_not_be_true_of_it),
        cmocka_unit_test(a_pod_that_fits_under_the_last_line_needs_no_trial),
        cmocka_unit_test(a_trial_takes_the_node_that_would_best_bear_the_estimate),
        cmocka_unit_test(like_pods_go_on_trial_one_at_a_time),
        cmocka_unit_test(a_crash_loop_counts_at_its_limit_until_max_hold_and_then_only_in_the_peak),
        cmocka_unit_test(a_crash_loop_has_no_vote_and_leaves_no_start_size),
        cmocka_unit_test(a_request_that_its_like_do_not_use_lapses_to_their_peak),
    };
    return cmocka_run_group_tests(lapse, NULL, NULL);
}
