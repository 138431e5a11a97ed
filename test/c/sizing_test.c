/* What containers should request. Each halving needs a day. */
#include "plimsoll_sizing.h"
#include "support/dice.h"
#include "support/usage.h"

#define ON .resize = PL_RESIZE_ON
#define UP .resize = PL_RESIZE_UP
#define ROOM .room = {PL_MAX_AMOUNT, PL_MAX_AMOUNT}
/* A container's memory, and its history with a figure of just now. */
#define MEMORY(was, is) .written = {was}, .request = {is}
#define WATCHED(most, ms)                                                                          \
    .usage.peak = {most}, .usage.watched_ms = (ms), .usage.steady_ms = (ms), .figure_ms = NOW

static void size(struct pl_sizing *sizing, struct pl_container_size *containers, int32_t count)
{
    const struct pl_settings settings = default_settings();
    sizing->now_ms = NOW;
    sizing->after_ms = DAY;
    assert_same(pl_size_pod(&settings, sizing, containers, count), PL_OK);
}

struct row {
    const char *label;
    struct pl_sizing sizing;
    struct pl_container_size container;
    int64_t next;
    int32_t changes;
};

static void check(const struct row *rows, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        struct row row = rows[i];
        size(&row.sizing, &row.container, 1);
        assert_row(row.label, row.container.next[PL_MEMORY], row.next);
        assert_row(row.label, row.sizing.changes, row.changes);
    }
}

TEST(a_request_rises_at_once_and_falls_by_halves)
{
    static const struct row ROWS[] = {
        {"a rise", {ON, ROOM}, {MEMORY(GI, GI), WATCHED(5 * GI, 0)}, 6 * GI, PL_RISE},
        {"from none", {ON, ROOM}, {MEMORY(0, 0), WATCHED(5 * GI, 0)}, 6 * GI, PL_RISE},
        {"to the limit",
         {ON, ROOM},
         {MEMORY(GI, GI), .limit = {5 * GI}, WATCHED(5 * GI, 0)},
         5 * GI,
         PL_RISE},
        {"under a day", {ON}, {MEMORY(8 * GI, 8 * GI), WATCHED(GI, DAY - 1)}, 8 * GI, 0},
        {"a day", {ON}, {MEMORY(8 * GI, 8 * GI), WATCHED(GI, DAY)}, 4 * GI, PL_FALL},
        {"two", {ON}, {MEMORY(8 * GI, 8 * GI), WATCHED(GI, 2 * DAY)}, 2 * GI, PL_FALL},
        {"three", {ON}, {MEMORY(8 * GI, 2 * GI), WATCHED(GI, 3 * DAY)}, 1229 * MI, PL_FALL},
        {"never nothing", {ON}, {MEMORY(GI, GI), WATCHED(1, 999 * DAY)}, 16 * MI, PL_FALL},
        {"a tenth down",
         {ON},
         {MEMORY(GI, 2000 * MI), WATCHED(1500 * MI, DAY)},
         1800 * MI,
         PL_FALL},
        {"less", {ON}, {MEMORY(GI, 1999 * MI), WATCHED(1500 * MI, DAY)}, 1999 * MI, 0},
        {"under a tenth up", {ON, ROOM}, {MEMORY(GI, GI), WATCHED(930 * MI, DAY)}, GI, 0},
        {"noise", {ON, ROOM}, {MEMORY(8 * MI, 8 * MI), WATCHED(10 * MI, DAY)}, 8 * MI, 0},
        {"up rises", {UP, ROOM}, {MEMORY(GI, GI), WATCHED(5 * GI, 0)}, 6 * GI, PL_RISE},
        {"and never falls", {UP}, {MEMORY(GI, 6 * GI), WATCHED(GI, 9 * DAY)}, 6 * GI, 0},
    };
    check(ROWS, COUNT(ROWS));
}

