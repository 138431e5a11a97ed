/*
 * Placing one pod. The conventions and the glossary are those of plimsoll.h.
 *
 * Only the caller can run the scheduler's stock filters, so pl_schedule asks for them:
 *
 *     fill the inputs of the plan and the pod columns, and zero the outcomes
 *     while ((request = pl_schedule(settings, table, workload, attempt)) > PL_DONE)
 *         do what enum pl_request says
 *
 * Then a node may take the pod unless its verdict has a bit of `refusing`. If there is a shortlist,
 * the pod goes to one of those nodes, and pl_score_nodes votes among them.
 */
#ifndef PLIMSOLL_SCHEDULE_H
#define PLIMSOLL_SCHEDULE_H

#include "plimsoll_usage.h"
#include "plimsoll_votes.h"

#ifdef __cplusplus
extern "C" {
#endif

enum pl_request {
    PL_DONE,
    /*
     * Get ready to run the filters. Set `pinned` and `rejected`, and give PL_INFEASIBLE to any node
     * that is known to fail them.
     */
    PL_PREPARE,
    /* Give an outcome to each untried node of the batch. */
    PL_TRY,
    /* Try each node of the batch as if emptied, and write an enum pl_emptied in PL_COLUMN_VALUE. */
    PL_TRY_EMPTIED
};

enum pl_outcome {
    PL_UNTRIED,
    PL_FEASIBLE,
    PL_INFEASIBLE,
    PL_NO_HEADROOM, /* pl_admit_changed refuses it, with the pods that are nominated to it */
    PL_FILTER_FAILED
};

enum pl_emptied {
    PL_NEVER_FITS,
    PL_OUT_OF_SERVICE, /* it does not fit, but is cordoned, starting or leaving, so says nothing */
    PL_LACKS_DEVICE,   /* it would fit if it had a device that it does not advertise */
    PL_WOULD_FIT
};

enum pl_placement_flag {
    PL_REQUESTS_FILTERED = 1, /* a stock filter refuses a node with no room for the request */
    PL_CANNOT_NARROW = 2,     /* the caller cannot use a shortlist: refuse the nodes outside it */
    PL_ONE_NODE = 4,          /* find the best node now, whatever the pod's rules, and never wait */
    PL_SCORES_KNOWN = 8,      /* the pod's rules, votes and zones have all that any score weighs */
    PL_ALWAYS_VOTE = 16,      /* fill the shortlist even if the other scores must tie on it */
    PL_PACKS_GPUS = 32,  /* the strategy is Pack, and the pod asks for GPUs that are not scored */
    PL_TRIAL = 64,       /* with PL_ONE_NODE: `trial` and PL_COLUMN_RANK are filled */
    PL_REPLACEMENT = 128 /* a move has nominated it: the line holds there, and it preempts nobody */
};

/* What a node lacked in a trial. Each is asked only of a node that has passed those before it. */
enum pl_obstacle {
    PL_OUT_OF_REACH, /* it is closed, or the pod's selectors or tolerations refuse it */
    PL_LACKS_REQUESTS,
    PL_LACKS_MEMORY,
    PL_LACKS_CPU,
    PL_WORSE_BY_RULES, /* than the pod's own node; or no better, for a move that restores a rule */
    PL_LESS_APART,
    PL_NO_OBSTACLE /* only the filters can refuse it */
};

/*
 * A trial places the replacement of a running pod, which the pod columns must not count. The nodes
 * that it may use depend on the cause:
 *
 * - With no cause, as in a drain: any that would take a new pod.
 * - For a split: the same. The caller closes the pools that are not owed a replica.
 * - For a preference or a spread rule: those that restore one, and worsen only the rules below it.
 * - For any other cause: those that worsen no rule, stay under their line with every pod at its
 *   highest peak, and are not warm by CPU. Emptying also keeps the workload as far apart.
 *
 * Relief may fall back on a node whose highest peak is under 100%, and lower than the hot node's.
 */
struct pl_trial {
    int32_t cause;  /* in: enum pl_cause. PL_CAUSE_PREFERENCE stands for PL_CAUSE_SPREAD too. */
    int32_t source; /* in: the slot of the running pod */
    int32_t cpu_margin_bp; /* in: by which a target's peak must stay short of warm */
    int32_t serves; /* the cause that a move to `best` serves, or else one to a node with no room */
    int32_t obstacle; /* enum pl_obstacle, of the node that came nearest to taking the pod */
};

/* A pod that needs a node. */
struct pl_pending_pod {
    int32_t traits;        /* enum pl_trait */
    int64_t held_since_ms; /* since when the line has held it, or 0 */
    struct pl_pod_info info;
    struct pl_pod_history history;
};

/* Where pl_schedule had got to. Zero it before the first call, and then leave it alone. */
struct pl_progress {
    int32_t stage, overdue, trial_tried, gave_up_wait, surveyed, narrows, warmth_unsettled;
    int32_t barred, limit, extent, trimmed, listed, next, asked;
    struct pl_survey survey;
};

struct pl_placement {
    int32_t flags;             /* in: enum pl_placement_flag */
    uint32_t attempt;          /* in: a count of attempts, by which ties are shared out */
    int32_t nominated;         /* in: the slot that preemption or a move has made room on, or -1 */
    struct pl_pending_pod pod; /* in */
    struct pl_trial trial;
    uint8_t bounds_preference[PL_MAX_TERMS]; /* in: a spread rule over a label that it prefers by */
    /* In, for a StatefulSet's pod: the first set_size replicas are listed by ordinal, from 0. */
    int32_t set_size, ordinal;
    int32_t pinned;   /* in: it is bound to named nodes */
    int32_t rejected; /* in: the filters take it nowhere */

    int32_t batch_from, batch_count; /* the entries of PL_COLUMN_ORDER that a request is about */

    struct pl_size sizes[PL_MEASURED];
    int32_t refusing;       /* the verdicts for which a node is refused */
    int32_t refuses_any;    /* some node has one */
    int32_t spares_victims; /* it needs nobody's room, so it may not preempt */
    int32_t on_trial;       /* it is let in at less than its estimate: call pl_begin_trial */
    int32_t best;           /* a feasible node of the best class, or -1 if none was looked for */
    int32_t shortlist_count;
    int32_t shortlist[PL_MAX_SHORTLIST];
    struct pl_progress progress;
};

/* Says whether Plimsoll orders a pod's soft rules, and does not leave them to the stock scores. */
int32_t pl_is_strict(const struct pl_settings *settings, const struct pl_rules *rules);

/*
 * Tells a plan of replicas that the pod should stay apart from, once the zones are filled in. Call
 * it any number of times before pl_schedule. A negative slot is passed over.
 */
int32_t pl_gather(struct pl_plan *plan, const int32_t *columns, const int32_t *replicas,
                  int32_t replica_count);

/* The pod's rules, and where the replicas of its workload run. */
struct pl_workload {
    const struct pl_rules *rules;
    const int32_t *replicas; /* the slot of each, or a negative number in its place */
    int32_t replica_count;
};

/* The caller's memory for one attempt to place a pod. Every call of the attempt gets the same. */
struct pl_attempt {
    struct pl_placement *placement; /* the pod, and the result */
    struct pl_plan *plan;           /* its affinities and spread rules */
    int32_t *columns;               /* what those say of each node */
    uint8_t *verdicts;              /* out, by slot: a set of enum pl_verdict */
    uint8_t *outcomes;              /* in, by slot: the filters' answer, an enum pl_outcome */
    const struct pl_votes *votes;   /* may be null; else the votes help to choose the shortlist */
    int32_t *vote_cells;
};

/*
 * Takes a placement one step on, and returns an enum pl_request. The node table may change between
 * two calls, but not its size.
 *
 * The two structs are passed by value because cgo lets Go pass its pointers as arguments, but not
 * inside memory that an argument points to.
 */
int32_t pl_schedule(const struct pl_settings *settings, const int64_t *table,
                    struct pl_workload workload, struct pl_attempt attempt);

/*
 * Scores the first count slots of PL_COLUMN_ORDER from 0 to 100 into PL_COLUMN_VALUE. If they
 * are of several classes, the best class takes the upper half of the range and the rest get 0.
 * A node larger than 2^49 in a resource is scored as if it were that large.
 */
int32_t pl_score_nodes(const struct pl_settings *settings, const int64_t *table,
                       const struct pl_placement *placement, const struct pl_plan *plan,
                       int32_t *columns, int32_t count);

/*
 * Returns the verdict on a node whose pods have changed, as in preemption or with nominated pods.
 * row is a table of one slot, with the node as it would be. verdict is the one that it had.
 */
int32_t pl_admit_changed(const struct pl_settings *settings, const int64_t *row,
                         const struct pl_placement *placement, const struct pl_plan *plan,
                         int32_t slot, uint8_t verdict);

/* The refusals that preemption can cure. */
enum { PL_CURABLE = PL_OVER_MEMORY | PL_OVER_CPU };

/* Returns the one reason to give for a verdict, or 0 if it refuses nothing. */
int32_t pl_reason(uint8_t verdict);

/*
 * Says whether the line would now admit a held pod on a node that only the line refused. refused
 * has a bit for each slot, from the lowest bit of its first word.
 */
int32_t pl_has_room(const struct pl_settings *settings, const int64_t *table, int32_t slots,
                    const struct pl_pending_pod *pod, int64_t now_ms, const uint64_t *refused,
                    int32_t words);

enum { PL_NEEDS_LARGER_NODE = -1, PL_NEEDS_EMPTY_NODE = -2 };

/* Works out how far a node's projected use must fall for the line to admit the pod. */
int32_t pl_relief(const int64_t *table, const struct pl_placement *placement,
                  const struct pl_plan *plan, int32_t slot, int64_t relief[PL_MEASURED]);

#ifdef __cplusplus
}
#endif

#endif
