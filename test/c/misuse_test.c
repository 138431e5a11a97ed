/* The library runs inside the scheduler, so a caller's mistake gets an error and not a crash. */
#include "support/usage.h"

#define ASSERT_BAD(call) assert_same(call, PL_BAD_CALL)

/* The pods and their histories are null. */
static int32_t project(struct fleet *f, int32_t pod_count, struct pl_place at)
{
    return pl_project_node(&f->settings, &(struct pl_cluster){0}, &(struct pl_node_info){0}, NULL,
                           NULL, pod_count, f->table, at, &(struct pl_node_figures){0});
}

TEST(each_buffer_of_a_placement_is_needed)
{
    struct fleet *f = fleet_of_equals(2);
    struct fleet lacking[] = {*f, *f, *f, *f, *f, *f};
    lacking[0].table = NULL;
    lacking[1].columns = NULL;
    lacking[2].verdicts = NULL;
    lacking[3].outcomes = NULL;
    lacking[4].replicas = NULL;
    lacking[4].replica_count = 1;
    lacking[5].votes = &(struct pl_votes){.slots = 2};
    for (int32_t i = 0; i < COUNT(lacking); i++)
        ASSERT_BAD(fleet_step(&lacking[i]));
    assert_same(fleet_step(f), PL_DONE);
    fleet_free(f);
}

TEST(null_pointers)
{
    struct fleet *f = fleet_of_equals(2);
    const struct pl_place at = {0, 2};
    int32_t counts[PL_POOL_ENTRIES] = {0};
    ASSERT_BAD(pl_prepare(NULL, counts));
    ASSERT_BAD(pl_parse(NULL, 0, &(struct pl_note){0}, 1, 0, &f->rules));
    ASSERT_BAD(pl_pool_of(&f->rules, NULL, 1));
    ASSERT_BAD(pl_summarize(&(struct pl_pod_track){0}, 1, (struct pl_period){NOW, DAY}, NULL,
                            &(struct pl_like_record){0}));
    ASSERT_BAD(pl_has_room(&f->settings, f->table, 2, NULL, NOW, NULL, 0));
    ASSERT_BAD(project(f, 1, at));
    ASSERT_BAD(pl_gather(&f->plan, f->columns, NULL, 1));
    ASSERT_BAD(pl_is_strict(&f->settings, NULL));
    ASSERT_BAD(pl_still_in_figure(NULL, NOW));
    ASSERT_BAD(pl_diagnose(&f->settings, f->table, 2, &f->plan.demand, f->verdicts, NULL));
    ASSERT_BAD(pl_choose_pool(NULL, &f->plan.choice));
    ASSERT_BAD(pl_list_seats(&f->rules, 0, NULL, 1));
    ASSERT_BAD(pl_shares(&f->rules, counts, NULL));
    ASSERT_BAD(pl_score_nodes(&f->settings, f->table, &f->placement, &f->plan, NULL, 0));
    ASSERT_BAD(pl_outranked(&f->plan, NULL, 0, 1));
    ASSERT_BAD(pl_missed(&f->plan, f->verdicts, f->columns, 0, NULL));
    fleet_free(f);
}

TEST(slots_out_of_range)
{
    struct fleet *f = fleet_of_equals(2);
    ASSERT_BAD(project(f, 0, (struct pl_place){2, 2}));
    ASSERT_BAD(pl_outranked(&f->plan, f->columns, 0, 2));
    ASSERT_BAD(pl_missed(&f->plan, f->verdicts, f->columns, -1, &(struct pl_miss){0}));
    ASSERT_BAD(pl_score_nodes(&f->settings, f->table, &f->placement, &f->plan, f->columns, 3));
    fleet_column(f, PL_COLUMN_ORDER)[0] = 2;
    ASSERT_BAD(pl_score_nodes(&f->settings, f->table, &f->placement, &f->plan, f->columns, 1));
    f->plan.slots = 0;
    ASSERT_BAD(fleet_step(f));
    f->plan.slots = PL_MAX_SLOTS + 1;
    ASSERT_BAD(fleet_step(f));
    fleet_free(f);
}

TEST(counts_and_columns_out_of_range)
{
    struct fleet *f = fleet_of_equals(2);
    f->rules.pool_count = PL_MAX_POOLS + 1;
    ASSERT_BAD(pl_choose_pool(&f->rules, &f->plan.choice));
    ASSERT_BAD(fleet_step(f));
    f->rules.pool_count = 0;
    f->plan.criteria[f->plan.criterion_count++].column = PL_POD_COLUMNS;
    ASSERT_BAD(fleet_step(f));
    f->plan.criterion_count = 0;
    f->plan.term_count = PL_MAX_TERMS + 1;
    ASSERT_BAD(fleet_step(f));
    fleet_free(f);
}

TEST(spans_outside_the_text)
{
    struct pl_note notes[] = {{0, 5, 0, 0, 0, 0}, {0, 4, -1, 1, 0, 0}, {0, 4, 4, INT32_MAX, 0, 0}};
    struct pl_rules rules;
    for (int32_t i = 0; i < COUNT(notes); i++)
        ASSERT_BAD(pl_parse("wait", 4, &notes[i], 1, 0, &rules));
}

int main(void)
{
    const struct CMUnitTest misuse[] = {
        cmocka_unit_test(each_buffer_of_a_placement_is_needed),
        cmocka_unit_test(null_pointers),
        cmocka_unit_test(slots_out_of_range),
        cmocka_unit_test(counts_and_columns_out_of_range),
        cmocka_unit_test(spans_outside_the_text),
    };
    return cmocka_run_group_tests(misuse, NULL, NULL);
}