TEST(without_every_kind_of_evidence_a_request_stays)
{
#define DUE(watched, steady, figure)                                                               \
    MEMORY(8 * GI, 4 * GI), .usage = {{GI}, watched, steady, 0, 0}, .figure_ms = (figure)
    static const struct row ROWS[] = {
        {"all is there", {ON, ROOM}, {DUE(DAY, 2 * DAY, NOW)}, 2 * GI, PL_FALL},
        {"no figure", {ON, ROOM}, {DUE(DAY, 2 * DAY, 0)}, 4 * GI, 0},
        {"a stale one", {ON, ROOM}, {DUE(DAY, 2 * DAY, NOW - HOUR)}, 4 * GI, 0},
        {"a broken clock", {ON, ROOM}, {DUE(DAY, 2 * DAY, NOW + HOUR)}, 4 * GI, 0},
        {"forgotten peaks", {ON, ROOM}, {DUE(HOUR, 2 * DAY, NOW)}, 4 * GI, 0},
        {"a new template", {ON, ROOM}, {DUE(DAY, HOUR, NOW)}, 4 * GI, 0},
        {"partial figures",
         {ON, ROOM},
         {DUE(DAY, 2 * DAY, NOW), .freedom = {PL_NO_FALL}},
         4 * GI,
         0},
        {"unknown autoscalers",
         {ON, ROOM},
         {DUE(DAY, 2 * DAY, NOW), .freedom = {PL_ONLY_BACK}},
         4 * GI,
         0},
        {"no history", {ON, ROOM}, {MEMORY(8 * GI, 4 * GI)}, 4 * GI, 0},
        {"a rise outlasts its history",
         {ON, ROOM},
         {MEMORY(GI, 6 * GI), WATCHED(GI, HOUR)},
         6 * GI,
         0},
    };
    check(ROWS, COUNT(ROWS));
}

TEST(the_way_back)
{
#define FALLEN MEMORY(8 * GI, 2 * GI), WATCHED(GI, 2 * DAY)
#define KILLED .usage.set_back_ms = (NOW - HOUR)
    static const struct row ROWS[] = {
        {"off", {ROOM}, {FALLEN}, 8 * GI, PL_RETURN},
        {"by under a tenth", {ROOM}, {MEMORY(GI, GI - 1)}, GI, PL_RETURN},
        {"from above", {0}, {MEMORY(GI, 6 * GI), WATCHED(5 * GI, 0)}, GI, PL_RETURN},
        {"up", {UP, ROOM}, {FALLEN}, 8 * GI, PL_RETURN},
        {"an HPA", {ON, ROOM}, {FALLEN, .freedom = {PL_AS_WRITTEN}}, 8 * GI, PL_RETURN},
        {"a kill", {ON, ROOM}, {FALLEN, KILLED}, 8 * GI, PL_RETURN},
        {"with no figures",
         {ON, ROOM},
         {MEMORY(8 * GI, GI), KILLED, .freedom = {PL_ONLY_BACK}},
         8 * GI,
         PL_RETURN},
        {"keeps a rise", {ON, ROOM}, {MEMORY(GI, 6 * GI), WATCHED(GI, DAY), KILLED}, 6 * GI, 0},
        {"an old kill", {ON, ROOM}, {FALLEN, .usage.set_back_ms = NOW - 2 * DAY}, 2 * GI, 0},
        {"no restart for it", {ROOM}, {FALLEN, .freedom = {PL_NOT_IN_PLACE}}, 2 * GI, 0},
        {"just room", {.room = {6 * GI}}, {FALLEN}, 8 * GI, PL_RETURN},
        {"no room", {.room = {6 * GI - 1}}, {FALLEN}, 2 * GI, 0},
        {"room only for its use",
         {ON, .room = {4 * GI}},
         {MEMORY(8 * GI, 2 * GI), WATCHED(5 * GI, 0), KILLED},
         6 * GI,
         PL_RETURN},
    };
    check(ROWS, COUNT(ROWS));
}

