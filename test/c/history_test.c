/* Start sizes and peaks. The warm-up is 2 minutes, and the history 8 days. */
#include "support/usage.h"

static const int64_t CAPACITY[PL_MEASURED] = {100 * GI, 100000};

static struct pl_period at(int64_t age_ms)
{
    return (struct pl_period){NOW + age_ms, 8 * DAY};
}

/* Measures a pod that started at NOW, and returns whether its warm-up has just ended. */
static int32_t measure(struct pl_pod_track *track, int64_t age_ms, int64_t memory)
{
    const struct pl_settings settings = default_settings();
    const struct pl_pod_info pod = POD(AGED(0), .usage = {{memory, 10}, NOW + age_ms});
    const int32_t news = pl_track_pod(&settings, &pod, CAPACITY, at(age_ms), track);
    return news < 0 ? news : news & PL_WARM_UP_ENDED;
}

static struct pl_pod_track warmed_up(uint32_t id, int64_t memory)
{
    struct pl_pod_track track = {.id = id};
    assert_true(measure(&track, 2 * MINUTE, memory));
    return track;
}

static int32_t summarize(const struct pl_pod_track *tracks, int32_t count, int64_t age_ms,
                         struct pl_like_record *record)
{
    int64_t *scratch = allocate(count + PL_LATEST, sizeof *scratch);
    const int32_t kept = pl_summarize(tracks, count, at(age_ms), scratch, record);
    free(scratch);
    return kept;
}

static int64_t start_after(const struct pl_pod_track *track, enum pl_pod_event event)
{
    struct pl_like_record record = {0};
    assert_same(pl_remember(track, (int32_t)event, &record), PL_OK);
    return record.usage.start[PL_MEMORY];
}

TEST(a_leak_is_not_inherited_and_a_quiet_tail_hides_nothing)
{
    struct pl_pod_track track = {.id = 1};
    assert_false(measure(&track, MINUTE, 2 * GI));
    assert_same(start_after(&track, PL_POD_GONE), 2 * GI);
    assert_true(measure(&track, 2 * MINUTE, GI));
    assert_false(measure(&track, HOUR, 9 * GI));
    assert_false(measure(&track, 2 * HOUR, GI));
    assert_false(measure(&track, 3 * HOUR, -1));
    assert_same(start_after(&track, PL_WARMED_UP), 2 * GI);
    assert_same(start_after(&track, PL_POD_COMPLETED), 9 * GI);
}

TEST(a_pod_first_seen_long_after_its_warm_up_has_no_start_size)
{
    struct pl_pod_track track = {.id = 1};
    assert_true(measure(&track, HOUR, 9 * GI));
    assert_same(start_after(&track, PL_WARMED_UP), 0);
}

TEST(the_start_size_is_the_lower_median_of_the_latest_pods)
{
    const int64_t sizes[] = {9, 7, 1, 2, 3, 4, 5};
    const int64_t medians[] = {9, 7, 7, 2, 3, 3, 3};
    struct pl_like_record record = {0};
    for (int32_t i = 0; i < COUNT(sizes); i++) {
        const struct pl_pod_track track = warmed_up((uint32_t)i + 1, sizes[i] * GI);
        for (int32_t event = PL_WARMED_UP; event <= PL_POD_COMPLETED; event++)
            assert_same(pl_remember(&track, event, &record), PL_OK); /* a pod counts once */
        assert_same(record.usage.start[PL_MEMORY], medians[i] * GI);
    }
    for (uint32_t id = 100; id < 100 + PL_LATEST; id++) {
        struct pl_pod_track cut_short = {.id = id};
        assert_false(measure(&cut_short, SECOND, MI));
        assert_same(pl_remember(&cut_short, PL_POD_GONE, &record), PL_OK);
    }
    assert_same(record.usage.start[PL_MEMORY], 3 * GI);
}

TEST(warm_pods_give_their_lower_median_and_the_upper_one_of_their_peaks)
{
    struct pl_pod_track tracks[] = {warmed_up(1, GI), warmed_up(2, 15 * GI),
                                    (struct pl_pod_track){.id = 3}};
    assert_false(measure(&tracks[1], HOUR, 14 * GI));
    assert_false(measure(&tracks[2], SECOND, 20 * GI));
    struct pl_like_record record = {0};
    assert_true(summarize(tracks, COUNT(tracks), HOUR, &record));
    assert_same(record.usage.warm[PL_MEMORY], GI);
    assert_same(record.usage.young[PL_MEMORY], 20 * GI);
    assert_same(record.usage.peak, 15 * GI);
}

