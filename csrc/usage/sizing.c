/*
 * The size of each request. A wrong fall costs more than a missed one, so a fall needs evidence of
 * every kind: a period of history, a fresh figure, and no kill or eviction since. Without it a
 * request stays where it is. It does not go back up, or an outage of the metrics would buy nodes.
 */
#include "plimsoll_sizing.h"

#include "common/amount.h"
#include "figures.h"

#define MIB (INT64_C(1) << 20)

enum { MOST_HALVINGS = 52, MOST_CONTAINERS = 1024 };

static const int64_t MARGIN_PERCENT[PL_MEASURED] = {PL_MEMORY_MARGIN_PERCENT,
                                                    PL_CPU_MARGIN_PERCENT};
static const int64_t STEP[PL_MEASURED] = {[PL_MEMORY] = MIB, [PL_CPU] = 1};
/* No request falls below this, and no change is smaller: at that scale a figure is mostly noise. */
static const int64_t LEAST[PL_MEASURED] = {[PL_MEMORY] = 16 * MIB, [PL_CPU] = 10};

/* ---- One request ---- */

static int64_t rounded_up(int32_t r, int64_t value)
{
    return amount((value + STEP[r] - 1) / STEP[r] * STEP[r]);
}

static int64_t within_limit(const struct pl_container_size *c, int32_t r, int64_t value)
{
    return c->limit[r] > 0 ? least(amount(value), c->limit[r]) : amount(value);
}

static int64_t written_of(const struct pl_container_size *c, int32_t r)
{
    return within_limit(c, r, c->written[r]);
}

static int64_t size_of(const struct pl_container_size *c, int32_t r)
{
    const int64_t with_margin = (amount(c->usage.peak[r]) * (100 + MARGIN_PERCENT[r]) + 99) / 100;
    return within_limit(c, r, most(rounded_up(r, with_margin), least(LEAST[r], written_of(c, r))));
}

static int64_t if_worthwhile(int32_t r, int64_t from, int64_t to)
{
    const int64_t change = most(to - from, from - to);
    return change >= LEAST[r] && 10 * change >= from ? to : from;
}

static int64_t advice_for(const struct pl_container_size *c, int32_t r)
{
    const int64_t written = written_of(c, r);
    if (c->size[r] == 0 || c->freedom[r] >= PL_AS_WRITTEN)
        return written;
    const int64_t size = if_worthwhile(r, written, c->size[r]);
    return c->freedom[r] == PL_NO_FALL ? most(size, written) : size;
}

/* What use alone calls for. */
static int64_t following_use(const struct pl_sizing *sizing, const struct pl_container_size *c,
                             int32_t r, bool fresh)
{
    const int64_t request = amount(c->request[r]);
    const int64_t written = written_of(c, r);
    const int64_t size = c->size[r];
    if (size == 0 || c->freedom[r] > PL_NO_FALL)
        return request;
    if (size > request) {
        const int64_t highest = sizing->barred & PL_RISE ? most(written, request) : size;
        return if_worthwhile(r, request, least(size, highest));
    }
    if (sizing->resize != PL_RESIZE_ON || c->freedom[r] == PL_NO_FALL || c->halvings == 0 || !fresh)
        return request;
    const int64_t lowest = rounded_up(r, written >> c->halvings);
    return if_worthwhile(r, request, least(request, most(size, lowest)));
}

static bool goes_back(const struct pl_sizing *sizing, const struct pl_container_size *c, int32_t r)
{
    return sizing->resize == PL_RESIZE_OFF || c->freedom[r] == PL_AS_WRITTEN;
}

static bool undoes_rise(const struct pl_sizing *sizing, const struct pl_container_size *c,
                        int32_t r)
{
    return sizing->pending && (sizing->barred & PL_RISE) && c->request[r] > written_of(c, r);
}

static int32_t change_to(const struct pl_sizing *sizing, const struct pl_container_size *c,
                         int32_t r, int64_t next)
{
    const int64_t request = amount(c->request[r]);
    if (next == request)
        return 0;
    if (next > request)
        return next > written_of(c, r) ? PL_RISE : PL_RETURN;
    return goes_back(sizing, c, r) || undoes_rise(sizing, c, r) ? PL_RETURN : PL_FALL;
}

/* How much is asked for. Each is tried in turn, until the node has room. */
enum reach { WITH_WHAT_IS_OWED, BY_USE_ALONE, NO_GROWTH };

