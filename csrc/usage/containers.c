/*
 * What each container of a workload has used, in all of its replicas and revisions.
 *
 * Memory is kept as the most of each day, so a peak is never forgotten before the history is over.
 * CPU is kept as a histogram of warm figures, in which each day counts half as much as the next.
 */
#include <string.h>

#include "packed.h"

enum {
    STEPS_TO_DOUBLE = 8, /* so each step of the histogram is 9% above the last */
    CPU_PERCENTILE = 95,
    MANTISSA_BITS = 11,                      /* of a stored amount of memory */
    MOST_FIGURES = UINT32_MAX / PL_CPU_STEPS /* in one step, so that their sum fits */
};

/* The percentiles that are stored in place of the histogram. */
static const int64_t MARKS[PL_CPU_MARKS] = {50, 90, CPU_PERCENTILE, 100};

/* ---- Days ---- */

static int64_t days_between(uint32_t from_s, uint32_t to_s, struct pl_period period)
{
    const int64_t day_s = (amount(period.history_ms) / SECOND_MS + PL_DAYS - 2) / (PL_DAYS - 1);
    return least(most(to_s / most(day_s, 1) - from_s / most(day_s, 1), 0), PL_DAYS);
}

static void end_day(struct pl_container_record *record)
{
    uint32_t days_watched = 0;
    for (int32_t day = 0; day < PL_DAYS; day++)
        days_watched += record->memory[day] > 0;
    if (record->memory[PL_DAYS - 1] > 0) /* the oldest day takes its share of the time with it */
        record->watched_s -= record->watched_s / days_watched;
    memmove(record->memory + 1, record->memory, (PL_DAYS - 1) * sizeof *record->memory);
    record->memory[0] = 0;
    for (int32_t step = 0; step < PL_CPU_STEPS; step++)
        record->cpu[step] /= 2;
}

static void advance(uint32_t to_s, struct pl_period period, struct pl_container_record *record)
{
    for (int64_t days = days_between(record->seen_s, to_s, period); days > 0; days--)
        end_day(record);
    record->seen_s = larger(record->seen_s, to_s);
}

/* ---- The histogram of CPU ---- */

/* The most millicores that a step holds, from 8 to over 480 cores. The last holds any more. */
static uint32_t top_of(int32_t step)
{
    static const uint32_t TIMES_256[STEPS_TO_DOUBLE] = {256, 279, 304, 332, 362, 395, 431, 470};
    if (step >= PL_CPU_STEPS - 1)
        return UINT32_MAX;
    return (TIMES_256[step % STEPS_TO_DOUBLE] << step / STEPS_TO_DOUBLE) / 32;
}

static int32_t step_of(uint32_t millicores)
{
    int32_t step = 0;
    for (int32_t stride = PL_CPU_STEPS / 2; stride > 0; stride /= 2)
        step += top_of(step + stride - 1) < millicores ? stride : 0;
    return step;
}

static int64_t cpu_figures(const struct pl_container_record *record)
{
    int64_t count = 0;
    for (int32_t step = 0; step < PL_CPU_STEPS; step++)
        count += record->cpu[step];
    return count;
}

static int64_t figures_up_to(int64_t percentile, int64_t count)
{
    return (count * percentile + 99) / 100;
}

static int32_t step_at(const struct pl_container_record *record, int64_t percentile)
{
    int64_t left = figures_up_to(percentile, cpu_figures(record));
    int32_t step = 0;
    while (step < PL_CPU_STEPS - 1 && left > record->cpu[step])
        left -= record->cpu[step++];
    return step;
}

/* ---- Steadiness ---- */

static void add_steady_time(const struct pl_settings *settings, struct pl_period period,
                            struct pl_container_record *record)
{
    struct pl_steadiness *steadiness = &record->steadiness;
    if (age_ms(record->told_s, period) <= settings->max_age_ms) {
        const int64_t added_ms = age_ms(larger(record->told_s, steadiness->set_back_s), period);
        steadiness->steady_s = narrow(steadiness->steady_s + amount(added_ms) / SECOND_MS);
    }
    record->told_s = larger(record->told_s, now_s(period));
}

