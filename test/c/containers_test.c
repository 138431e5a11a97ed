/* What each container of a workload has used. The history is 8 days. */
#include "support/dice.h"
#include "support/usage.h"

enum { WARM = PL_NEW_FIGURE | PL_WARM_FIGURE };

static struct pl_period at(int64_t age_ms)
{
    return (struct pl_period){NOW + age_ms, 8 * DAY};
}

static void measure(struct pl_container_record *record, int64_t age_ms, int64_t memory,
                    int64_t millicores, int32_t news)
{
    const struct pl_settings settings = default_settings();
    assert_same(
        pl_record_container(&settings, (int64_t[]){memory, millicores}, news, at(age_ms), record),
        PL_OK);
}

static struct pl_workload_usage usage_at(struct pl_container_record *record, int64_t age_ms)
{
    struct pl_workload_usage usage = {0};
    const int32_t kept = pl_summarize_containers(record, 1, at(age_ms));
    assert_same(pl_add_up_containers(record, kept, &record->id, 1, &usage), PL_OK);
    return usage;
}

static void no_peak_is_forgotten_early(struct dice *dice)
{
    enum { FIGURES = 60 };
    int64_t used[FIGURES];
    int64_t times[FIGURES];
    struct pl_container_record record = {.id = 1};
    for (int32_t i = 0; i < FIGURES; i++) {
        used[i] = roll(dice, 1, 1000) * MI;
        times[i] = (i > 0 ? times[i - 1] : 0) + roll(dice, 0, one_in(dice, 20) ? 300 : 20) * HOUR;
        measure(&record, times[i], used[i], 1, WARM);
        const int64_t now_ms = times[i] + roll(dice, 0, 100) * HOUR;
        int64_t within[2] = {0}; /* the history, and a day more */
        for (int32_t j = 0; j <= i; j++)
            for (int32_t more = 0; more < 2; more++)
                if (now_ms - times[j] <= (8 + more) * DAY && used[j] > within[more])
                    within[more] = used[j];
        assert_in_range(usage_at(&record, now_ms).highest, within[0], within[1]);
    }
}

TEST(the_highest_peak_lasts_for_the_history_and_at_most_a_day_more)
{
    for_seeds(200, false, no_peak_is_forgotten_early);
}

static void finds_the_percentile(struct dice *dice)
{
    enum { FIGURES = 200 };
    int64_t used[FIGURES];
    const int32_t largest = 10 << roll(dice, 0, 15);
    struct pl_container_record record = {.id = 1};
    measure(&record, 0, GI, INT64_C(10) * largest, PL_NEW_FIGURE); /* a start */
    for (int32_t i = 0; i < FIGURES; i++) {
        used[i] = roll(dice, 8, largest);
        measure(&record, i * SECOND, GI, used[i], WARM);
        measure(&record, i * SECOND, GI, largest, 0); /* a figure that was seen before */
    }
    qsort(used, FIGURES, sizeof *used, ascending);
    const int64_t exact = used[FIGURES * 95 / 100 - 1];
    assert_in_range(usage_at(&record, FIGURES * SECOND).cpu_peak, exact, exact + exact / 10);
}

TEST(the_peak_of_cpu_is_the_95th_percentile_of_warm_figures_or_a_little_more)
{
    for_seeds(200, false, finds_the_percentile);
}

TEST(a_busy_day_gives_way_to_the_quiet_ones_after_it)
{
    struct pl_container_record record = {.id = 1};
    for (int64_t age_ms = 0; age_ms < 8 * DAY; age_ms += 10 * MINUTE) {
        measure(&record, age_ms, GI, age_ms < DAY ? 4000 : 100, WARM);
        if (age_ms == 3 * DAY)
            assert_same(usage_at(&record, age_ms).cpu_peak, 4000);
    }
    assert_in_range(usage_at(&record, 8 * DAY).cpu_peak, 100, 110);
}