TEST(a_barred_change_leaves_the_others)
{
#define NO_RISE ON, ROOM, .barred = PL_RISE
    static const struct row ROWS[] = {
        {"a fall", {ON, .barred = PL_FALL}, {MEMORY(8 * GI, 8 * GI), WATCHED(GI, DAY)}, 8 * GI, 0},
        {"a rise", {NO_RISE}, {MEMORY(GI, 2 * GI), WATCHED(5 * GI, 0)}, 2 * GI, 0},
        {"up to the written",
         {NO_RISE},
         {MEMORY(2 * GI, GI), WATCHED(5 * GI, 0)},
         2 * GI,
         PL_RETURN},
        {"undone with no node",
         {NO_RISE, .pending = 1},
         {MEMORY(GI, 6 * GI), WATCHED(5 * GI, 0)},
         GI,
         PL_RETURN},
    };
    check(ROWS, COUNT(ROWS));
}

TEST(one_containers_fall_makes_room_for_anothers_rise)
{
    struct pl_container_size pod[] = {{MEMORY(12 * GI, 12 * GI), WATCHED(GI, DAY)},
                                      {MEMORY(GI, GI), WATCHED(5 * GI, DAY)}};
    struct pl_sizing sizing = {ON};
    size(&sizing, pod, 2);
    assert_same(sizing.growth[PL_MEMORY], -GI);
    assert_same(pod[1].next[PL_MEMORY], 6 * GI);

    pod[1].usage.peak[PL_MEMORY] = 10 * GI;
    size(&sizing, pod, 2);
    assert_same(sizing.growth[PL_MEMORY], -6 * GI);
    assert_true(sizing.lacks_room);
}

TEST(a_pod_stays_burstable)
{
    struct pl_container_size c = {.written = {GI, 100},
                                  .request = {GI, 100},
                                  .limit = {2 * GI, 1000},
                                  .usage.peak = {2 * GI, 900}};
    struct pl_sizing sizing = {ON, ROOM};
    size(&sizing, &c, 1);
    assert_same(c.next[PL_MEMORY], 2 * GI);
    assert_same(c.next[PL_CPU], 999);
    assert_same(c.advised[PL_CPU], 999);

    c.request[PL_CPU] = 1000;
    size(&sizing, &c, 1);
    assert_same(c.next[PL_MEMORY], 2 * GI - MI);

    sizing.stays_burstable = 1;
    size(&sizing, &c, 1);
    assert_same(c.next[PL_MEMORY], 2 * GI);
}

TEST(advice_is_the_size_with_the_fall_complete)
{
    struct pl_container_size c = {
        .written = {8 * GI, 4000}, .request = {8 * GI, 4000}, .usage.peak = {GI, 1000}};
    struct pl_sizing sizing = {0};
    size(&sizing, &c, 1);
    assert_same(c.advised[PL_MEMORY], 1229 * MI);
    assert_same(c.advised[PL_CPU], 1150);
    assert_same(c.halvings, 0);

    c.freedom[PL_MEMORY] = PL_NO_FALL;
    c.freedom[PL_CPU] = PL_AS_WRITTEN;
    size(&sizing, &c, 1);
    assert_same(c.advised[PL_MEMORY], 8 * GI);
    assert_same(c.advised[PL_CPU], 4000);
    assert_same(c.size[PL_CPU], 1150);
}

static struct pl_container_size any_container(struct dice *dice)
{
    struct pl_container_size c = {.figure_ms = NOW - roll(dice, 0, 4) * MINUTE};
    c.usage.watched_ms = figure64(dice, 0, 5 * DAY);
    c.usage.steady_ms = figure64(dice, 0, 5 * DAY);
    c.usage.set_back_ms = one_in(dice, 4) ? figure64(dice, NOW - 2 * DAY, NOW) : 0;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int64_t most = r == PL_MEMORY ? 8 * GI : 4000;
        c.limit[r] = one_in(dice, 2) ? roll64(dice, 1, most) : 0;
        c.written[r] = figure64(dice, 0, c.limit[r] > 0 ? c.limit[r] : most);
        c.request[r] = roll64(dice, 0, c.limit[r] > 0 ? c.limit[r] : most);
        c.usage.peak[r] = figure64(dice, 0, most);
        c.freedom[r] = one_in(dice, 3) ? figure(dice, PL_FREE, PL_UNTOUCHED) : PL_FREE;
    }
    return c;
}

