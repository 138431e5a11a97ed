#include <ctype.h>
#include <inttypes.h>

#include "fleet.h"
#include "plimsoll_seats.h"
#include "properties.h"

enum { MAX_NOTES = 12, MILLION = 1000000 };

struct notes {
    struct pl_note at[MAX_NOTES];
    int32_t count;
};

static int32_t find(const char *text, int32_t from, int32_t to, char c)
{
    while (from < to && text[from] != c)
        from++;
    return from;
}

static struct notes notes_in(const char *text, int32_t length)
{
    struct notes notes = {0};
    for (int32_t at = 0; at < length && notes.count < MAX_NOTES;) {
        const int32_t end = find(text, at, length, '|');
        const int32_t name_end = find(text, at, end, '>');
        const int32_t value_at = name_end + (name_end < end);
        notes.at[notes.count++] =
            (struct pl_note){at, name_end - at, value_at, end - value_at, 0, 0};
        at = end + 1;
    }
    return notes;
}

static struct pl_rules parse(const char *text, int32_t length, struct notes *notes, bool on_node)
{
    struct pl_rules rules;
    memset(&rules, 0xff, sizeof rules);
    assert_same(pl_parse(text, length, notes->at, notes->count, on_node, &rules), PL_OK);
    for (int32_t i = 0; i < notes->count; i++) {
        assert_in_range(-notes->at[i].status, 0, -PL_AMBIGUOUS);
        assert_int_not_equal(notes->at[i].status, PL_BAD_CALL);
        assert_same(notes->at[i].key == PL_KEY_UNKNOWN, notes->at[i].status == PL_UNKNOWN_KEY);
    }
    return rules;
}

static void check_ranges(const struct pl_rules *rules)
{
    assert_true(rules->wait_ms == PL_FOREVER ||
                (rules->wait_ms >= 0 && rules->wait_ms <= 365 * DAY));
    assert_in_range(rules->expected_memory, 0, PL_MAX_AMOUNT);
    assert_in_range(rules->memory_ceiling_bp - PL_LINE_OFF, 0, 10000 - PL_LINE_OFF);
    assert_in_range(rules->seat, 0, INT32_MAX);
    assert_in_range(rules->pool_count, 0, PL_MAX_POOLS);
    assert_same(rules->split_by[sizeof rules->split_by - 1], '\0');
    assert_same(rules->group[sizeof rules->group - 1], '\0');
    bool has_seats = false;
    for (int32_t p = 0; p < rules->pool_count; p++) {
        const struct pl_pool *pool = &rules->pools[p];
        assert_in_range(strnlen(pool->name, sizeof pool->name), 1, sizeof pool->name - 1);
        assert_true(p == 0 || strcmp(rules->pools[p - 1].name, pool->name) < 0);
        assert_same(pool_named(rules, pool->name), p);
        if (pool->weight != PL_REST)
            assert_in_range(pool->weight, 0, (int64_t)PL_MAX_WEIGHT * MILLION);
        assert_in_range(pool->min, 0, pool->max);
        has_seats |= pool->weight != 0 || pool->min > 0;
    }
    assert_same(rules->has_seats, has_seats);
}

/* Only a bad split-by reaches further than itself, for it takes the split with it. */
static void check_bad_notes(const char *text, int32_t length, const struct notes *notes,
                            const struct pl_rules *rules, bool on_node)
{
    struct notes good = {0};
    bool label_lost = false;
    for (int32_t i = 0; i < notes->count; i++)
        label_lost |= notes->at[i].key == PL_KEY_SPLIT_BY && rules->split_by[0] == '\0';
    for (int32_t i = 0; i < notes->count; i++)
        if (notes->at[i].status == PL_OK && !(label_lost && notes->at[i].key <= PL_KEY_SPLIT_MIN))
            good.at[good.count++] = notes->at[i];
    const struct pl_rules without = parse(text, length, &good, on_node);
    assert_memory_equal(&without, rules, sizeof without);
}

static void check_upper_case(const char *text, int32_t length, const struct notes *notes,
                             struct pl_rules rules, bool on_node)
{
    char *upper = allocate(length, 1);
    for (int32_t i = 0; i < length; i++)
        upper[i] = (char)toupper((unsigned char)text[i]);
    for (char *c = rules.split_by; *c != '\0'; c++)
        *c = (char)toupper((unsigned char)*c);
    struct notes again = *notes;
    const struct pl_rules shouted = parse(upper, length, &again, on_node);
    free(upper);
    assert_memory_equal(&shouted, &rules, sizeof rules);
    assert_memory_equal(&again, notes, sizeof again);
}

/* The weights, written out plainly and backwards, read as the same weights. */
static void check_round_trip(const struct pl_rules *rules)
{
    char text[PL_MAX_TEXT] = "";
    int64_t total = 0;
    for (int32_t p = rules->pool_count - 1; p >= 0; p--) {
        const struct pl_pool *pool = &rules->pools[p];
        if (pool->weight == PL_REST)
            return; /* only percentages can say that */
        APPEND(text, "%s=%" PRId64 ".%06" PRId64 ",", pool->name, pool->weight / MILLION,
               pool->weight % MILLION);
        total += pool->weight;
    }
    if (total == 0)
        return;
    const struct pl_rules again = RULES("split-by", "any", "split", text);
    assert_same(again.pool_count, rules->pool_count);
    for (int32_t p = 0; p < rules->pool_count; p++) {
        assert_string_equal(again.pools[p].name, rules->pools[p].name);
        assert_same(again.pools[p].weight, rules->pools[p].weight);
    }
}

void parsing_is_sound(const char *text, int32_t length)
{
    for (int32_t on_node = 0; on_node <= 1; on_node++) {
        struct notes notes = notes_in(text, length);
        const struct pl_rules rules = parse(text, length, &notes, on_node);
        check_ranges(&rules);
        check_bad_notes(text, length, &notes, &rules, on_node);
        check_upper_case(text, length, &notes, rules, on_node);
        check_round_trip(&rules);
        const int32_t pool = pl_pool_of(&rules, text, length);
        assert_true(pool == PL_NO_POOL || (pool >= 0 && pool < rules.pool_count));
    }
}
