/*
 * Start sizes and peaks: of each pod, and of each set of like pods.
 *
 * What a set uses is a vote, won by the lower median, so that one pod that leaks does not size all
 * the others.
 */
#include <string.h>

#include "common/median.h"
#include "figures.h"
#include "packed.h"

enum track_flag {
    WARM = 1,      /* at its latest figure */
    WARMED_UP = 2, /* at some figure: its start size is final */
    CRASH_LOOPING = 4
};

enum {
    RESTORED = 0,   /* in place of a pod's id: the start size that an earlier process stored */
    SEEN_STEPS = 32 /* in the history, so that time alone seldom changes what is stored */
};

/* ---- One pod ---- */

/* A peak expires. The largest figure from the second half of its lifetime then replaces it. */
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

static int64_t run_time_ms(const struct pl_pod_info *pod)
{
    return pod->first_start_ms > 0 ? amount(pod->usage.at_ms) - amount(pod->first_start_ms) : 0;
}

/* The first figure after the warm-up counts too, unless it is so late that it may hold a leak. */
static bool shows_start(const struct pl_settings *settings, const struct pl_pod_info *pod)
{
    const int64_t slack_ms = 2 * amount(settings->interval_ms) + TIMESTAMP_STEP_MS;
    return run_time_ms(pod) <= amount(settings->warm_up_ms) + slack_ms;
}

static int32_t take_figure(const struct pl_settings *settings, const struct pl_pod_info *pod,
                           struct pl_period period, struct pl_pod_track *track)
{
    const bool starting = !(track->flags & WARMED_UP);
    const bool warm = pli_warm(settings, pod);
    const uint32_t at_s = narrow(pod->usage.at_ms / SECOND_MS);
    bool is_new = at_s != track->last_s;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const uint32_t used = packed(r, pod->usage.amount[r]);
        is_new = is_new || used != track->last[r];
        track->last[r] = used;
        if (starting && shows_start(settings, pod))
            track->start[r] = larger(track->start[r], used);
    }
    track_peak(track->last[PL_MEMORY], period, track);
    track->last_s = at_s;
    track->age_s = narrow(run_time_ms(pod) / SECOND_MS);
    track->warm_s = warm ? at_s : track->warm_s;
    track->flags = (track->flags & WARMED_UP) | (warm ? WARM | WARMED_UP : 0);
    return (is_new ? PL_NEW_FIGURE | (warm ? PL_WARM_FIGURE : 0) : 0) |
           (starting && warm ? PL_WARM_UP_ENDED : 0);
}

int32_t pl_track_pod(const struct pl_settings *settings, const struct pl_pod_info *pod,
                     const int64_t node_capacity[PL_MEASURED], struct pl_period period,
                     struct pl_pod_track *track)
{
    if (settings == NULL || pod == NULL || node_capacity == NULL || track == NULL)
        return PL_BAD_CALL;
    const bool measured = pli_measured(pod, node_capacity);
    const int32_t news = measured ? take_figure(settings, pod, period, track) : 0;
    /* It is broken, and what it uses says nothing of how its like will start. */
    if (pli_crash_looping(settings, pod, measured, (int64_t)track->warm_s * SECOND_MS,
                          period.now_ms)) {
        track->flags = (track->flags & WARMED_UP) | CRASH_LOOPING;
        if (!(track->flags & WARMED_UP))
            memset(track->start, 0, sizeof track->start);
    }
    return news;
}

/* ---- Pods that have started, or gone ---- */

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

/* Returns how many there are. */
static int32_t list_starts(const struct pl_like_record *record, int32_t r, bool only_completed,
                           int64_t *sizes)
{
    int32_t count = 0;
    for (const struct pl_remembered *s = record->starts; s < record->starts + PL_LATEST; s++)
        if (s->memory > 0 && (s->completed || !only_completed))
            sizes[count++] = r == PL_MEMORY ? s->memory : s->detail;
    return count;
}

static void summarize_starts(struct pl_like_record *record)
{
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        int64_t sizes[PL_LATEST];
        int32_t count = list_starts(record, r, false, sizes);
        /* One start alone may be a leak, so pods that were already running get a vote against it.
         */
        if (count == 1 && record->starts[0].id != RESTORED && record->unstarted[r] > 0)
            sizes[count++] = record->unstarted[r];
        record->stored.start[r] = narrow(pli_lower_median(sizes, count));
        record->usage.start[r] = unpacked(r, record->stored.start[r]);
    }
}

