/* Reading the annotations other than those of a split. */
#include "support/fleet.h"
#include "support/properties.h"

struct row {
    const char *value;
    int64_t want; /* the figure, or a negative status */
};

static void assert_read(struct row row, const struct parsed *parsed, int64_t got)
{
    assert_row(row.value, parsed->notes[0].status, row.want < 0 ? row.want : PL_OK);
    assert_row(row.value, got, row.want < 0 ? 0 : row.want);
}

TEST(wait_is_a_duration)
{
    const struct row rows[] = {
        {"5m", 5 * MINUTE},
        {"5 Minutes\n", 5 * MINUTE},
        {"1h30m", 90 * MINUTE},
        {"1.5h", 90 * MINUTE},
        {"1 hr 2 sec", HOUR + 2 * SECOND},
        {"250ms", 250},
        {"0", 0},
        {"365d", 365 * DAY},
        {"FOREVER", PL_FOREVER},
        {u8"\"forever\"\u00a0", PL_FOREVER},
        {"300", PL_UNREADABLE},
        {"1h30", PL_UNREADABLE},
        {"1:30", PL_UNREADABLE},
        {"5 months", PL_UNREADABLE},
        {"never", PL_UNREADABLE},
        {" ", PL_UNREADABLE},
        {"-5m", PL_NEGATIVE},
        {"366d", PL_TOO_LARGE},
        {"365d1ms", PL_TOO_LARGE},
        {"9223372036854775808s", PL_TOO_LARGE},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct parsed parsed = PARSE(false, "wait", rows[i].value);
        assert_read(rows[i], &parsed, parsed.rules.wait_ms);
    }
}

TEST(expected_memory_is_a_quantity)
{
    const struct row rows[] = {
        {"6Gi", 6 * GI},
        {"6 gib", 6 * GI},
        {"1.5Gi", 1536 * MI},
        {"6G", 6000000000},
        {"512MB", 512000000},
        {"512m", 512000000},
        {"1048576", MI},
        {"4096Ti", PL_MAX_AMOUNT},
        {"0", 0}, /* unset */
        {"0Gi", 0},
        {"-0", 0},
        {"129e6", 129000000},
        {"1.29E+8", 129000000},
        {"1290000000e-1", 129000000},
        {"+1Gi", GI},
        {".5Gi", 512 * MI},
        {"2.Gi", 2 * GI},
        {"0.1Ki", 103}, /* rounded up */
        {"1.2345678Gi", 1325607082},
        {"1288490188800m", 1288490189}, /* 1.2Gi, as kubectl prints it */
        {"2000000000000u", 2000000},
        {"129000000000000000n", 129000000},
        {"1P", 1000000000000000},
        {"4Pi", PL_MAX_AMOUNT},
        {"0.001E", 1000000000000000},
        {"0.00000000000000000000129e29", 129000000},
        {"1e-999999999999", 1},
        {"0e999999999999", 0},
        {"1e999999999999", PL_TOO_LARGE},
        {"1Ei", PL_TOO_LARGE},
        {"1e+", PL_UNREADABLE},
        {"1e6Gi", PL_UNREADABLE},
        {"1.2.3Gi", PL_UNREADABLE},
        {"Gi", PL_UNREADABLE},
        {"512", PL_AMBIGUOUS},
        {"1.5", PL_AMBIGUOUS},
        {"1,5Gi", PL_UNREADABLE},
        {"1Gi512Mi", PL_UNREADABLE},
        {"50%", PL_UNREADABLE},
        {"-1Gi", PL_NEGATIVE},
        {"4097Ti", PL_TOO_LARGE},
        {"4503599627370497", PL_TOO_LARGE},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct parsed parsed = PARSE(false, "expected-memory", rows[i].value);
        assert_read(rows[i], &parsed, parsed.rules.expected_memory);
    }
}

TEST(a_nodes_ceiling_is_a_percent)
{
    const struct row rows[] = {
        {"92", 9200},
        {"92 %", 9200},
        {"92.5", 9250},
        {"0.92", 9200},
        {"0.05", 500},
        {"1%", 100},
        {"3", 300},
        {"1", PL_AMBIGUOUS},
        {"1.0", PL_AMBIGUOUS},
        {"1.2", PL_AMBIGUOUS},
        {"2", PL_AMBIGUOUS},
        {"0.92%", PL_AMBIGUOUS},
        {"0.0092", PL_AMBIGUOUS},
        {"100", 10000},
        {"high", PL_UNREADABLE},
        {"92Gi", PL_UNREADABLE},
        {"-1", PL_NEGATIVE},
        {"100.01", PL_TOO_LARGE},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct parsed parsed = PARSE(true, "memory-ceiling", rows[i].value);
        assert_read(rows[i], &parsed, parsed.rules.memory_ceiling_bp);
    }
    assert_same(PARSE(true, "memory-ceiling", "0").rules.memory_ceiling_bp, PL_LINE_OFF);
}

TEST(a_seat_counts_from_one)
{
    const struct row rows[] = {{"1", 1},
                               {"2147483647", INT32_MAX},
                               {"0", PL_UNREADABLE},
                               {"2147483648", PL_UNREADABLE},
                               {"1st", PL_UNREADABLE}};
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct parsed parsed = PARSE(false, "seat", rows[i].value);
        assert_read(rows[i], &parsed, parsed.rules.seat);
    }
}

