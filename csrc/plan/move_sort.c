/* A heapsort, because those of libc and libbsd may allocate. */
#include "move.h"

struct heap {
    int64_t *items;
    comes_before before;
    const void *context;
};

static bool less(const struct heap *heap, int64_t a, int64_t b)
{
    return heap->before == NULL ? a < b : heap->before(heap->context, index_in(a), index_in(b));
}

static void sift_down(const struct heap *heap, int32_t at, int32_t count)
{
    int64_t *items = heap->items;
    const int64_t item = items[at];
    for (int32_t child = 2 * at + 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && less(heap, items[child], items[child + 1]);
        if (!less(heap, item, items[child]))
            break;
        items[at] = items[child];
        at = child;
    }
    items[at] = item;
}

void pli_sort_indexes(int64_t *items, int32_t count, comes_before before, const void *context)
{
    const struct heap heap = {items, before, context};
    for (int32_t at = count / 2 - 1; at >= 0; at--)
        sift_down(&heap, at, count);
    for (int32_t last = count - 1; last >= 0; last--) {
        const int64_t largest = items[0];
        items[0] = items[last];
        sift_down(&heap, 0, last);
        items[last] = index_in(largest);
    }
}
