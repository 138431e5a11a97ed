#include "pools.h"

#include <bsd/string.h>

#include "common/amount.h"
#include "text.h"

enum { NAME_SIZE = sizeof((struct pl_pool *)NULL)->name };

static const char SPOT[] = "spot", ON_DEMAND[] = "on-demand";

struct alias {
    char typed[12], meant[12];
    bool capacity_only; /* under another label, "standard" is just a name */
};

static const struct alias ALIASES[] = {
    {"ondemand", "on-demand", false},
    {"regular", "on-demand", true},
    {"standard", "on-demand", true},
    {"preemptible", "spot", true},
};

static void resolve_alias(const struct pl_rules *rules, char name[NAME_SIZE])
{
    for (size_t i = 0; i < sizeof ALIASES / sizeof ALIASES[0]; i++) {
        const bool applies = !ALIASES[i].capacity_only || rules->split_by[0] == '\0';
        if (applies && strcmp(name, ALIASES[i].typed) == 0)
            (void)strlcpy(name, ALIASES[i].meant, NAME_SIZE);
    }
}

static int32_t find_pool(const struct pl_rules *rules, const char *name)
{
    for (int32_t p = 0; p < rules->pool_count; p++)
        if (strncmp(rules->pools[p].name, name, NAME_SIZE) == 0)
            return p;
    return PL_NO_POOL;
}

int32_t pl_pool_of(const struct pl_rules *rules, const char *value, int32_t length)
{
    if (!valid_rules(rules) || length < 0 || (value == NULL && length > 0))
        return PL_BAD_CALL;
    char name[NAME_SIZE] = "";
    if (length < NAME_SIZE)
        pli_fold((struct span){value, length}, name);
    resolve_alias(rules, name);
    const int32_t pool = find_pool(rules, name);
    return pool != PL_NO_POOL ? pool : find_pool(rules, "*");
}

static bool is_name_part(char c)
{
    return is_letter(c) || is_digit(c) || c == '-' || c == '.';
}

/* A label value or "*". Spaces inside it, as in "on demand", stand for a hyphen. */
static enum pl_status read_name(const char **cursor, char name[NAME_SIZE])
{
    if (pli_accept(cursor, '*')) {
        (void)strlcpy(name, "*", NAME_SIZE);
        return PL_OK;
    }
    size_t length = 0;
    if (**cursor == '-')
        return PL_UNREADABLE;
    while (is_name_part(**cursor)) {
        if (length == NAME_SIZE - 1)
            return PL_TOO_LONG;
        name[length++] = *(*cursor)++;
        if (**cursor == ' ' && !pli_at_end(cursor) && is_name_part(**cursor)) {
            if (length == NAME_SIZE - 1)
                return PL_TOO_LONG;
            name[length++] = '-';
        }
    }
    name[length] = '\0';
    return length > 0 ? PL_OK : PL_UNREADABLE;
}

/* Keeps the pools in order of name, so that the order of writing changes nothing. */
static struct pl_pool *add_pool(struct pl_rules *rules, const char *name)
{
    int32_t p = find_pool(rules, name);
    if (p != PL_NO_POOL)
        return &rules->pools[p];
    if (rules->pool_count == PL_MAX_POOLS)
        return NULL;
    for (p = rules->pool_count++; p > 0 && strcmp(rules->pools[p - 1].name, name) > 0; p--)
        rules->pools[p] = rules->pools[p - 1];
    rules->pools[p] = (struct pl_pool){.max = PL_UNLIMITED};
    (void)strlcpy(rules->pools[p].name, name, NAME_SIZE);
    return &rules->pools[p];
}

/* What one annotation names. */
struct list {
    struct pl_rules named;
    int32_t percentages; /* how many of its figures have a "%" */
};

static enum pl_status read_figure(const char **cursor, enum pl_key key, struct pl_pool *pool,
                                  struct list *list)
{
    struct number number;
    const enum pl_status status = pli_number(cursor, &number);
    if (status != PL_OK)
        return status;
    if (is_name_part(**cursor))
        return PL_UNREADABLE;
    const bool percent = pli_accept(cursor, '%');
    list->percentages += percent;
    if (key == PL_KEY_SPLIT) {
        if (number.whole + (number.millionths > 0) > PL_MAX_WEIGHT)
            return PL_TOO_LARGE;
        pool->weight = number.whole * MILLIONTHS + number.millionths;
        return PL_OK;
    }
    /* These count pods. Reading "20%" as 20 pods would be a costly guess. */
    if (percent || number.millionths > 0)
        return PL_UNREADABLE;
    if (number.whole > (key == PL_KEY_SPLIT_MIN ? PL_LAST_SEAT : PL_MAX_WEIGHT))
        return PL_TOO_LARGE;
    *(key == PL_KEY_SPLIT_MIN ? &pool->min : &pool->max) = (int32_t)number.whole;
    return pool->min > pool->max ? PL_MIN_ABOVE_MAX : PL_OK;
}

