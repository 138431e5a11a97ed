/*
 * What pods, sets of like pods and the containers of workloads have used. The conventions and the
 * glossary are those of plimsoll.h.
 *
 * On each sample, call pl_track_pod for each pod and pl_record_container for each of its
 * containers. Then call pl_summarize for each set of like pods, and pl_summarize_containers for
 * each workload.
 *
 * History is kept for every pod, so it is small: memory is in KiB, and times are in seconds. All
 * zero is a pod, a set of like pods or a container of which nothing is known.
 */
#ifndef PLIMSOLL_HISTORY_H
#define PLIMSOLL_HISTORY_H

#include "plimsoll_usage.h"

#ifdef __cplusplus
extern "C" {
#endif

struct pl_period {
    int64_t now_ms;
    int64_t history_ms; /* how long a peak is remembered */
};

/* ---- Pods, and sets of like pods ---- */

enum { PL_LATEST = 5 }; /* like pods whose start sizes and peaks are remembered */

struct pl_pod_track {
    uint32_t id; /* in: tells the pod from its like */
    uint32_t start[PL_MEASURED], last[PL_MEASURED];
    uint32_t last_s, age_s; /* the time of the last figure, and how long the pod had then run */
    uint32_t warm_s;        /* the time of the last warm one */
    uint32_t peak, peak_s;
    uint32_t next_peak, next_peak_s; /* takes over when the peak is older than the history */
    uint32_t flags;
};

struct pl_remembered {
    uint32_t id, memory;
    uint32_t detail; /* of a start size its millicores, and of a peak its time */
    uint32_t completed;
};

/* What outlasts a restart. */
struct pl_stored_usage {
    uint32_t start[PL_MEASURED];
    uint32_t peak, peak_s;
    uint32_t seen_s; /* when it last had a pod */
};

struct pl_like_record {
    uint32_t on_trial;               /* a pod's id */
    uint32_t unstarted[PL_MEASURED]; /* what the warm pods use whose start was not seen */
    struct pl_stored_usage stored;   /* out */
    struct pl_like_usage usage;      /* out */
    struct pl_remembered starts[PL_LATEST], peaks[PL_LATEST]; /* the latest first */
};

/* What a sample has told of a pod. */
enum pl_news {
    PL_NEW_FIGURE = 1,
    PL_WARM_FIGURE = 2,
    PL_WARM_UP_ENDED = 4 /* pass the track to pl_remember, for each record of its like */
};

/* Adds a pod's figure to its track, and returns a set of enum pl_news: 0 for the same figure. */
int32_t pl_track_pod(const struct pl_settings *settings, const struct pl_pod_info *pod,
                     const int64_t node_capacity[PL_MEASURED], struct pl_period period,
                     struct pl_pod_track *track);

enum pl_pod_event { PL_WARMED_UP, PL_POD_GONE, PL_POD_COMPLETED };

/* Notes an enum pl_pod_event. A pod may be reported as gone and as completed, in either order. */
int32_t pl_remember(const struct pl_pod_track *track, int32_t event, struct pl_like_record *record);

/* Notes that a pod was let in on trial. Its next event ends that, and so does time. */
int32_t pl_begin_trial(const struct pl_settings *settings, const struct pl_pod_track *track,
                       int64_t now_ms, struct pl_like_record *record);

/*
 * Works out a record's usage from the tracks of its present pods, and says whether it is still
 * worth keeping. scratch holds count + PL_LATEST entries.
 */
int32_t pl_summarize(const struct pl_pod_track *tracks, int32_t count, struct pl_period period,
                     int64_t *scratch, struct pl_like_record *record);

/* Adds what an earlier process stored. It counts from the next pl_summarize. */
int32_t pl_restore(const struct pl_stored_usage *stored, struct pl_like_record *record);

/* ---- Containers ---- */

enum {
    PL_WHOLE_POD = 0, /* the id under which figures go that do not tell a pod's containers apart */
    PL_DAYS = 9,      /* a day is an eighth of the history: today, and the eight before it */
    PL_CPU_STEPS = 128,
    PL_CPU_MARKS = 4
};

/* For how long nothing has happened that would make a fall of a container's requests unsafe. */
struct pl_steadiness {
    uint32_t steady_s; /* the time that warm figures cover, since the later of these two changed */
    uint32_t set_back_s; /* the latest OOM kill or eviction in its workload */
    uint32_t requests;   /* a hash of those in the workload's template, or 0 if it is not known */
};

/* One container of a workload, in all of its replicas and revisions. */
struct pl_container_record {
    uint32_t id;                /* in: tells it from the workload's other containers */
    uint32_t seen_s;            /* the time of its latest figure */
    uint32_t watched_s;         /* out: the time that its figures cover */
    uint32_t peak[PL_MEASURED]; /* out: the most memory, and the 95th percentile of CPU */
    uint32_t memory[PL_DAYS];   /* the most on the day of seen_s, and on each day before it */
    uint32_t most_cpu;
    uint32_t told_s; /* the time of its latest figure that was warm, and lacked nothing */
    uint32_t cpu[PL_CPU_STEPS]; /* how many warm figures were of each size */
    struct pl_steadiness steadiness;
};

/* What outlasts a restart. Amounts are rounded up. */
struct pl_stored_container {
    uint32_t id, seen_s, watched_s, most_cpu, cpu_figures;
    uint16_t memory[PL_DAYS];
    uint8_t cpu_marks[PL_CPU_MARKS];
    struct pl_steadiness steadiness;
};

/*
 * Adds one replica's figure. news is from pl_track_pod, and used is the container's part of the
 * pod's figure. Its CPU is negative if the source gave none.
 */
int32_t pl_record_container(const struct pl_settings *settings, const int64_t used[PL_MEASURED],
                            int32_t news, struct pl_period period,
                            struct pl_container_record *record);

/*
 * Works out the peaks of a workload's containers. The records that are still worth keeping move to
 * the front, and it returns how many.
 */
int32_t pl_summarize_containers(struct pl_container_record *records, int32_t count,
                                struct pl_period period);

/* Adds up those that one pod has, since revisions can differ. It leaves usage->peak alone. */
int32_t pl_add_up_containers(const struct pl_container_record *records, int32_t count,
                             const uint32_t *ids, int32_t id_count,
                             struct pl_workload_usage *usage);

/* Begins the steady time again for each container, if the template's requests have changed. */
int32_t pl_follow_template(struct pl_container_record *records, int32_t count, uint32_t requests);

/*
 * Begins it again from an OOM kill or an eviction, which may be told any number of times. Says
 * whether that is worth storing at once, which the later kills of a crash loop are not.
 */
int32_t pl_set_back(int64_t at_ms, struct pl_period period, struct pl_container_record *record);

/* What a container's size goes by. 0 is "not known". */
struct pl_container_usage {
    int64_t peak[PL_MEASURED];
    int64_t watched_ms; /* the time that the peaks rest on */
    int64_t steady_ms, set_back_ms, seen_ms;
};

/* requests is the hash for the pod in question. One that is not the template's is never steady. */
int32_t pl_use_of_container(const struct pl_container_record *record, uint32_t requests,
                            struct pl_period period, struct pl_container_usage *usage);

/* Says whether there was anything to store. */
int32_t pl_store_container(const struct pl_container_record *record,
                           struct pl_stored_container *stored);

/* Adds what an earlier process stored. It counts from the next pl_summarize_containers. */
int32_t pl_restore_container(const struct pl_stored_container *stored, struct pl_period period,
                             struct pl_container_record *record);

/* ---- The past, as a monitoring system remembers it ---- */

/* What one replica's container used in a window of time, which lies within one day. */
struct pl_past_use {
    int64_t used[PL_MEASURED]; /* the most memory, and the 95th percentile of CPU */
    int64_t ran_ms;            /* the time that its figures cover; with 0, its CPU is ignored */
};

/*
 * Adds a window that ends at period.now_ms. Windows come in order of time. watched_ms is the time
 * in it for which any replica has figures. steady is 0 if some replica had other requests than
 * the template has now.
 */
int32_t pl_record_past(const struct pl_settings *settings, const struct pl_past_use *replicas,
                       int32_t count, int64_t watched_ms, int32_t steady, struct pl_period period,
                       struct pl_container_record *record);

/* Adds the most memory that each of a set of like pods used in such a window. */
int32_t pl_record_past_peaks(const int64_t *peaks, int32_t count, struct pl_period period,
                             struct pl_like_record *record);

/* ---- A container that was killed for memory ---- */

struct pl_oom_kill {
    int64_t limit;  /* 0 if it has none */
    int64_t ran_ms; /* until it was killed; negative if that is not known */
    int64_t usual;  /* out: what the replicas behind the verdict use, or 0 */
};

/* The same container as it runs now, in any replica or after its own restart. */
struct pl_running {
    int64_t used, age_ms;
};

enum pl_oom_cause {
    PL_OOM_UNCLEAR,
    PL_OOM_OF_NODE,  /* it has no limit, so its node ran out */
    PL_OOM_AT_START, /* its limit is too low even for its warm-up */
    PL_OOM_LIMIT_TOO_LOW,
    PL_OOM_LEAK /* or a burst: it grew far past what is usual */
};

/* Returns an enum pl_oom_cause. scratch holds count entries. */
int32_t pl_judge_oom_kill(const struct pl_settings *settings, const struct pl_running *replicas,
                          int32_t count, int64_t *scratch, struct pl_oom_kill *kill);

#ifdef __cplusplus
}
#endif

#endif
