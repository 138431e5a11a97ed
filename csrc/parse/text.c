#include "text.h"

#include <string.h>

#include "common/amount.h"

/* Text pasted from a web page or a document brings more than the keyboard's spaces and quotes. */
static const char PADDING[][4] = {
    " ",        "\t",       "\r",       "\n",       "\"",       "'",        u8"\u00a0",
    u8"\u202f", u8"\u200b", u8"\ufeff", u8"\u2018", u8"\u2019", u8"\u201c", u8"\u201d",
};

enum { MEBIBYTE = 1 << 20 };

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
        return '?'; /* so that a NUL makes the text unreadable, and does not cut it short */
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
    int64_t size;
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
    {" p pb ", INT64_C(1000000000000000)},
    {" e eb ", INT64_C(1000000000000000000)},
    {" ki kib ", INT64_C(1) << 10},
    {" mi mib ", INT64_C(1) << 20},
    {" gi gib ", INT64_C(1) << 30},
    {" ti tib ", INT64_C(1) << 40},
    {" pi pib ", INT64_C(1) << 50},
    {" ei eib ", INT64_C(1) << 60},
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
static enum pl_status add_time(const char **cursor, int64_t *total_ms)
{
    struct number number;
    const enum pl_status status = pli_number(cursor, &number);
    if (status != PL_OK)
        return status;
    if (number.whole == 0 && number.millionths == 0 && pli_at_end(cursor))
        return PL_OK;
    const int64_t size = read_unit(cursor, TIME_UNITS);
    if (size == 0)
        return PL_UNREADABLE;
    if (number.whole > YEAR_MS / size)
        return PL_TOO_LARGE;
    *total_ms += number.whole * size + number.millionths * size / MILLIONTHS;
    return *total_ms > YEAR_MS ? PL_TOO_LARGE : PL_OK;
}

enum pl_status pli_duration(const char *text, int64_t *ms)
{
    int64_t total = 0;
    if (strcmp(text, "forever") == 0) {
        *ms = PL_FOREVER;
        return PL_OK;
    }
    do {
        const enum pl_status status = add_time(&text, &total);
        if (status != PL_OK)
            return status;
    } while (!pli_at_end(&text));
    *ms = total;
    return PL_OK;
}

/* digits times ten to the exponent. A double holds every amount exactly. */
struct decimal {
    double digits;
    int32_t exponent;
};

/* Returns whether there was a digit. */
static bool read_decimal(const char **cursor, struct decimal *number)
{
    bool any = false;
    bool fraction = false;
    for (; is_digit(**cursor) || (**cursor == '.' && !fraction); ++*cursor) {
        if (**cursor == '.') {
            fraction = true;
            continue;
        }
        any = true;
        if (number->digits <= (double)PL_MAX_AMOUNT)
            number->digits = 10 * number->digits + (**cursor - '0');
        else
            number->exponent++; /* a digit past the precision that is kept */
        number->exponent -= fraction;
    }
    return any;
}

/* Reads the "e6" of "129e6". An "e" with no number after it is the unit exa. */
static bool read_exponent(const char **cursor, struct decimal *number)
{
    const char *at = *cursor;
    if (*at++ != 'e')
        return false;
    const int32_t sign = *at == '-' ? -1 : 1;
    at += *at == '-' || *at == '+';
    if (!is_digit(*at))
        return false;
    int32_t exponent = 0;
    for (; is_digit(*at); at++)
        exponent = clamp32(10 * exponent + (*at - '0'), 0, 2 * PL_MAX_TEXT);
    number->exponent += sign * exponent;
    *cursor = at;
    return true;
}

/* Rounds up, as Kubernetes does. Whatever is past PL_MAX_AMOUNT gives one more than that. */
static int64_t whole_bytes(struct decimal number)
{
    double power = 1;
    for (int32_t i = 0; i < most(number.exponent, -number.exponent) && power < 1e60; i++)
        power *= 10;
    const double value = number.exponent < 0 ? number.digits / power : number.digits * power;
    if (value > (double)PL_MAX_AMOUNT)
        return PL_MAX_AMOUNT + 1;
    return (int64_t)value + ((double)(int64_t)value < value);
}

/*
 * Kubernetes' suffixes for parts of a byte. kubectl prints 1.2Gi as 1288490188800m, yet people
 * write 512m for megabytes. The size tells them apart, since no pod needs a billion megabytes.
 */
static bool read_fraction_suffix(const char **cursor, struct decimal *number)
{
    static const char SUFFIXES[][2] = {"m", "u", "n"};
    for (int32_t i = 0; i < 3; i++) {
        const struct decimal scaled = {number->digits, number->exponent - 3 * (i + 1)};
        if (strcmp(*cursor, SUFFIXES[i]) == 0 && (i > 0 || whole_bytes(scaled) >= MEBIBYTE)) {
            *number = scaled;
            ++*cursor;
            return true;
        }
    }
    return false;
}

enum pl_status pli_quantity(const char *text, int64_t *bytes)
{
    struct decimal number = {0};
    const bool negative = pli_accept(&text, '-');
    if (!negative)
        (void)pli_accept(&text, '+');
    if (!read_decimal(&text, &number))
        return PL_UNREADABLE;
    const bool bare = pli_at_end(&text);
    if (!bare && !read_exponent(&text, &number) && !read_fraction_suffix(&text, &number)) {
        const int64_t size = read_unit(&text, MEMORY_UNITS);
        if (size == 0)
            return PL_UNREADABLE;
        number.digits *= (double)size;
    }
    if (!pli_at_end(&text))
        return PL_UNREADABLE;
    const int64_t total = whole_bytes(number);
    if (negative && total > 0)
        return PL_NEGATIVE;
    if (total > PL_MAX_AMOUNT)
        return PL_TOO_LARGE;
    /* A bare number is bytes, but a small one more likely has its unit left out. */
    if (bare && total > 0 && total < MEBIBYTE)
        return PL_AMBIGUOUS;
    *bytes = total;
    return PL_OK;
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
    if (millionths == 0) {
        *bp = PL_LINE_OFF;
        return PL_OK;
    }
    /*
     * A line near 1% would refuse every pod, so it is accepted only where the number cannot be a
     * fraction. 0.92 is a fraction. 1.0 and 1.5 may be ratios too, and 0.92% a fraction with a
     * stray sign.
     */
    const int64_t line_bp = millionths / (number.whole == 0 && !percent ? 100 : 10000);
    if (line_bp <= 200 && (line_bp < 100 || !percent))
        return PL_AMBIGUOUS;
    *bp = (int32_t)line_bp;
    return PL_OK;
}
