/* Reading what people type. */
#ifndef PLIMSOLL_TEXT_H
#define PLIMSOLL_TEXT_H

#include <stdbool.h>

#include "plimsoll.h"

enum { MILLIONTHS = 1000000 };

struct span {
    const char *at;
    int32_t length;
};

struct number {
    int64_t whole;
    int64_t millionths; /* a fraction too small to show is 1, not 0 */
};

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
    return c >= 'a' && c <= 'z';
}

static inline char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Drops white space and quotes from both ends. */
struct span pli_trim(struct span text);

/*
 * Writes text as a C string in one spelling: lower case, "=" for ":", "," for ";" and new lines,
 * "-" for "_", and spaces for tabs, quotes and braces. out holds text.length + 1 bytes.
 */
void pli_fold(struct span text, char *out);

/* Moves past spaces, and then past c if it is next. */
bool pli_accept(const char **cursor, char c);

/* Moves past spaces, and says whether the text ends there. */
bool pli_at_end(const char **cursor);

enum pl_status pli_number(const char **cursor, struct number *number);

/* Each of these reads the whole of a folded text. */
enum pl_status pli_duration(const char *text, int64_t *ms);
enum pl_status pli_quantity(const char *text, int64_t *bytes);
enum pl_status pli_ceiling(const char *text, int32_t *bp);

#endif