static void keeps_its_promises(struct dice *dice)
{
    struct pl_container_size pod[] = {any_container(dice), any_container(dice)};
    struct pl_sizing sizing = {.resize = roll(dice, PL_RESIZE_OFF, PL_RESIZE_UP)};
    sizing.room[PL_MEMORY] = figure64(dice, 0, 4 * GI);
    sizing.room[PL_CPU] = figure64(dice, 0, 4000);
    sizing.barred = roll(dice, 0, 7);
    size(&sizing, pod, 2);
    assert_same(sizing.changes & sizing.barred, 0);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        assert_true(sizing.growth[r] <= clamped(sizing.room[r]));
        sizing.room[r] = clamped(sizing.room[r]) - sizing.growth[r];
        for (struct pl_container_size *c = pod; c < pod + 2; c++) {
            assert_true(c->next[r] >= 0 && (c->limit[r] == 0 || c->next[r] <= c->limit[r]));
            if (!dice->wild && c->next[r] < c->request[r] && c->next[r] != c->written[r]) {
                assert_same(sizing.resize, PL_RESIZE_ON);
                assert_true(c->usage.steady_ms >= DAY && !c->set_back);
                assert_true(c->next[r] >= c->written[r] >> (c->usage.steady_ms / DAY));
                assert_true(c->next[r] > c->usage.peak[r]);
            }
            c->request[r] = c->next[r];
        }
    }
    size(&sizing, pod, 2);
    assert_same(sizing.changes & PL_FALL, 0);
    assert_true(sizing.changes == 0 || sizing.lacks_room);
}

TEST(any_pod_is_sized_safely_and_then_rests)
{
    for_seeds(5000, false, keeps_its_promises);
    for_seeds(2000, true, keeps_its_promises);
}

/* ---- The history that a fall goes by ---- */

static struct pl_period at(int64_t age_ms)
{
    return (struct pl_period){NOW + age_ms, 8 * DAY};
}

/* Adds a figure each minute, from one time to another. */
static void watch(struct pl_container_record *record, int64_t from_ms, int64_t to_ms,
                  int64_t millicores, int32_t news)
{
    const struct pl_settings settings = default_settings();
    for (int64_t ms = from_ms; ms <= to_ms; ms += MINUTE)
        assert_same(pl_record_container(&settings, (int64_t[]){GI, millicores},
                                        PL_NEW_FIGURE | news, at(ms), record),
                    PL_OK);
}

static struct pl_container_usage usage_at(const struct pl_container_record *record, int64_t age_ms,
                                          uint32_t requests)
{
    struct pl_container_usage usage;
    assert_same(pl_use_of_container(record, requests, at(age_ms), &usage), PL_OK);
    return usage;
}

TEST(steady_time_leaves_out_gaps_crash_loops_and_partial_figures)
{
    struct pl_container_record record = {0};
    watch(&record, 0, HOUR, 1, PL_WARM_FIGURE);
    watch(&record, 2 * HOUR, 3 * HOUR, 1, 0);
    watch(&record, 3 * HOUR, 4 * HOUR, -1, PL_WARM_FIGURE);
    watch(&record, 4 * HOUR, 5 * HOUR, 0, PL_WARM_FIGURE);
    assert_same(usage_at(&record, 5 * HOUR, 1).steady_ms, 2 * HOUR);
    assert_same(usage_at(&record, 10 * DAY, 1).watched_ms, 0);
}

