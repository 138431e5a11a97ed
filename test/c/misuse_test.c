/* The library runs inside the scheduler, so a caller's mistake gets an error and not a crash. */
#include "support/fleet.h"

#define ASSERT_BAD(call) assert_same(call, PL_BAD_CALL)

TEST(null_pointers)
{
    struct fleet *f = fleet_of_equals(2);
    const struct pl_place at = {0, 2};
    int32_t counts[PL_POOL_ENTRIES] = {0};
    ASSERT_BAD(pl_prepare(NULL, counts));
    ASSERT_BAD(pl_parse(NULL, 0, &(struct pl_note){0}, 1, 0, &f->rules));
    ASSERT_BAD(pl_pool_of(&f->rules, NULL, 1));
    ASSERT_BAD(pl_learn(&f->settings, &(struct pl_pod){0}, 1, NULL, &(struct pl_lesson){0}));
    ASSERT_BAD(pl_estimate(&f->settings, NULL, &f->plan.demand));
    ASSERT_BAD(pl_project(&f->settings, f->nodes, NULL, 1, f->board, at, f->figures));
    ASSERT_BAD(pl_lingers(NULL, NOW));
    ASSERT_BAD(pl_admit(&f->settings, NULL, 2, &f->plan.demand, f->verdicts));
    ASSERT_BAD(pl_diagnose(&f->settings, f->board, 2, &f->plan.demand, f->verdicts, NULL));
    ASSERT_BAD(pl_choose_pool(NULL, &f->plan.choice));
    ASSERT_BAD(pl_take_seat(&f->rules, 0, NULL, 1));
    ASSERT_BAD(pl_shares(&f->rules, counts, NULL));
    ASSERT_BAD(pl_classify(&f->settings, &f->rules, NULL, 0, NULL, f->sheet, f->verdicts));
    ASSERT_BAD(fleet_rank(f, NULL));
    ASSERT_BAD(pl_score(&f->settings, f->board, &f->plan, NULL, 0));
    ASSERT_BAD(pl_outranked(&f->plan, NULL, 0, 1));
    ASSERT_BAD(pl_missed(&f->plan, f->verdicts, f->sheet, 0, NULL));
    fleet_free(f);
}

TEST(slots_out_of_range)
{
    struct fleet *f = fleet_of_equals(2);
    ASSERT_BAD(
        pl_project(&f->settings, f->nodes, NULL, 0, f->board, (struct pl_place){2, 2}, f->figures));
    ASSERT_BAD(pl_admit(&f->settings, f->board, 0, &f->plan.demand, f->verdicts));
    ASSERT_BAD(pl_admit(&f->settings, f->board, PL_MAX_SLOTS + 1, &f->plan.demand, f->verdicts));
    ASSERT_BAD(pl_outranked(&f->plan, f->sheet, 0, 2));
    ASSERT_BAD(pl_missed(&f->plan, f->verdicts, f->sheet, -1, &(struct pl_miss){0}));
    ASSERT_BAD(pl_score(&f->settings, f->board, &f->plan, f->sheet, 3));
    fleet_column(f, PL_COLUMN_ORDER)[0] = 2;
    ASSERT_BAD(pl_score(&f->settings, f->board, &f->plan, f->sheet, 1));
    fleet_free(f);
}

TEST(counts_and_columns_out_of_range)
{
    struct fleet *f = fleet_of_equals(2);
    f->rules.pool_count = PL_MAX_POOLS + 1;
    ASSERT_BAD(pl_choose_pool(&f->rules, &f->plan.choice));
    f->plan.criteria[f->plan.criterion_count++].column = PL_SHEET_COLUMNS;
    ASSERT_BAD(fleet_rank(f, &(struct pl_search){0}));
    f->plan.term_count = PL_MAX_TERMS + 1;
    ASSERT_BAD(fleet_rank(f, &(struct pl_search){0}));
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
        cmocka_unit_test(null_pointers),
        cmocka_unit_test(slots_out_of_range),
        cmocka_unit_test(counts_and_columns_out_of_range),
        cmocka_unit_test(spans_outside_the_text),
    };
    return cmocka_run_group_tests(misuse, NULL, NULL);
}
