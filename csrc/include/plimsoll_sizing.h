/*
 * What a pod's containers should request. Resizing, the report and all other advice go by this one
 * call. The conventions and the glossary are those of plimsoll.h.
 *
 * A container's size is its highest memory peak plus 20%, and its CPU peak plus 15%, up to its
 * limit. A request rises to its size at once. It falls to half of what was written after one period
 * of history, to a quarter after two, and so on. With 8Gi written, a peak of 1Gi and a period of a
 * day, it is 8Gi, 4Gi and 2Gi on the first three days, and then 1229Mi.
 */
#ifndef PLIMSOLL_SIZING_H
#define PLIMSOLL_SIZING_H

#include "plimsoll_history.h"

#ifdef __cplusplus
extern "C" {
#endif

/* With these, a node that is full by requests peaks at 83% of its memory and 87% of its CPU. */
enum { PL_MEMORY_MARGIN_PERCENT = 20, PL_CPU_MARGIN_PERCENT = 15 };

/* What may be done to one request. */
enum pl_freedom {
    PL_FREE,
    PL_NO_FALL,      /* the figures miss a part of what the container uses */
    PL_ONLY_BACK,    /* it is not yet known what else goes by it: it may return to the written */
    PL_NOT_IN_PLACE, /* a change would restart the container, so it is only advised */
    PL_AS_WRITTEN,   /* something goes by the written request, so that is its size */
    PL_UNTOUCHED     /* it is for someone else to set, or cannot be set */
};

/* The kinds of change. The API server may refuse one of them and allow the others. */
enum pl_change {
    PL_RISE = 1,   /* to more than was written */
    PL_RETURN = 2, /* up towards what was written, or down to it for a cause other than use */
    PL_FALL = 4
};

struct pl_container_size {
    int64_t written[PL_MEASURED], request[PL_MEASURED]; /* in: by its author, and now */
    int64_t limit[PL_MEASURED];                         /* in: 0 for none */
    int32_t freedom[PL_MEASURED];                       /* in: enum pl_freedom */
    struct pl_container_usage usage;                    /* in */
    int64_t figure_ms; /* in: the time of the latest figure that tells of this container */

    int64_t size[PL_MEASURED];    /* what its use calls for, whatever its freedom; 0 if not known */
    int64_t advised[PL_MEASURED]; /* what next will come to with the fall complete */
    int64_t next[PL_MEASURED];    /* what to request now */
    int32_t halvings;             /* that the history allows. With none, advise nothing lower. */
    int32_t set_back;             /* it is owed what was written, after a kill or an eviction */
};

struct pl_sizing {
    int64_t now_ms;
    int64_t after_ms;          /* in: the history that each halving needs */
    int64_t room[PL_MEASURED]; /* in: by how much the pod's requests may grow */
    int32_t resize;            /* in: enum pl_resize */
    int32_t pending;           /* in: it has no node, so a barred rise that was made is undone */
    int32_t barred;            /* in: the set of enum pl_change not to make */
    int32_t stays_burstable;   /* in: whatever these request, because of an init container */

    int32_t changes;             /* the set of enum pl_change that lead to next */
    int32_t lacks_room;          /* a request would have grown, but for that */
    int64_t growth[PL_MEASURED]; /* of the sum of the requests; negative for a fall */
};

/*
 * Sizes the containers of a Burstable pod that run for as long as it does. The pod stays Burstable,
 * and no request passes its limit. Called again with next as the requests, it changes nothing.
 */
int32_t pl_size_pod(const struct pl_settings *settings, struct pl_sizing *sizing,
                    struct pl_container_size *containers, int32_t count);

#ifdef __cplusplus
}
#endif

#endif