int32_t pl_remember(const struct pl_pod_track *track, int32_t event, struct pl_like_record *record)
{
    if (track == NULL || record == NULL || event < PL_WARMED_UP || event > PL_POD_COMPLETED)
        return PL_BAD_CALL;
    if (record->on_trial == track->id)
        record->usage.trial_until_ms = 0;
    const bool warmed_up = track->flags & WARMED_UP;
    const bool completed = event == PL_POD_COMPLETED;
    const struct pl_remembered start = {
        track->id, larger(track->start[PL_MEMORY], completed ? track->peak : 0),
        larger(track->start[PL_CPU], completed ? track->last[PL_CPU] : 0), completed};
    /*
     * A pod that was cut short while young shows only that its like are at least so large. So it
     * counts only if they were thought to be smaller.
     */
    const bool telling = event != PL_POD_GONE ||
                         (!warmed_up && !has_entry(record->starts, track->id) &&
                          unpacked(PL_MEMORY, start.memory) >
                              most(record->usage.start[PL_MEMORY], record->usage.warm[PL_MEMORY]));
    if (telling && start.memory > 0) {
        put_first(record->starts, start);
        summarize_starts(record);
    }
    if (track->peak > 0 && (completed || (event == PL_POD_GONE && warmed_up)))
        put_first(record->peaks,
                  (struct pl_remembered){track->id, track->peak, track->peak_s, completed});
    return PL_OK;
}

/* A pod that has no warm figure by then may never have one, and must not keep the others out. */
int32_t pl_begin_trial(const struct pl_settings *settings, const struct pl_pod_track *track,
                       int64_t now_ms, struct pl_like_record *record)
{
    if (settings == NULL || track == NULL || record == NULL)
        return PL_BAD_CALL;
    record->on_trial = track->id;
    record->usage.trial_until_ms = plus(now_ms, plus(settings->warm_up_ms, settings->max_age_ms));
    return PL_OK;
}

/* ---- The votes of the pods that are here ---- */

struct pods {
    const struct pl_pod_track *tracks;
    int32_t count;
    uint32_t voting_age_s; /* of a young pod */
};

enum voters { WARM_PODS, YOUNG_PODS, UNSTARTED_PODS };

static bool is_young(const struct pl_pod_track *track)
{
    return !(track->flags & (WARM | CRASH_LOOPING));
}

/*
 * Young pods are still growing, so the newest would drag the vote down. Those vote that have run
 * at least half as long as the second oldest, which never leaves the oldest to decide alone.
 */
static uint32_t voting_age_s(const struct pl_pod_track *tracks, int32_t count)
{
    uint32_t oldest = 0;
    uint32_t second = 0;
    for (const struct pl_pod_track *track = tracks; track < tracks + count; track++) {
        if (is_young(track)) {
            second = larger(second, track->age_s < oldest ? track->age_s : oldest);
            oldest = larger(oldest, track->age_s);
        }
    }
    return second / 2;
}

static int32_t list_figures(const struct pods *pods, enum voters voters, int32_t r, int64_t *sizes)
{
    int32_t count = 0;
    for (int32_t i = 0; i < pods->count; i++) {
        const struct pl_pod_track *track = &pods->tracks[i];
        const bool votes =
            voters == YOUNG_PODS
                ? is_young(track) && track->age_s >= pods->voting_age_s
                : (track->flags & WARM) && (voters == WARM_PODS || track->start[PL_MEMORY] == 0);
        if (votes)
            sizes[count++] = track->last[r];
    }
    return count;
}

/*
 * Of tasks that differ, the long ones are those that are still running, so the completed ones vote
 * too. They can only lower the result: if they were larger, the start size says so.
 */
static int64_t vote(const struct pl_like_record *record, int32_t r, int64_t *sizes, int32_t count)
{
    const int64_t of_present = pli_lower_median(sizes, count);
    const int32_t completed = list_starts(record, r, true, sizes + count);
    return unpacked(r, least(of_present, pli_lower_median(sizes, count + completed)));
}

static void summarize_use(const struct pods *pods, int32_t r, int64_t *scratch,
                          struct pl_like_record *record)
{
    struct pl_like_usage *usage = &record->usage;
    const int32_t warm = list_figures(pods, WARM_PODS, r, scratch);
    usage->warm[r] = vote(record, r, scratch, warm);
    const int32_t young = list_figures(pods, YOUNG_PODS, r, scratch);
    usage->young[r] = vote(record, r, scratch, young);
    if (young == 1 && usage->start[r] > 0) /* earlier starts outvote one young pod */
        usage->young[r] = least(usage->young[r], usage->start[r]);
    usage->alone = warm > 0 ? warm == 1 : young == 1;
}

