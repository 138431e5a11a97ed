/* From annotations to rules. */
#include <bsd/stdlib.h>
#include <bsd/string.h>

#include "pools.h"
#include "text.h"

enum { NAME_SIZE = 24, MAX_GROUP = 253, MAX_LABEL_KEY = 317 };

static const char NAMES[][NAME_SIZE] = {
    [PL_KEY_SPLIT_BY] = "split-by",
    [PL_KEY_SPLIT] = "split",
    [PL_KEY_SPLIT_MAX] = "split-max",
    [PL_KEY_SPLIT_MIN] = "split-min",
    [PL_KEY_WAIT] = "wait",
    [PL_KEY_GROUP] = "group",
    [PL_KEY_EXPECTED_MEMORY] = "expected-memory",
    [PL_KEY_PREFERENCES] = "preferences",
    [PL_KEY_REBALANCE] = "rebalance",
    [PL_KEY_SEAT] = "seat",
    [PL_KEY_MEMORY_CEILING] = "memory-ceiling",
    [PL_KEY_RESIZE] = "resize",
    [PL_KEY_WRITTEN_REQUESTS] = "written-requests",
};

static enum pl_key key_of(struct span name, bool on_node)
{
    char folded[NAME_SIZE];
    if (name.length >= NAME_SIZE)
        return PL_KEY_UNKNOWN;
    pli_fold(name, folded);
    for (enum pl_key key = PL_KEY_SPLIT_BY; key <= PL_KEY_WRITTEN_REQUESTS; key++)
        if (strcmp(folded, NAMES[key]) == 0 && on_node == (key == PL_KEY_MEMORY_CEILING))
            return key;
    return PL_KEY_UNKNOWN;
}

/* Kept as typed: label keys are matched by their exact case first. */
static enum pl_status read_label_key(struct span value, struct pl_rules *rules)
{
    if (value.length > MAX_LABEL_KEY)
        return PL_TOO_LONG;
    for (int32_t i = 0; i < value.length; i++) {
        const char c = lower(value.at[i]);
        if (!is_letter(c) && !is_digit(c) && (c == '\0' || strchr("-_./", c) == NULL))
            return PL_UNREADABLE;
    }
    memcpy(rules->split_by, value.at, (size_t)value.length);
    return PL_OK;
}

static enum pl_status read_group(struct span value, struct pl_rules *rules)
{
    if (value.length > MAX_GROUP)
        return PL_TOO_LONG;
    if (memchr(value.at, '\0', (size_t)value.length) != NULL)
        return PL_UNREADABLE;
    for (int32_t i = 0; i < value.length; i++)
        rules->group[i] = lower(value.at[i]);
    return PL_OK;
}

static enum pl_status read_preferences(const char *text, struct pl_rules *rules)
{
    if (strcmp(text, "strict") == 0)
        rules->preferences = PL_PREFERENCES_STRICT;
    else if (strcmp(text, "weighted") == 0)
        rules->preferences = PL_PREFERENCES_WEIGHTED;
    else
        return PL_UNREADABLE;
    return PL_OK;
}

static enum pl_status read_switch(const char *text, int32_t *on)
{
    static const char WORDS[][8] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < sizeof WORDS / sizeof WORDS[0]; i++) {
        if (strcmp(text, WORDS[i]) == 0) {
            *on = (int32_t)(i % 2);
            return PL_OK;
        }
    }
    return PL_UNREADABLE;
}

static enum pl_status read_resize(const char *text, struct pl_rules *rules)
{
    if (strcmp(text, "up") != 0)
        return read_switch(text, &rules->resize);
    rules->resize = PL_RESIZE_UP;
    return PL_OK;
}

static enum pl_status read_seat(const char *text, struct pl_rules *rules)
{
    const char *error = NULL;
    rules->seat = (int32_t)strtonum(text, 1, INT32_MAX, &error);
    return error == NULL ? PL_OK : PL_UNREADABLE;
}

static enum pl_status read_value(enum pl_key key, struct span value, struct pl_rules *rules)
{
    char text[PL_MAX_TEXT + 1];
    if (value.length > PL_MAX_TEXT)
        return PL_TOO_LONG;
    value = pli_trim(value);
    if (value.length == 0)
        return PL_UNREADABLE;
    pli_fold(value, text);
    switch (key) {
    case PL_KEY_SPLIT_BY:
        return read_label_key(value, rules);
    case PL_KEY_WAIT:
        return pli_duration(text, &rules->wait_ms);
    case PL_KEY_GROUP:
        return read_group(value, rules);
    case PL_KEY_EXPECTED_MEMORY:
        return pli_quantity(text, &rules->expected_memory);
    case PL_KEY_PREFERENCES:
        return read_preferences(text, rules);
    case PL_KEY_REBALANCE:
        return read_switch(text, &rules->rebalance);
    case PL_KEY_RESIZE:
        return read_resize(text, rules);
    case PL_KEY_WRITTEN_REQUESTS:
        return PL_OK;
    case PL_KEY_SEAT:
        return read_seat(text, rules);
    case PL_KEY_MEMORY_CEILING:
        return pli_ceiling(text, &rules->memory_ceiling_bp);
    default:
        return pli_read_pools(text, key, rules);
    }
}

static bool inside(int32_t at, int32_t length, int32_t text_length)
{
    return at >= 0 && length >= 0 && at <= text_length && length <= text_length - at;
}

/* Of several notes with one key, the first that can be read counts. Returns whether one did. */
static bool read_key(const char *text, struct pl_note *notes, int32_t note_count, enum pl_key key,
                     struct pl_rules *rules)
{
    bool read = false;
    for (int32_t i = 0; i < note_count; i++) {
        if (notes[i].key != (int32_t)key)
            continue;
        const struct span value = {text + notes[i].value_at, notes[i].value_length};
        notes[i].status = read ? PL_OK : read_value(key, value, rules);
        read = notes[i].status == PL_OK;
    }
    return read;
}

int32_t pl_parse(const char *text, int32_t text_length, struct pl_note *notes, int32_t note_count,
                 int32_t on_node, struct pl_rules *rules)
{
    if (rules == NULL || note_count < 0 || (note_count > 0 && (text == NULL || notes == NULL)))
        return PL_BAD_CALL;
    *rules = (struct pl_rules){0};
    bool names_a_label = false;
    for (int32_t i = 0; i < note_count; i++) {
        struct pl_note *note = &notes[i];
        if (!inside(note->name_at, note->name_length, text_length) ||
            !inside(note->value_at, note->value_length, text_length))
            return PL_BAD_CALL;
        note->key =
            (int32_t)key_of((struct span){text + note->name_at, note->name_length}, on_node);
        note->status = PL_UNKNOWN_KEY;
        names_a_label |= note->key == PL_KEY_SPLIT_BY;
    }
    /* In this order the label decides the aliases, and a minimum gives way to its maximum. */
    const bool label_read = read_key(text, notes, note_count, PL_KEY_SPLIT_BY, rules);
    for (enum pl_key key = PL_KEY_SPLIT; key <= PL_KEY_WRITTEN_REQUESTS; key++)
        (void)read_key(text, notes, note_count, key, rules);
    /* Without their label the names mean nothing, and a pod might wait for them forever. */
    if (names_a_label && !label_read) {
        rules->pool_count = rules->has_seats = 0;
        memset(rules->pools, 0, sizeof rules->pools);
    }
    return PL_OK;
}