int32_t pl_follow_template(struct pl_container_record *records, int32_t count, uint32_t requests)
{
    if (count < 0 || (records == NULL && count > 0))
        return PL_BAD_CALL;
    for (int32_t i = 0; i < count; i++) {
        struct pl_steadiness *steadiness = &records[i].steadiness;
        if (steadiness->requests != 0 && steadiness->requests != requests)
            steadiness->steady_s = 0;
        steadiness->requests = requests;
    }
    return PL_OK;
}

static void set_back(uint32_t at_s, struct pl_container_record *record)
{
    struct pl_steadiness *steadiness = &record->steadiness;
    if (at_s > steadiness->set_back_s) {
        steadiness->steady_s = narrow(least(steadiness->steady_s, (int64_t)record->seen_s - at_s));
        steadiness->set_back_s = at_s;
    }
}

int32_t pl_set_back(int64_t at_ms, struct pl_period period, struct pl_container_record *record)
{
    if (record == NULL)
        return PL_BAD_CALL;
    const uint32_t at_s = narrow(least(at_ms, period.now_ms) / SECOND_MS);
    const bool first_of_a_day = days_between(record->steadiness.set_back_s, at_s, period) > 0;
    set_back(at_s, record);
    return first_of_a_day;
}

/* Time that was steady for other requests, or before a kill that only one side knows, is lost. */
static void merge_steadiness(struct pl_container_record *earlier,
                             struct pl_container_record *record)
{
    struct pl_steadiness *steadiness = &record->steadiness;
    set_back(steadiness->set_back_s, earlier);
    set_back(earlier->steadiness.set_back_s, record);
    if (steadiness->requests == 0)
        steadiness->requests = earlier->steadiness.requests;
    (void)pl_follow_template(earlier, 1, steadiness->requests);
    steadiness->steady_s = larger(steadiness->steady_s, earlier->steadiness.steady_s);
}

/* ---- Samples ---- */

int32_t pl_record_container(const struct pl_settings *settings, const int64_t used[PL_MEASURED],
                            int32_t news, struct pl_period period,
                            struct pl_container_record *record)
{
    if (settings == NULL || used == NULL || record == NULL)
        return PL_BAD_CALL;
    if (!(news & PL_NEW_FIGURE))
        return PL_OK;
    /* A gap in the figures may hide a peak, so it does not count as watched. */
    const int64_t gap_ms = age_ms(record->seen_s, period);
    const int64_t covered_s = gap_ms <= settings->max_age_ms ? amount(gap_ms) / SECOND_MS : 0;
    record->watched_s = narrow(record->watched_s + covered_s);
    /* A container that never gets warm, as in a crash loop, has not shown what it needs. */
    const bool telling = (news & PL_WARM_FIGURE) && used[PL_MEMORY] > 0 && used[PL_CPU] >= 0;
    if (telling)
        add_steady_time(settings, period, record);
    advance(now_s(period), period, record);
    record->memory[0] = larger(record->memory[0], packed(PL_MEMORY, used[PL_MEMORY]));
    /* Most pods use extra CPU while they start. The start size records that, so the peak need not.
     */
    if ((news & PL_WARM_FIGURE) && used[PL_CPU] >= 0) {
        const uint32_t millicores = packed(PL_CPU, used[PL_CPU]);
        uint32_t *figures = &record->cpu[step_of(millicores)];
        *figures += *figures < MOST_FIGURES;
        record->most_cpu = larger(record->most_cpu, millicores);
    }
    return PL_OK;
}

/*
 * A replica's percentile stands for all the figures that live samples would have given. That errs
 * high: a percentile of percentiles lies near the busiest day's.
 */