TEST(the_time_watched_leaves_out_gaps_and_what_is_forgotten)
{
    struct pl_container_record record = {.id = 1};
    for (int64_t age_ms = 0; age_ms <= HOUR; age_ms += MINUTE)
        for (int32_t replica = 0; replica < 3; replica++)
            measure(&record, age_ms, GI, 1, WARM);
    measure(&record, 5 * HOUR, GI, 1, WARM);
    assert_same(usage_at(&record, 5 * HOUR).watched_ms, HOUR);
    for (int64_t age_ms = DAY; age_ms <= 40 * DAY; age_ms += MINUTE)
        measure(&record, age_ms, GI, 1, WARM);
    assert_in_range(usage_at(&record, 40 * DAY).watched_ms, 8 * DAY - HOUR, 9 * DAY);
    measure(&record, 60 * DAY, GI, 1, WARM);
    assert_same(usage_at(&record, 60 * DAY).watched_ms, 0);
}

TEST(a_pod_adds_up_its_own_containers_or_takes_the_whole_pods_figures)
{
    struct pl_container_record records[] = {{.id = 9}, {.id = 1}, {.id = 2}, {.id = PL_WHOLE_POD}};
    measure(&records[0], -20 * DAY, 50 * GI, 1, WARM);
    for (int64_t age_ms = 0; age_ms <= MINUTE; age_ms += MINUTE)
        measure(&records[1], age_ms, GI, 100, WARM);
    measure(&records[2], MINUTE, 4 * GI, 400, WARM);
    measure(&records[3], MINUTE, 2 * GI, 50, WARM);
    assert_same(pl_summarize_containers(records, COUNT(records), at(MINUTE)), 3);
    struct pl_workload_usage usage;
    assert_same(pl_add_up_containers(records, 3, (uint32_t[]){1, 2}, 2, &usage), PL_OK);
    assert_same(usage.highest, 5 * GI);
    assert_same(usage.cpu_peak, 500);
    assert_same(usage.watched_ms, 0);
    assert_same(pl_add_up_containers(records, 3, (uint32_t[]){1}, 1, &usage), PL_OK);
    assert_same(usage.highest, 2 * GI);
    assert_same(usage.watched_ms, MINUTE);
}

static void survives_the_store(struct dice *dice)
{
    struct pl_container_record before = {.id = 1};
    struct pl_stored_container stored = {0};
    assert_false(pl_store_container(&before, &stored));
    int64_t age_ms = 0;
    for (int32_t i = roll(dice, 1, 100); i > 0; i--) {
        age_ms += roll(dice, 0, 100) * (one_in(dice, 9) ? HOUR : SECOND);
        measure(&before, age_ms, figure64(dice, 1, 900 * GI), figure64(dice, 0, 9000), WARM);
    }
    assert_true(pl_store_container(&before, &stored));
    struct pl_container_record after = {.id = 1};
    for (int32_t times = 0; times < 2; times++)
        assert_same(pl_restore_container(&stored, at(age_ms), &after), PL_OK);
    const struct pl_workload_usage was = usage_at(&before, age_ms);
    const struct pl_workload_usage is = usage_at(&after, age_ms);
    assert_in_range(is.highest, was.highest, was.highest + was.highest / 1000);
    assert_same(is.cpu_peak, was.cpu_peak);
    assert_same(is.watched_ms, was.watched_ms);
    struct pl_stored_container again = {0};
    assert_true(pl_store_container(&after, &again));
    assert_memory_equal(again.memory, stored.memory, sizeof stored.memory);
    assert_memory_equal(again.cpu_marks, stored.cpu_marks, sizeof stored.cpu_marks);
}

TEST(what_is_stored_comes_back_no_lower_and_does_not_drift)
{
    for_seeds(300, false, survives_the_store);
    for_seeds(300, true, survives_the_store);
}