TEST(it_begins_again_with_a_kill_or_with_other_requests)
{
    struct pl_container_record record = {0};
    watch(&record, 0, 3 * HOUR, 1, PL_WARM_FIGURE);
    assert_same(pl_follow_template(&record, 1, 7), PL_OK);
    assert_same(usage_at(&record, 3 * HOUR, 7).steady_ms, 3 * HOUR);
    assert_same(usage_at(&record, 3 * HOUR, 8).steady_ms, 0);

    assert_true(pl_set_back(NOW + 2 * HOUR, at(3 * HOUR), &record));
    assert_false(pl_set_back(NOW + 2 * HOUR, at(3 * HOUR), &record));
    assert_same(usage_at(&record, 3 * HOUR, 7).steady_ms, HOUR);

    assert_same(pl_follow_template(&record, 1, 8), PL_OK);
    assert_same(usage_at(&record, 3 * HOUR, 8).steady_ms, 0);
}

TEST(a_kill_that_either_leader_saw_holds_for_both)
{
    for (int32_t seen_by = 0; seen_by < 2; seen_by++) {
        struct pl_container_record leaders[2] = {0};
        struct pl_stored_container stored;
        watch(&leaders[0], 0, 3 * HOUR, 1, PL_WARM_FIGURE);
        leaders[1] = leaders[0];
        assert_true(pl_set_back(NOW + 2 * HOUR, at(3 * HOUR), &leaders[seen_by]));
        assert_true(pl_store_container(&leaders[0], &stored));
        assert_same(pl_restore_container(&stored, at(3 * HOUR), &leaders[1]), PL_OK);
        assert_same(usage_at(&leaders[1], 3 * HOUR, 1).steady_ms, HOUR);
        assert_same(usage_at(&leaders[1], 3 * HOUR, 1).set_back_ms, NOW + 2 * HOUR);
    }
}

TEST(a_kill_is_kept_even_with_no_figure)
{
    struct pl_container_record record = {0};
    assert_true(pl_set_back(NOW + DAY, at(0), &record)); /* by a clock that is ahead */
    assert_same(pl_summarize_containers(&record, 1, at(8 * DAY)), 1);
    assert_same(pl_summarize_containers(&record, 1, at(8 * DAY + SECOND)), 0);
}

TEST(misuse_is_refused)
{
    const struct pl_settings settings = default_settings();
    assert_same(pl_size_pod(NULL, NULL, NULL, 0), PL_BAD_CALL);
    assert_same(pl_size_pod(&settings, &(struct pl_sizing){0}, NULL, 0), PL_BAD_CALL);
    assert_same(pl_size_pod(&settings, &(struct pl_sizing){.after_ms = 1}, NULL, 1), PL_BAD_CALL);
    assert_same(pl_size_pod(&settings, &(struct pl_sizing){.after_ms = 1}, NULL, 0), PL_OK);
    assert_same(pl_follow_template(NULL, 1, 1), PL_BAD_CALL);
    assert_same(pl_set_back(0, at(0), NULL), PL_BAD_CALL);
    assert_same(pl_use_of_container(NULL, 0, at(0), NULL), PL_BAD_CALL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_rises_at_once_and_falls_by_halves),
        cmocka_unit_test(without_every_kind_of_evidence_a_request_stays),
        cmocka_unit_test(the_way_back),
        cmocka_unit_test(a_barred_change_leaves_the_others),
        cmocka_unit_test(one_containers_fall_makes_room_for_anothers_rise),
        cmocka_unit_test(a_pod_stays_burstable),
        cmocka_unit_test(advice_is_the_size_with_the_fall_complete),
        cmocka_unit_test(any_pod_is_sized_safely_and_then_rests),
        cmocka_unit_test(steady_time_leaves_out_gaps_crash_loops_and_partial_figures),
        cmocka_unit_test(it_begins_again_with_a_kill_or_with_other_requests),
        cmocka_unit_test(a_kill_that_either_leader_saw_holds_for_both),
        cmocka_unit_test(a_kill_is_kept_even_with_no_figure),
        cmocka_unit_test(misuse_is_refused),
    };
    return cmocka_run_group_tests_name("sizing", tests, NULL, NULL);
}
