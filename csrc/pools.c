#include "pools.h"

#include <bsd/string.h>

#include "text.h"

enum { NAME_SIZE = sizeof((struct pl_pool *)NULL)->name };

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

static enum pl_status read_figure(const char **cursor, enum pl_key key, struct pl_pool *pool)
{
    struct number number;
    const enum pl_status status = pli_number(cursor, &number);
    if (status != PL_OK)
        return status;
    if (is_name_part(**cursor))
        return PL_UNREADABLE;
    const bool percent = pli_accept(cursor, '%');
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

/* named collects the names in this one list. */
static enum pl_status read_entry(const char **cursor, enum pl_key key, struct pl_rules *rules,
                                 struct pl_rules *named)
{
    char name[NAME_SIZE];
    const enum pl_status status = read_name(cursor, name);
    if (status != PL_OK)
        return status;
    if (!pli_accept(cursor, '='))
        return PL_UNREADABLE;
    resolve_alias(rules, name);
    if (find_pool(named, name) != PL_NO_POOL)
        return PL_NAMED_TWICE;
    struct pl_pool *pool = add_pool(rules, name);
    if (pool == NULL || add_pool(named, name) == NULL)
        return PL_TOO_MANY_POOLS;
    return read_figure(cursor, key, pool);
}

enum pl_status pli_read_pools(const char *text, enum pl_key key, struct pl_rules *rules)
{
    struct pl_rules next = *rules;
    struct pl_rules named = {0};
    for (text += strspn(text, ", "); *text != '\0'; text += strspn(text, ", ")) {
        const enum pl_status status = read_entry(&text, key, &next, &named);
        if (status != PL_OK)
            return status;
    }
    if (named.pool_count == 0)
        return PL_UNREADABLE;
    for (int32_t p = 0; p < next.pool_count; p++)
        next.has_seats |= next.pools[p].weight > 0 || next.pools[p].min > 0;
    if (key == PL_KEY_SPLIT && !next.has_seats)
        return PL_ALL_ZERO;
    *rules = next;
    return PL_OK;
}