static enum pl_status read_entry(const char **cursor, enum pl_key key, struct pl_rules *rules,
                                 struct list *list)
{
    char name[NAME_SIZE];
    const enum pl_status status = read_name(cursor, name);
    if (status != PL_OK)
        return status;
    if (!pli_accept(cursor, '='))
        return PL_UNREADABLE;
    resolve_alias(rules, name);
    if (find_pool(&list->named, name) != PL_NO_POOL)
        return PL_NAMED_TWICE;
    struct pl_pool *pool = add_pool(rules, name);
    if (pool == NULL || add_pool(&list->named, name) == NULL)
        return PL_TOO_MANY_POOLS;
    return read_figure(cursor, key, pool, list);
}

/* Three zones at 33% are thirds, rounded down. */
static bool are_equal_parts(const struct pl_rules *rules)
{
    for (int32_t p = 1; p < rules->pool_count; p++)
        if (rules->pools[p].weight != rules->pools[0].weight)
            return false;
    return rules->pools[0].weight >= (int64_t)(100 / rules->pool_count) * MILLIONTHS;
}

/* Says whether a split of percentages leaves something, and some node could be left to take it. */
static bool leaves_a_rest(const struct pl_rules *split)
{
    const bool names_every_node =
        find_pool(split, "*") != PL_NO_POOL ||
        (split->split_by[0] == '\0' && find_pool(split, SPOT) != PL_NO_POOL &&
         find_pool(split, ON_DEMAND) != PL_NO_POOL);
    return pli_rest_of(split) > 0 && !names_every_node && !are_equal_parts(split);
}

int64_t pli_rest_of(const struct pl_rules *rules)
{
    int64_t rest = INT64_C(100) * MILLIONTHS;
    for (int32_t p = 0; p < rules->pool_count; p++)
        rest -= amount(rules->pools[p].weight);
    return most(rest, 0);
}

/*
 * There are two capacity types, so the rest of one is the other, which may scale from zero like any
 * named pool. Under a label, only the nodes can tell whether there is a rest: see pl_fit_rest.
 */
static void add_rest(struct pl_rules *split)
{
    const bool spot = find_pool(split, SPOT) != PL_NO_POOL;
    const bool other_type =
        split->split_by[0] == '\0' && (spot || find_pool(split, ON_DEMAND) != PL_NO_POOL);
    const int64_t rest = pli_rest_of(split);
    const char *const other = spot ? ON_DEMAND : SPOT;
    struct pl_pool *pool = add_pool(split, other_type ? other : "*");
    if (pool != NULL)
        pool->weight = other_type ? rest : PL_REST;
}

/* Naming a pool in split-min or split-max takes its nodes out of "*", but not out of the rest. */
static void share_rest(const struct pl_rules *before, struct pl_rules *after)
{
    const int32_t others = find_pool(before, "*");
    if (others == PL_NO_POOL || before->pools[others].weight != PL_REST)
        return;
    for (int32_t p = 0; p < after->pool_count; p++)
        if (find_pool(before, after->pools[p].name) == PL_NO_POOL)
            after->pools[p].weight = PL_REST;
}

enum pl_status pli_read_pools(const char *text, enum pl_key key, struct pl_rules *rules)
{
    struct pl_rules next = *rules;
    struct list list = {0};
    for (text += strspn(text, ", "); *text != '\0'; text += strspn(text, ", ")) {
        const enum pl_status status = read_entry(&text, key, &next, &list);
        if (status != PL_OK)
            return status;
    }
    if (list.named.pool_count == 0)
        return PL_UNREADABLE;
    if (key != PL_KEY_SPLIT)
        share_rest(rules, &next);
    else if (list.percentages == next.pool_count && leaves_a_rest(&next))
        add_rest(&next);
    for (int32_t p = 0; p < next.pool_count; p++)
        next.has_seats |= has_weight(&next.pools[p]) || next.pools[p].min > 0;
    if (key == PL_KEY_SPLIT && !next.has_seats)
        return PL_ALL_ZERO;
    *rules = next;
    return PL_OK;
}

int32_t pl_fit_rest(struct pl_rules *rules, const int32_t *nodes)
{
    if (!valid_rules(rules) || nodes == NULL)
        return PL_BAD_CALL;
    for (int32_t p = 0; p < rules->pool_count; p++)
        if (rules->pools[p].weight == PL_REST && nodes[p] <= 0)
            rules->pools[p].weight = 0;
    return PL_OK;
}
