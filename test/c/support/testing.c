#include "testing.h"

#include <inttypes.h>

void check_row(const char *label, const char *expression, int64_t got, int64_t want,
               const char *file, int line)
{
    if (got == want)
        return;
    print_error("%s%s%s is %" PRId64 ", not %" PRId64 "\n", label, *label ? ": " : "", expression,
                got, want);
    _fail(file, line);
}

void *allocate(int32_t count, size_t size)
{
    void *memory = calloc(count > 0 ? (size_t)count : 1, size);
    if (memory == NULL)
        abort();
    return memory;
}