static int64_t next_of(const struct pl_settings *settings, const struct pl_sizing *sizing,
                       const struct pl_container_size *c, int32_t r, enum reach reach)
{
    const int64_t request = amount(c->request[r]);
    if (c->freedom[r] == PL_UNTOUCHED || c->freedom[r] == PL_NOT_IN_PLACE)
        return request;
    int64_t next = written_of(c, r);
    if (!goes_back(sizing, c, r) && !undoes_rise(sizing, c, r)) {
        const bool owed = c->set_back || sizing->resize == PL_RESIZE_UP;
        next = most(following_use(sizing, c, r, pli_fresh(settings, c->figure_ms, sizing->now_ms)),
                    owed && reach == WITH_WHAT_IS_OWED ? next : 0);
    }
    if (reach == NO_GROWTH)
        next = least(next, request);
    return sizing->barred & change_to(sizing, c, r, next) ? request : next;
}

/* ---- The pod ---- */

static void weigh_history(const struct pl_sizing *sizing, struct pl_container_size *c)
{
    const struct pl_container_usage *usage = &c->usage;
    c->set_back = usage->set_back_ms > 0 &&
                  amount(sizing->now_ms) - amount(usage->set_back_ms) < sizing->after_ms;
    /* Time that was watched long ago counts only while a whole period's peaks are remembered. */
    const bool remembered = usage->watched_ms >= sizing->after_ms && !c->set_back;
    c->halvings =
        remembered ? (int32_t)least(amount(usage->steady_ms) / sizing->after_ms, MOST_HALVINGS) : 0;
}

static int64_t growth_of(const struct pl_container_size *containers, int32_t count, int32_t r)
{
    int64_t growth = 0;
    for (int32_t i = 0; i < count; i++)
        growth += containers[i].next[r] - amount(containers[i].request[r]);
    return growth;
}

static void fit_room(const struct pl_settings *settings, struct pl_sizing *sizing,
                     struct pl_container_size *containers, int32_t count, int32_t r)
{
    for (enum reach reach = WITH_WHAT_IS_OWED; reach <= NO_GROWTH; reach++) {
        for (int32_t i = 0; i < count; i++)
            containers[i].next[r] = next_of(settings, sizing, &containers[i], r, reach);
        if (growth_of(containers, count, r) <= amount(sizing->room[r]))
            return;
        sizing->lacks_room = 1;
    }
}

/*
 * A pod whose every request is its limit is Guaranteed, and a pod's class cannot change. So one of
 * the requests that grew stops a step short: of CPU if possible, since no pod is evicted over that.
 */
static void keep_burstable(struct pl_container_size *containers, int32_t count, bool advice)
{
    for (struct pl_container_size *c = containers; c < containers + count; c++)
        for (int32_t r = 0; r < PL_MEASURED; r++)
            if (c->limit[r] <= 0 || (advice ? c->advised : c->next)[r] != c->limit[r])
                return;
    for (int32_t r = PL_CPU; r >= PL_MEMORY; r--) {
        for (struct pl_container_size *c = containers; c < containers + count; c++) {
            const int64_t before = advice ? written_of(c, r) : amount(c->request[r]);
            if (before < c->limit[r]) {
                (advice ? c->advised : c->next)[r] = most(before, c->limit[r] - STEP[r]);
                return;
            }
        }
    }
}

int32_t pl_size_pod(const struct pl_settings *settings, struct pl_sizing *sizing,
                    struct pl_container_size *containers, int32_t count)
{
    if (settings == NULL || sizing == NULL || sizing->after_ms <= 0 || count < 0 ||
        count > MOST_CONTAINERS || (containers == NULL && count > 0))
        return PL_BAD_CALL;
    sizing->changes = sizing->lacks_room = 0;
    sizing->growth[PL_MEMORY] = sizing->growth[PL_CPU] = 0;
    if (count == 0)
        return PL_OK;
    for (int32_t i = 0; i < count; i++)
        weigh_history(sizing, &containers[i]);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        for (struct pl_container_size *c = containers; c < containers + count; c++) {
            c->size[r] = c->usage.peak[r] > 0 ? size_of(c, r) : 0;
            c->advised[r] = advice_for(c, r);
        }
        fit_room(settings, sizing, containers, count, r);
    }
    if (!sizing->stays_burstable) {
        keep_burstable(containers, count, true);
        keep_burstable(containers, count, false);
    }
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        sizing->growth[r] = growth_of(containers, count, r);
        for (int32_t i = 0; i < count; i++)
            sizing->changes |= change_to(sizing, &containers[i], r, containers[i].next[r]);
    }
    return PL_OK;
}
