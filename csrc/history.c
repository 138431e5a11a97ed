/* Start sizes and peaks: of each pod, and of each set of like pods. */
#include <string.h>

#include "amount.h"
#include "figures.h"
#include "median.h"

enum track_flag {
    WARM = 1,     /* at its latest figure */
    WARMED_UP = 2 /* at some figure: its start size is final */
};

enum {
    KIB = 1024,
    SECOND_MS = 1000,
    SEEN_STEPS = 32 /* in the history, so that time alone seldom changes what is stored */
};

static uint32_t narrow(int64_t value)
{
    return (uint32_t)least(amount(value), UINT32_MAX);
}

/* At least 1, because 0 means that nothing is known. */
static uint32_t packed(int32_t r, int64_t used)
{
    return narrow(most(r == PL_MEMORY ? (amount(used) + KIB - 1) / KIB : used, 1));
}

static int64_t unpacked(int32_t r, int64_t value)
{
    return r == PL_MEMORY ? value * KIB : value;
}

static uint32_t larger(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static uint32_t now_s(struct pl_period period)
{
    return narrow(period.now_ms / SECOND_MS);
}

static int64_t age_ms(uint32_t at_s, struct pl_period period)
{
    return ((int64_t)now_s(period) - at_s) * SECOND_MS;
}

static bool expired(uint32_t at_s, struct pl_period period)
{
    return age_ms(at_s, period) > period.history_ms;
}

/* The largest figure of the latter half of the peak's life is ready to take its place. */
static void track_peak(uint32_t used, struct pl_period period, struct pl_pod_track *track)
{
    if (expired(track->peak_s, period)) {
        track->peak = expired(track->next_peak_s, period) ? 0 : track->next_peak;
        track->peak_s = track->next_peak_s;
        track->next_peak = 0;
    }
    if (used > track->peak) {
        track->peak = used;
        track->peak_s = now_s(period);
        track->next_peak = 0;
    } else if (used > track->next_peak && age_ms(track->peak_s, period) > period.history_ms / 2) {
        track->next_peak = used;
        track->next_peak_s = now_s(period);
    }
}

/* The first figure after the warm-up counts too, unless it is so late that it may hold a leak. */
static bool shows_start(const struct pl_settings *settings, const struct pl_pod_info *pod)
{
    const int64_t slack_ms = 2 * amount(settings->interval_ms) + TIMESTAMP_STEP_MS;
    const int64_t started_ms = pod->first_start_ms > 0 ? pod->first_start_ms : pod->usage.at_ms;
    return amount(pod->usage.at_ms) - amount(started_ms) <= amount(settings->warm_up_ms) + slack_ms;
}

int32_t pl_track_pod(const struct pl_settings *settings, const struct pl_pod_info *pod,
                     const int64_t node_capacity[PL_MEASURED], struct pl_period period,
                     struct pl_pod_track *track)
{
    if (settings == NULL || !SIZED(pod) || node_capacity == NULL || !SIZED(track))
        return PL_BAD_CALL;
    if (!pli_measured(pod, node_capacity))
        return 0;
    for (int32_t r = 0; r < PL_MEASURED; r++)
        track->last[r] = packed(r, pod->usage.amount[r]);
    track_peak(track->last[PL_MEMORY], period, track);

    const bool starting = !(track->flags & WARMED_UP);
    if (starting && shows_start(settings, pod)) {
        track->start[PL_MEMORY] = larger(track->start[PL_MEMORY], track->last[PL_MEMORY]);
        track->start[PL_CPU] = track->last[PL_CPU]; /* most pods spin while they start */
    }
    const bool warm = pli_warm(settings, pod);
    track->flags = (track->flags & WARMED_UP) | (warm ? WARM | WARMED_UP : 0);
    return starting && warm;
}

/* Puts an entry first, in place of the same pod's or else of the oldest. */
static void put_first(struct pl_remembered latest[PL_LATEST], struct pl_remembered entry)
{
    size_t replaced = 0;
    while (replaced < PL_LATEST - 1 && latest[replaced].id != entry.id)
        replaced++;
    memmove(latest + 1, latest, replaced * sizeof *latest);
    latest[0] = entry;
}

static bool has_entry(const struct pl_remembered latest[PL_LATEST], uint32_t id)
{
    for (int32_t i = 0; i < PL_LATEST; i++)
        if (latest[i].id == id && latest[i].memory > 0)
            return true;
    return false;
}

static void summarize_starts(struct pl_like_record *record)
{
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        int64_t sizes[PL_LATEST];
        int32_t count = 0;
        for (int32_t i = 0; i < PL_LATEST; i++)
            if (record->starts[i].memory > 0)
                sizes[count++] =
                    r == PL_MEMORY ? record->starts[i].memory : record->starts[i].detail;
        record->stored.start[r] = narrow(pli_lower_median(sizes, count));
        record->usage.start[r] = unpacked(r, record->stored.start[r]);
    }
}