TEST(words_are_read_in_any_case)
{
    assert_same(RULES("preferences", "Weighted").preferences, PL_PREFERENCES_WEIGHTED);
    assert_same(RULES("preferences", " STRICT\n").preferences, PL_PREFERENCES_STRICT);
    assert_same(PARSE(false, "preferences", "soft").notes[0].status, PL_UNREADABLE);
    assert_true(RULES("rebalance", "True").rebalance);
    assert_true(RULES("rebalance", "yes").rebalance);
    assert_false(RULES("rebalance", "off").rebalance);
    assert_same(PARSE(false, "rebalance", "maybe").notes[0].status, PL_UNREADABLE);
    assert_same(RULES("resize", "true").resize, PL_RESIZE_ON);
    assert_same(RULES("resize", " Up").resize, PL_RESIZE_UP);
    assert_same(RULES("resize", "false").resize, PL_RESIZE_OFF);
    assert_same(PARSE(false, "resize", "down").notes[0].status, PL_UNREADABLE);
    assert_same(PARSE(false, "written-requests", "{}").notes[0].status, PL_OK);
    assert_string_equal(RULES("group", " Dask_Workers\n").group, "dask_workers");
    assert_string_equal(RULES("split-by", "'eks.amazonaws.com/capacityType'").split_by,
                        "eks.amazonaws.com/capacityType");
}

TEST(a_key_must_be_known_and_in_its_place)
{
    assert_same(RULES("Expected_Memory", "1Gi").expected_memory, GI);
    assert_same(PARSE(false, "spilt", "a=1").notes[0].status, PL_UNKNOWN_KEY);
    assert_same(PARSE(false, "expected-memory-of-this-pod", "1Gi").notes[0].status, PL_UNKNOWN_KEY);
    assert_same(PARSE(false, "memory-ceiling", "90").notes[0].status, PL_UNKNOWN_KEY);
    assert_same(PARSE(true, "wait", "5m").notes[0].status, PL_UNKNOWN_KEY);
}

TEST(of_an_annotation_and_a_label_the_first_good_one_counts)
{
    assert_same(PARSE(true, "memory-ceiling", "90", "memory-ceiling", "80").rules.memory_ceiling_bp,
                9000);
    assert_same(PARSE(true, "memory-ceiling", "?", "memory-ceiling", "80").rules.memory_ceiling_bp,
                8000);
}

TEST(values_have_limits)
{
    const struct {
        const char *name;
        int32_t longest;
    } rows[] = {{"wait", PL_MAX_TEXT}, {"group", 253}, {"split-by", 317}};
    for (int32_t i = 0; i < COUNT(rows); i++) {
        char zeros[PL_MAX_TEXT + 2] = "";
        memset(zeros, '0', (size_t)rows[i].longest + 1);
        assert_row(rows[i].name, PARSE(false, rows[i].name, zeros + 1).notes[0].status, PL_OK);
        assert_row(rows[i].name, PARSE(false, rows[i].name, zeros).notes[0].status, PL_TOO_LONG);
    }
}

TEST(a_zero_byte_does_not_end_a_value)
{
    const char text[] = "wait"
                        "group"
                        "split-by"
                        "0\0x";
    struct pl_note notes[] = {{0, 4, 17, 3, 0, 0}, {4, 5, 17, 3, 0, 0}, {9, 8, 17, 3, 0, 0}};
    struct pl_rules rules;
    assert_same(pl_parse(text, COUNT(text) - 1, notes, COUNT(notes), 0, &rules), PL_OK);
    for (int32_t i = 0; i < COUNT(notes); i++)
        assert_same(notes[i].status, PL_UNREADABLE);
}

static void jumble_is_sound(struct dice *dice)
{
    static const char *const NAMES[] = {"split", "split-min",       "split-max",     "split-by",
                                        "wait",  "expected-memory", "memory-ceiling"};
    static const char *const PIECES[] = {"spot=", "On_Demand:", "*=", "a=1,", "b=20;", "0",
                                         "7",     "65536",      ".",  "%",    " ",     "\n",
                                         "-",     "m",          "Gi", "\xc2", "\xa0"};
    char text[512] = "";
    for (int32_t notes = roll(dice, 1, 4); notes > 0; notes--) {
        APPEND(text, "%s>", NAMES[roll(dice, 0, COUNT(NAMES) - 1)]);
        for (int32_t pieces = roll(dice, 0, 4); pieces > 0; pieces--)
            APPEND(text, "%s", PIECES[roll(dice, 0, COUNT(PIECES) - 1)]);
        APPEND(text, "|");
    }
    parsing_is_sound(text, (int32_t)strlen(text));
}

TEST(any_jumble_gives_sound_rules)
{
    for_seeds(2000, false, jumble_is_sound);
}

int main(void)
{
    const struct CMUnitTest annotation[] = {
        cmocka_unit_test(wait_is_a_duration),
        cmocka_unit_test(expected_memory_is_a_quantity),
        cmocka_unit_test(a_nodes_ceiling_is_a_percent),
        cmocka_unit_test(a_seat_counts_from_one),
        cmocka_unit_test(words_are_read_in_any_case),
        cmocka_unit_test(a_key_must_be_known_and_in_its_place),
        cmocka_unit_test(of_an_annotation_and_a_label_the_first_good_one_counts),
        cmocka_unit_test(values_have_limits),
        cmocka_unit_test(a_zero_byte_does_not_end_a_value),
        cmocka_unit_test(any_jumble_gives_sound_rules),
    };
    return cmocka_run_group_tests(annotation, NULL, NULL);
}