TEST(a_standby_keeps_the_higher_of_its_own_peak_and_the_stored_one_each_on_its_day)
{
    struct pl_container_record leader = {.id = 1};
    struct pl_container_record standby = {.id = 1};
    struct pl_stored_container stored;
    measure(&leader, 0, 9 * GI, 1, WARM);
    measure(&standby, 5 * DAY, 4 * GI, 1, WARM);
    assert_true(pl_store_container(&leader, &stored));
    assert_same(pl_restore_container(&stored, at(5 * DAY), &standby), PL_OK);
    assert_same(usage_at(&standby, 5 * DAY).highest, 9 * GI);
    assert_same(usage_at(&standby, 10 * DAY).highest, 4 * GI);
}

TEST(the_past_counts_as_live_figures_would_have)
{
    const struct pl_settings settings = default_settings();
    struct pl_container_record record = {.id = 1};
    /* The second ran too briefly to set the percentile, and the third never warmed up. */
    const struct pl_past_use replicas[] = {
        {{GI, 256}, DAY}, {{GI, 4000}, HOUR}, {{3 * GI, 9000}, 0}};
    assert_same(pl_record_past(&settings, replicas, COUNT(replicas), DAY, 0, at(0), &record),
                PL_OK);
    assert_same(pl_record_past(&settings, replicas, 1, HOUR, 1, at(DAY), &record), PL_OK);
    const struct pl_workload_usage usage = usage_at(&record, DAY);
    assert_same(usage.highest, 3 * GI);
    assert_same(usage.cpu_peak, 256);
    assert_same(usage.watched_ms, DAY + HOUR);
    assert_same(record.steadiness.steady_s, HOUR / SECOND);
    assert_same(usage_at(&record, 9 * DAY).highest, GI);

    struct pl_like_record like = {0};
    assert_same(pl_record_past_peaks((int64_t[]){GI, 9 * GI, 2 * GI}, 3, at(0), &like), PL_OK);
    assert_same(pl_record_past_peaks((int64_t[]){GI}, 1, at(DAY), &like), PL_OK);
    assert_true(pl_summarize(NULL, 0, at(DAY), (int64_t[PL_LATEST]){0}, &like));
    assert_same(like.usage.peak, 2 * GI);
}

TEST(a_bad_call_is_refused)
{
    assert_same(pl_record_past(NULL, NULL, 0, 0, 0, at(0), NULL), PL_BAD_CALL);
    assert_same(pl_record_past_peaks(NULL, 0, at(0), NULL), PL_BAD_CALL);
    assert_same(pl_record_container(NULL, NULL, 0, at(0), NULL), PL_BAD_CALL);
    assert_same(pl_summarize_containers(NULL, 1, at(0)), PL_BAD_CALL);
    assert_same(pl_add_up_containers(NULL, 0, NULL, 0, NULL), PL_BAD_CALL);
    assert_same(pl_store_container(NULL, NULL), PL_BAD_CALL);
    assert_same(pl_restore_container(NULL, at(0), NULL), PL_BAD_CALL);
}

int main(void)
{
    const struct CMUnitTest containers[] = {
        cmocka_unit_test(the_highest_peak_lasts_for_the_history_and_at_most_a_day_more),
        cmocka_unit_test(the_peak_of_cpu_is_the_95th_percentile_of_warm_figures_or_a_little_more),
        cmocka_unit_test(a_busy_day_gives_way_to_the_quiet_ones_after_it),
        cmocka_unit_test(the_time_watched_leaves_out_gaps_and_what_is_forgotten),
        cmocka_unit_test(a_pod_adds_up_its_own_containers_or_takes_the_whole_pods_figures),
        cmocka_unit_test(what_is_stored_comes_back_no_lower_and_does_not_drift),
        cmocka_unit_test(
            a_standby_keeps_the_higher_of_its_own_peak_and_the_stored_one_each_on_its_day),
        cmocka_unit_test(the_past_counts_as_live_figures_would_have),
        cmocka_unit_test(a_bad_call_is_refused),
    };
    return cmocka_run_group_tests(containers, NULL, NULL);
}