/* The time at which one of the pods last reached this peak. */
static uint32_t time_of_peak(const struct pods *pods, const struct pl_like_record *record,
                             uint32_t peak)
{
    uint32_t at_s = 0;
    for (int32_t i = 0; i < pods->count; i++)
        at_s = larger(at_s, pods->tracks[i].peak == peak ? pods->tracks[i].peak_s : 0);
    for (int32_t i = 0; i < PL_LATEST; i++)
        at_s = larger(at_s, record->peaks[i].memory == peak ? record->peaks[i].detail : 0);
    return at_s;
}

/* Once reached it stands for the whole history, so that replacing the pods does not erase it. */
static void summarize_peak(const struct pods *pods, struct pl_period period, int64_t *scratch,
                           struct pl_like_record *record)
{
    int32_t peaks = 0;
    for (int32_t i = 0; i < pods->count; i++)
        if (!expired(pods->tracks[i].peak_s, period))
            scratch[peaks++] = pods->tracks[i].peak;
    for (int32_t i = 0; i < PL_LATEST; i++)
        if (record->peaks[i].memory > 0 && !expired(record->peaks[i].detail, period))
            scratch[peaks++] = record->peaks[i].memory;
    const uint32_t peak = narrow(pli_upper_median(scratch, peaks));

    struct pl_stored_usage *stored = &record->stored;
    if (peak > stored->peak || expired(stored->peak_s, period)) {
        stored->peak = peak;
        stored->peak_s = time_of_peak(pods, record, peak);
    }
    record->usage.peak = unpacked(PL_MEMORY, stored->peak);
}

int32_t pl_summarize(const struct pl_pod_track *tracks, int32_t count, struct pl_period period,
                     int64_t *scratch, struct pl_like_record *record)
{
    if (count < 0 || count > INT32_MAX - PL_LATEST || (count > 0 && tracks == NULL) ||
        scratch == NULL || record == NULL)
        return PL_BAD_CALL;
    const struct pods pods = {tracks, count, count > 0 ? voting_age_s(tracks, count) : 0};
    for (int32_t r = 0; r < PL_MEASURED; r++)
        record->unstarted[r] =
            narrow(pli_lower_median(scratch, list_figures(&pods, UNSTARTED_PODS, r, scratch)));
    summarize_starts(record);
    for (int32_t r = 0; r < PL_MEASURED; r++)
        summarize_use(&pods, r, scratch, record);
    summarize_peak(&pods, period, scratch, record);

    struct pl_stored_usage *stored = &record->stored;
    const int64_t step_s = most(amount(period.history_ms) / SECOND_MS / SEEN_STEPS, 1);
    if (count > 0)
        stored->seen_s = narrow((now_s(period) / step_s + 1) * step_s);
    const bool known = stored->start[PL_MEMORY] > 0 || stored->peak > 0;
    return count > 0 || (known && !expired(stored->seen_s, period));
}

/* The pods vote as they do in summarize_peak, so that one which leaked does not size the rest. */
int32_t pl_record_past_peaks(const int64_t *peaks, int32_t count, struct pl_period period,
                             struct pl_like_record *record)
{
    if (peaks == NULL || count < 1 || record == NULL)
        return PL_BAD_CALL;
    struct pl_stored_usage *stored = &record->stored;
    const uint32_t peak = packed(PL_MEMORY, pli_upper_median(peaks, count));
    if (peak >= stored->peak) {
        stored->peak = peak;
        stored->peak_s = now_s(period);
    }
    stored->seen_s = larger(stored->seen_s, now_s(period));
    return PL_OK;
}

/* A start size that this process has seen for itself is newer, and stays. */
int32_t pl_restore(const struct pl_stored_usage *stored, struct pl_like_record *record)
{
    if (stored == NULL || record == NULL)
        return PL_BAD_CALL;
    if (record->starts[0].memory == 0) {
        record->starts[0] =
            (struct pl_remembered){RESTORED, stored->start[PL_MEMORY], stored->start[PL_CPU], 0};
        summarize_starts(record);
    }
    if (stored->peak > record->stored.peak) {
        record->stored.peak = stored->peak;
        record->stored.peak_s = stored->peak_s;
    }
    record->stored.seen_s = larger(record->stored.seen_s, stored->seen_s);
    return PL_OK;
}