int32_t pl_record_past(const struct pl_settings *settings, const struct pl_past_use *replicas,
                       int32_t count, int64_t watched_ms, int32_t steady, struct pl_period period,
                       struct pl_container_record *record)
{
    if (settings == NULL || replicas == NULL || count < 1 || record == NULL)
        return PL_BAD_CALL;
    advance(now_s(period), period, record);
    const int64_t added_s = amount(watched_ms) / SECOND_MS;
    record->watched_s = narrow(record->watched_s + added_s);
    record->steadiness.steady_s = steady ? narrow(record->steadiness.steady_s + added_s) : 0;
    for (const struct pl_past_use *past = replicas; past < replicas + count; past++) {
        record->memory[0] = larger(record->memory[0], packed(PL_MEMORY, past->used[PL_MEMORY]));
        if (past->ran_ms <= 0)
            continue;
        const uint32_t millicores = packed(PL_CPU, past->used[PL_CPU]);
        const int64_t samples = most(amount(past->ran_ms) / most(settings->interval_ms, 1), 1);
        uint32_t *figures = &record->cpu[step_of(millicores)];
        *figures = narrow(least(*figures + samples, MOST_FIGURES));
        record->most_cpu = larger(record->most_cpu, millicores);
    }
    return PL_OK;
}

static void find_peaks(struct pl_period period, struct pl_container_record *record)
{
    const int64_t days_left = PL_DAYS - days_between(record->seen_s, now_s(period), period);
    memset(record->peak, 0, sizeof record->peak);
    for (int32_t day = 0; day < days_left; day++)
        record->peak[PL_MEMORY] = larger(record->peak[PL_MEMORY], record->memory[day]);
    if (record->peak[PL_MEMORY] > 0 && cpu_figures(record) > 0)
        record->peak[PL_CPU] =
            narrow(least(top_of(step_at(record, CPU_PERCENTILE)), record->most_cpu));
}

int32_t pl_summarize_containers(struct pl_container_record *records, int32_t count,
                                struct pl_period period)
{
    if (count < 0 || (records == NULL && count > 0))
        return PL_BAD_CALL;
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++) {
        find_peaks(period, &records[i]);
        const uint32_t set_back_s = records[i].steadiness.set_back_s;
        const bool worth_keeping =
            records[i].peak[PL_MEMORY] > 0 || (set_back_s > 0 && !expired(set_back_s, period));
        if (worth_keeping && kept++ < i)
            records[kept - 1] = records[i];
    }
    return kept;
}

static struct pl_workload_usage usage_of(const struct pl_container_record *records, int32_t count,
                                         uint32_t id)
{
    for (int32_t i = 0; i < count; i++)
        if (records[i].id == id)
            return (struct pl_workload_usage){
                .highest = unpacked(PL_MEMORY, records[i].peak[PL_MEMORY]),
                .cpu_peak = records[i].peak[PL_CPU],
                .watched_ms = (int64_t)records[i].watched_s * SECOND_MS};
    return (struct pl_workload_usage){0};
}

int32_t pl_add_up_containers(const struct pl_container_record *records, int32_t count,
                             const uint32_t *ids, int32_t id_count, struct pl_workload_usage *usage)
{
    if (count < 0 || (records == NULL && count > 0) || id_count < 0 ||
        (ids == NULL && id_count > 0) || usage == NULL)
        return PL_BAD_CALL;
    struct pl_workload_usage sum = {0};
    for (int32_t i = 0; i < id_count; i++) {
        const struct pl_workload_usage part = usage_of(records, count, ids[i]);
        sum.highest = plus(sum.highest, part.highest);
        sum.cpu_peak = plus(sum.cpu_peak, part.cpu_peak);
        sum.watched_ms = i == 0 ? part.watched_ms : least(sum.watched_ms, part.watched_ms);
    }
    const struct pl_workload_usage whole = usage_of(records, count, PL_WHOLE_POD);
    usage->highest = most(sum.highest, whole.highest);
    usage->cpu_peak = most(sum.cpu_peak, whole.cpu_peak);
    usage->watched_ms = most(sum.watched_ms, whole.watched_ms);
    return PL_OK;
}