TEST(a_peak_is_remembered_for_the_history_and_then_gives_way_to_the_next)
{
    struct pl_pod_track track = warmed_up(1, 9 * GI);
    (void)measure(&track, 6 * DAY, 4 * GI);
    (void)measure(&track, 8 * DAY, GI);
    assert_same(track.peak, 9 * GI / 1024);
    (void)measure(&track, 9 * DAY, GI);
    assert_same(track.peak, 4 * GI / 1024);
    (void)measure(&track, 30 * DAY, GI);
    assert_same(track.peak, GI / 1024);
}

TEST(what_was_stored_counts_until_it_is_older_than_the_history)
{
    struct pl_like_record before = {0};
    const struct pl_pod_track large = warmed_up(1, 9 * GI);
    assert_same(pl_remember(&large, PL_WARMED_UP, &before), PL_OK);
    assert_true(summarize(&large, 1, HOUR, &before));

    struct pl_like_record after = {0};
    assert_same(pl_restore(&before.stored, &after), PL_OK);
    assert_true(summarize(NULL, 0, 8 * DAY, &after));
    assert_same(after.usage.start[PL_MEMORY], 9 * GI);
    assert_same(after.usage.peak, 9 * GI);
    assert_memory_equal(&after.stored, &before.stored, sizeof after.stored);
    assert_false(summarize(NULL, 0, 9 * DAY, &after));
    assert_same(after.usage.peak, 0);
}

TEST(a_missing_argument_is_refused)
{
    struct pl_pod_track track = {0};
    struct pl_like_record record = {0};
    assert_same(measure(NULL, 0, GI), PL_BAD_CALL);
    assert_same(pl_remember(&track, PL_POD_GONE, NULL), PL_BAD_CALL);
    assert_same(summarize(NULL, 1, 0, &record), PL_BAD_CALL);
    assert_same(pl_restore(&record.stored, NULL), PL_BAD_CALL);
}

static struct pl_pod_track young(uint32_t id, int64_t age_ms, int64_t memory)
{
    struct pl_pod_track track = {.id = id};
    assert_false(measure(&track, age_ms, memory));
    return track;
}

TEST(one_young_pod_outvotes_no_others_and_the_newest_do_not_drag_the_vote_down)
{
    struct pl_like_record record = {0};
    const struct pl_pod_track leak[] = {young(1, 100 * SECOND, 7 * GI), young(2, SECOND, GI)};
    assert_true(summarize(leak, COUNT(leak), HOUR, &record));
    assert_same(record.usage.young[PL_MEMORY], GI);
    assert_false(record.usage.alone);
    assert_true(summarize(leak, 1, HOUR, &record));
    assert_same(record.usage.young[PL_MEMORY], 7 * GI);
    assert_true(record.usage.alone);

    const struct pl_pod_track waves[] = {young(1, 90 * SECOND, 3 * GI),
                                         young(2, 80 * SECOND, 3 * GI), young(3, SECOND, MI),
                                         young(4, SECOND, MI), young(5, SECOND, MI)};
    assert_true(summarize(waves, COUNT(waves), HOUR, &record));
    assert_same(record.usage.young[PL_MEMORY], 3 * GI);

    const struct pl_pod_track earlier = warmed_up(9, 2 * GI);
    assert_same(pl_remember(&earlier, PL_WARMED_UP, &record), PL_OK);
    assert_true(summarize(leak, 1, HOUR, &record));
    assert_same(record.usage.young[PL_MEMORY], 2 * GI);
}

TEST(completed_pods_outvote_a_long_one_and_those_that_were_deleted_do_not)
{
    const struct pl_pod_track long_one = warmed_up(9, 7 * GI);
    for (int32_t event = PL_WARMED_UP; event <= PL_POD_COMPLETED; event += PL_POD_COMPLETED) {
        struct pl_like_record record = {0};
        for (uint32_t id = 1; id <= 2; id++) {
            const struct pl_pod_track small = warmed_up(id, GI);
            assert_same(pl_remember(&small, event, &record), PL_OK);
        }
        assert_true(summarize(&long_one, 1, HOUR, &record));
        assert_same(record.usage.warm[PL_MEMORY], event == PL_POD_COMPLETED ? GI : 7 * GI);
    }
}