int32_t pl_remember(const struct pl_pod_track *track, int32_t event, struct pl_like_record *record)
{
    if (!SIZED(track) || !SIZED(record) || event < PL_WARMED_UP || event > PL_POD_COMPLETED)
        return PL_BAD_CALL;
    const bool warmed_up = track->flags & WARMED_UP;
    struct pl_remembered start = {track->id, track->start[PL_MEMORY], track->start[PL_CPU]};
    if (event == PL_POD_COMPLETED)
        start = (struct pl_remembered){track->id, larger(track->peak, start.memory),
                                       track->last[PL_CPU]};
    /* A pod that was cut short while young shows only that its like are at least so large. */
    const bool telling =
        event != PL_POD_GONE || (!warmed_up && !has_entry(record->starts, track->id) &&
                                 start.memory > record->stored.start[PL_MEMORY]);
    if (telling && start.memory > 0) {
        put_first(record->starts, start);
        summarize_starts(record);
    }
    if (track->peak > 0 && (event == PL_POD_COMPLETED || (event == PL_POD_GONE && warmed_up)))
        put_first(record->peaks, (struct pl_remembered){track->id, track->peak, track->peak_s});
    return PL_OK;
}

static void summarize_use(const struct pl_pod_track *tracks, int32_t count, int32_t r,
                          int64_t *scratch, struct pl_like_usage *usage)
{
    int32_t warm = 0;
    usage->young[r] = 0;
    for (int32_t i = 0; i < count; i++) {
        const int64_t used = unpacked(r, tracks[i].last[r]);
        /* Young pods are still growing, so the largest is the nearest to the truth. */
        if (tracks[i].flags & WARM)
            scratch[warm++] = used;
        else
            usage->young[r] = most(usage->young[r], used);
    }
    usage->warm[r] = pli_lower_median(scratch, warm);
}

/* Young pods are left out, or a scale-up would drag the median down to their size. */
static void summarize_peak(const struct pl_pod_track *tracks, int32_t count,
                           struct pl_period period, int64_t *scratch, struct pl_like_record *record)
{
    int32_t peaks = 0;
    for (int32_t i = 0; i < count; i++)
        if (tracks[i].flags & WARMED_UP)
            scratch[peaks++] = tracks[i].peak;
    for (int32_t i = 0; i < PL_LATEST; i++)
        if (record->peaks[i].memory > 0 && !expired(record->peaks[i].detail, period))
            scratch[peaks++] = record->peaks[i].memory;
    const uint32_t peak = narrow(pli_upper_median(scratch, peaks));

    struct pl_stored_usage *stored = &record->stored;
    if (record->restored_peak > peak && !expired(record->restored_peak_s, period)) {
        stored->peak = record->restored_peak;
        stored->peak_s = record->restored_peak_s;
    } else if (peak != stored->peak || (peak > 0 && expired(stored->peak_s, period))) {
        stored->peak = peak;
        stored->peak_s = now_s(period);
    }
    record->usage.peak = unpacked(PL_MEMORY, stored->peak);
}

int32_t pl_summarize(const struct pl_pod_track *tracks, int32_t count, struct pl_period period,
                     int64_t *scratch, struct pl_like_record *record)
{
    if (count < 0 || count > INT32_MAX - PL_LATEST || (count > 0 && !SIZED(tracks)) ||
        scratch == NULL || !SIZED(record))
        return PL_BAD_CALL;
    for (int32_t r = 0; r < PL_MEASURED; r++)
        summarize_use(tracks, count, r, scratch, &record->usage);
    summarize_peak(tracks, count, period, scratch, record);

    struct pl_stored_usage *stored = &record->stored;
    const int64_t step_s = most(amount(period.history_ms) / SECOND_MS / SEEN_STEPS, 1);
    if (count > 0)
        stored->seen_s = narrow((now_s(period) / step_s + 1) * step_s);
    const bool known = stored->start[PL_MEMORY] > 0 || stored->peak > 0;
    return count > 0 || (known && !expired(stored->seen_s, period));
}

/* What this process has seen for itself is newer, and stays. */
int32_t pl_restore(const struct pl_stored_usage *stored, struct pl_like_record *record)
{
    if (stored == NULL || !SIZED(record))
        return PL_BAD_CALL;
    if (record->starts[0].memory == 0) {
        record->starts[0] =
            (struct pl_remembered){0, stored->start[PL_MEMORY], stored->start[PL_CPU]};
        summarize_starts(record);
    }
    record->restored_peak = stored->peak;
    record->restored_peak_s = stored->peak_s;
    record->stored.seen_s = larger(record->stored.seen_s, stored->seen_s);
    return PL_OK;
}