int32_t pl_use_of_container(const struct pl_container_record *record, uint32_t requests,
                            struct pl_period period, struct pl_container_usage *usage)
{
    if (record == NULL || usage == NULL)
        return PL_BAD_CALL;
    /* Days that had no figure have pushed older ones out, and their share of the time with them. */
    struct pl_container_record today = *record;
    advance(now_s(period), period, &today);
    const struct pl_steadiness *steadiness = &record->steadiness;
    const bool same_template = steadiness->requests == 0 || steadiness->requests == requests;
    *usage = (struct pl_container_usage){
        .peak = {unpacked(PL_MEMORY, record->peak[PL_MEMORY]), record->peak[PL_CPU]},
        .watched_ms = (int64_t)today.watched_s * SECOND_MS,
        .steady_ms = same_template ? (int64_t)steadiness->steady_s * SECOND_MS : 0,
        .set_back_ms = (int64_t)steadiness->set_back_s * SECOND_MS,
        .seen_ms = (int64_t)record->told_s * SECOND_MS};
    return PL_OK;
}

/* ---- The stored form ---- */

/* A small floating-point number: an exponent above a mantissa. It is at most 0.1% too large. */
static uint16_t shortened(uint32_t kib)
{
    uint32_t exponent = 0;
    for (; kib >= 1U << MANTISSA_BITS; exponent++)
        kib = kib / 2 + kib % 2;
    return (uint16_t)(exponent << MANTISSA_BITS | kib);
}

static uint32_t lengthened(uint16_t stored)
{
    return narrow((int64_t)(stored % (1 << MANTISSA_BITS)) << (stored >> MANTISSA_BITS));
}

int32_t pl_store_container(const struct pl_container_record *record,
                           struct pl_stored_container *stored)
{
    if (record == NULL || stored == NULL)
        return PL_BAD_CALL;
    *stored = (struct pl_stored_container){.id = record->id,
                                           .seen_s = record->seen_s,
                                           .watched_s = record->watched_s,
                                           .most_cpu = record->most_cpu,
                                           .cpu_figures = narrow(cpu_figures(record)),
                                           .steadiness = record->steadiness};
    bool measured = false;
    for (int32_t day = 0; day < PL_DAYS; day++) {
        stored->memory[day] = shortened(record->memory[day]);
        measured = measured || record->memory[day] > 0;
    }
    for (int32_t mark = 0; mark < PL_CPU_MARKS; mark++)
        stored->cpu_marks[mark] = (uint8_t)step_at(record, MARKS[mark]);
    return measured;
}

/* Each figure is put at the mark above it, so no percentile comes back lower than it was. */
static void unpack(const struct pl_stored_container *stored, struct pl_container_record *record)
{
    *record = (struct pl_container_record){.seen_s = stored->seen_s,
                                           .watched_s = stored->watched_s,
                                           .most_cpu = stored->most_cpu,
                                           .steadiness = stored->steadiness};
    for (int32_t day = 0; day < PL_DAYS; day++)
        record->memory[day] = lengthened(stored->memory[day]);
    int64_t placed = 0;
    for (int32_t mark = 0; mark < PL_CPU_MARKS; mark++) {
        const int64_t up_to = figures_up_to(MARKS[mark], stored->cpu_figures);
        record->cpu[least(stored->cpu_marks[mark], PL_CPU_STEPS - 1)] += narrow(up_to - placed);
        placed = up_to;
    }
}

/* Two processes may have watched the same hours, so their figures are compared and not added. */
int32_t pl_restore_container(const struct pl_stored_container *stored, struct pl_period period,
                             struct pl_container_record *record)
{
    if (stored == NULL || record == NULL)
        return PL_BAD_CALL;
    struct pl_container_record earlier;
    unpack(stored, &earlier);
    merge_steadiness(&earlier, record);
    advance(record->seen_s, period, &earlier);
    advance(earlier.seen_s, period, record);
    for (int32_t day = 0; day < PL_DAYS; day++)
        record->memory[day] = larger(record->memory[day], earlier.memory[day]);
    record->watched_s = larger(record->watched_s, earlier.watched_s);
    record->most_cpu = larger(record->most_cpu, earlier.most_cpu);
    if (cpu_figures(&earlier) > cpu_figures(record))
        memcpy(record->cpu, earlier.cpu, sizeof record->cpu);
    return PL_OK;
}
