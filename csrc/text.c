#include "text.h"

#include <string.h>

#include "amount.h"

/* Text pasted from a web page or a document brings more than the keyboard's spaces and quotes. */
static const char PADDING[][4] = {
    " ",        "\t",       "\r",       "\n",       "\"",       "'",        u8"\u00a0",
    u8"\u202f", u8"\u200b", u8"\ufeff", u8"\u2018", u8"\u2019", u8"\u201c", u8"\u201d",
};

enum side { FRONT, BACK };

/* Returns the length of the space or quote at one end of a text, or 0. */
static int32_t padding_at(struct span text, enum side side)
{
    for (size_t i = 0; i < sizeof PADDING / sizeof PADDING[0]; i++) {
        const int32_t length = (int32_t)strlen(PADDING[i]);
        const int32_t from = side == FRONT ? 0 : text.length - length;
        if (length <= text.length && memcmp(text.at + from, PADDING[i], (size_t)length) == 0)
            return length;
    }
    return 0;
}

static struct span after(struct span text, int32_t length)
{
    return (struct span){text.at + length, text.length - length};
}

struct span pli_trim(struct span text)
{
    int32_t length = 0;
    while ((length = padding_at(text, FRONT)) > 0)
        text = after(text, length);
    while ((length = padding_at(text, BACK)) > 0)
        text.length -= length;
    return text;
}

static char fold(char c)
{
    switch (c) {
    case ':':
        return '=';
    case ';':
    case '\n':
        return ',';
    case '_':
        return '-';
    case '\t':
    case '\r':
    case '"':
    case '\'':
    case '{':
    case '}':
        return ' ';
    case '\0':
        return '?'; /* unreadable, rather than an early end */
    default:
        return lower(c);
    }
}

void pli_fold(struct span text, char *out)
{
    while (text.length > 0) {
        const int32_t wide = (unsigned char)*text.at > 0x7f ? padding_at(text, FRONT) : 0;
        *out++ = (char)(wide > 0 ? ' ' : fold(*text.at));
        text = after(text, wide > 0 ? wide : 1);
    }
    *out = '\0';
}

bool pli_at_end(const char **cursor)
{
    *cursor += strspn(*cursor, " ");
    return **cursor == '\0';
}

bool pli_accept(const char **cursor, char c)
{
    if (pli_at_end(cursor) || **cursor != c)
        return false;
    ++*cursor;
    return true;
}

enum pl_status pli_number(const char **cursor, struct number *number)
{
    const bool negative = pli_accept(cursor, '-');
    const char *at = *cursor;
    int32_t digits = 0;
    *number = (struct number){0};
    for (; is_digit(*at); at++, digits++)
        number->whole = least(10 * number->whole + (*at - '0'), PL_MAX_AMOUNT + 1);
    if (*at == '.') {
        int64_t place = MILLIONTHS;
        for (at++; is_digit(*at); at++, digits++) {
            place /= 10;
            number->millionths += place * (*at - '0');
            if (*at != '0' && number->millionths == 0)
                number->millionths = 1;
        }
    }
    *cursor = at;
    if (digits == 0)
        return PL_UNREADABLE;
    if (negative)
        return PL_NEGATIVE;
    return number->whole > PL_MAX_AMOUNT ? PL_TOO_LARGE : PL_OK;
}

struct unit {
    char names[40]; /* each between spaces */
    int64_t size;   /* at most 2^40, so that a million of them fit */
};

static const struct unit TIME_UNITS[] = {
    {" ms ", 1},
    {" s sec secs second seconds ", 1000},
    {" m min mins minute minutes ", 60000},
    {" h hr hrs hour hours ", 3600000},
    {" d day days ", 86400000},
    {"", 0},
};

static const struct unit MEMORY_UNITS[] = {
    {" b ", 1},
    {" k kb ", 1000},
    {" m mb ", 1000000},
    {" g gb ", 1000000000},
    {" t tb ", INT64_C(1000000000000)},
    {" ki kib ", INT64_C(1) << 10},
    {" mi mib ", INT64_C(1) << 20},
    {" gi gib ", INT64_C(1) << 30},
    {" ti tib ", INT64_C(1) << 40},
    {"", 0},
};

/* Returns the size of the unit that is next, or 0. */
static int64_t read_unit(const char **cursor, const struct unit *units)
{
    char word[16] = " ";
    size_t length = 1;
    (void)pli_at_end(cursor);
    while (is_letter(**cursor) && length < sizeof word - 2)
        word[length++] = *(*cursor)++;
    word[length] = ' ';
    while (units->size > 0 && strstr(units->names, word) == NULL)
        units++;
    return units->size;
}

/* Adds a number with its unit to a total. Only 0 needs no unit. */
static enum pl_status add_measure(const char **cursor, const struct unit *units, int64_t limit,
                                  int64_t *total)
{
    struct number number;
    const enum pl_status status = pli_number(cursor, &number);
    if (status != PL_OK)
        return status;
    if (number.whole == 0 && number.millionths == 0 && pli_at_end(cursor))
        return PL_OK;
    const int64_t size = read_unit(cursor, units);
    if (size == 0)
        return PL_UNREADABLE;
    if (number.whole > limit / size)
        return PL_TOO_LARGE;
    *total += number.whole * size + number.millionths * size / MILLIONTHS;
    return *total > limit ? PL_TOO_LARGE : PL_OK;
}

enum pl_status pli_duration(const char *text, int64_t *ms)
{
    int64_t total = 0;
    if (strcmp(text, "forever") == 0) {
        *ms = PL_FOREVER;
        return PL_OK;
    }
    do {
        const enum pl_status status = add_measure(&text, TIME_UNITS, YEAR_MS, &total);
        if (status != PL_OK)
            return status;
    } while (!pli_at_end(&text));
    *ms = total;
    return PL_OK;
}

enum pl_status pli_quantity(const char *text, int64_t *bytes)
{
    const char *rest = text;
    struct number number;
    enum pl_status status = pli_number(&rest, &number);
    int64_t total = number.whole;
    /* A bare number is bytes, but a small one is surely a unit left out. */
    const bool plain_bytes = pli_at_end(&rest) && total >= INT64_C(1) << 20;
    if (status == PL_OK && !plain_bytes) {
        total = 0;
        status = add_measure(&text, MEMORY_UNITS, PL_MAX_AMOUNT, &total);
        if (status == PL_OK && !pli_at_end(&text))
            status = PL_UNREADABLE;
    }
    if (status == PL_OK)
        *bytes = most(total, 1); /* 0 would read as "not set" */
    return status;
}

enum pl_status pli_ceiling(const char *text, int32_t *bp)
{
    struct number number;
    const enum pl_status status = pli_number(&text, &number);
    if (status != PL_OK)
        return status;
    const bool percent = pli_accept(&text, '%');
    if (!pli_at_end(&text))
        return PL_UNREADABLE;
    if (number.whole > 100 || (number.whole == 100 && number.millionths > 0))
        return PL_TOO_LARGE;
    const int64_t millionths = number.whole * MILLIONTHS + number.millionths;
    /* Nobody wants a line under 1%, so 0.92 is a fraction. */
    const int64_t per_bp = number.whole == 0 && !percent ? 100 : 10000;
    *bp = millionths == 0 ? PL_LINE_OFF : (int32_t)most(millionths / per_bp, 1);
    return PL_OK;
}