TEST(one_start_does_not_outvote_pods_that_were_already_running)
{
    struct pl_pod_track tracks[] = {warmed_up(1, 7 * GI), warmed_up(2, 7 * GI),
                                    (struct pl_pod_track){.id = 3}};
    assert_true(measure(&tracks[2], DAY, GI));
    struct pl_like_record record = {0};
    for (int32_t starts = 1; starts <= 2; starts++) {
        assert_same(pl_remember(&tracks[starts - 1], PL_WARMED_UP, &record), PL_OK);
        assert_true(summarize(tracks, COUNT(tracks), DAY, &record));
        assert_same(record.usage.start[PL_MEMORY], starts == 1 ? GI : 7 * GI);
    }
}

TEST(the_start_size_of_cpu_is_the_most_up_to_the_end_of_the_warm_up)
{
    const struct pl_settings settings = default_settings();
    const int64_t millicores[] = {600, 20, 20, 900};
    struct pl_pod_track track = {.id = 1};
    struct pl_like_record record = {0};
    for (int32_t i = 0; i < COUNT(millicores); i++) {
        const struct pl_pod_info pod =
            POD(AGED(0), .usage = {{GI, millicores[i]}, NOW + i * MINUTE});
        assert_true(pl_track_pod(&settings, &pod, CAPACITY, at(i * MINUTE), &track) &
                    PL_NEW_FIGURE);
        assert_same(pl_track_pod(&settings, &pod, CAPACITY, at(i * MINUTE), &track), 0);
    }
    assert_same(pl_remember(&track, PL_WARMED_UP, &record), PL_OK);
    assert_same(record.usage.start[PL_CPU], 600);
}

TEST(a_peak_outlasts_any_number_of_replacements_but_not_the_history)
{
    struct pl_like_record record = {0};
    for (uint32_t id = 1; id <= 3 * PL_LATEST; id++) {
        const struct pl_pod_track track = warmed_up(id, id == 1 ? 12 * GI : GI);
        assert_true(summarize(&track, 1, id * HOUR, &record));
        assert_same(pl_remember(&track, PL_POD_GONE, &record), PL_OK);
        assert_same(record.usage.peak, 12 * GI);
    }
    struct pl_pod_track last = warmed_up(99, GI);
    (void)measure(&last, 8 * DAY + HOUR, GI);
    assert_true(summarize(&last, 1, 8 * DAY + HOUR, &record));
    assert_same(record.usage.peak, GI);
}

TEST(a_pod_that_was_cut_short_while_small_does_not_set_the_start_size)
{
    struct pl_pod_track running = {.id = 1};
    assert_true(measure(&running, DAY, 60 * GI));
    struct pl_like_record record = {0};
    assert_true(summarize(&running, 1, DAY, &record));
    const struct pl_pod_track cut_short = young(2, SECOND, MI);
    assert_same(pl_remember(&cut_short, PL_POD_GONE, &record), PL_OK);
    assert_same(record.usage.start[PL_MEMORY], 0);
}

int main(void)
{
    const struct CMUnitTest history[] = {
        cmocka_unit_test(a_leak_is_not_inherited_and_a_quiet_tail_hides_nothing),
        cmocka_unit_test(a_pod_first_seen_long_after_its_warm_up_has_no_start_size),
        cmocka_unit_test(the_start_size_is_the_lower_median_of_the_latest_pods),
        cmocka_unit_test(warm_pods_give_their_lower_median_and_the_upper_one_of_their_peaks),
        cmocka_unit_test(a_peak_is_remembered_for_the_history_and_then_gives_way_to_the_next),
        cmocka_unit_test(what_was_stored_counts_until_it_is_older_than_the_history),
        cmocka_unit_test(a_missing_argument_is_refused),
        cmocka_unit_test(one_young_pod_outvotes_no_others_and_the_newest_do_not_drag_the_vote_down),
        cmocka_unit_test(completed_pods_outvote_a_long_one_and_those_that_were_deleted_do_not),
        cmocka_unit_test(one_start_does_not_outvote_pods_that_were_already_running),
        cmocka_unit_test(the_start_size_of_cpu_is_the_most_up_to_the_end_of_the_warm_up),
        cmocka_unit_test(a_peak_outlasts_any_number_of_replacements_but_not_the_history),
        cmocka_unit_test(a_pod_that_was_cut_short_while_small_does_not_set_the_start_size),
    };
    return cmocka_run_group_tests(history, NULL, NULL);
}
