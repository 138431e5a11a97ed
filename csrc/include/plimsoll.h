/*
 * libplimsoll: every placement decision that Plimsoll makes.
 *
 * Each call is a pure function of its arguments. The caller owns all memory and passes in the
 * time. No call allocates, aborts or keeps state, so calls on separate buffers may run at once.
 * A field's zero value means "not set", unless it says otherwise.
 *
 * Amounts are bytes or millicores and times are Unix milliseconds; both are clamped to
 * [0, PL_MAX_AMOUNT]. A call that returns int32_t gives a negative enum pl_status on failure.
 *
 * This header has the settings, the annotations and the types that the others share. To place a
 * pod, start at plimsoll_schedule.h, and for the figures that it goes by at plimsoll_usage.h.
 * Only pl_parse and its types keep their form from one release to the next.
 *
 * Glossary. The manual explains line, used, projected, estimate, peak, pool, split, seat, class,
 * shortlist, stand-in and held. These words are the library's own:
 *
 *   slot         a node's index, which it keeps for as long as it exists
 *   node table   one column for each fact and one entry for each slot, kept from pod to pod
 *   pod columns  columns of the same shape, with what one pod's rules say of each node
 *   plan         a pod's rules, as criteria that put nodes in order
 *   demand       what a pod asks of a node
 *   figure       one measurement of what a node or a pod uses
 *   like pods    pods that are expected to use the same, such as the replicas of one revision
 *   overdue      held by the line for maxHold or longer
 *   note         an annotation
 *   survey       what was found in the pool that a pod waits for
 *   mover        a replica that could move, to restore its workload's split
 *   trial        the placement of a running pod's replacement, to see where it would go
 */
#ifndef PLIMSOLL_H
#define PLIMSOLL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PL_FOREVER INT64_MAX
#define PL_MAX_AMOUNT (INT64_C(1) << 52)

enum pl_limit {
    PL_MAX_SLOTS = 1 << 20,
    PL_MAX_SCORED = 8,   /* resources in the score */
    PL_MAX_POINTS = 101, /* of a shape */
    PL_MAX_SHORTLIST = 100,
    PL_MAX_TEXT = 8192, /* bytes of an annotation's value */
    PL_MAX_POOLS = 64,
    PL_MAX_WEIGHT = 1000000,
    PL_MAX_TERMS = 128,
    PL_LAST_SEAT = 1 << 16 /* higher numbers only say "remove me first" */
};

enum pl_status {
    PL_OK = 0,
    PL_BAD_CALL = -1, /* a null pointer, or a count or index out of range */
    PL_UNKNOWN_KEY = -2,
    PL_UNREADABLE = -3,
    PL_NEGATIVE = -4,
    PL_TOO_LARGE = -5,
    PL_TOO_LONG = -6,
    PL_TOO_MANY_POOLS = -7,
    PL_ALL_ZERO = -8,
    PL_NAMED_TWICE = -9,
    PL_MIN_ABOVE_MAX = -10,
    PL_AMBIGUOUS = -11 /* it can be read in two ways, one of them costly */
};

/* The measured resources index the arrays of PL_MEASURED entries. The others are only scored. */
enum pl_resource { PL_MEMORY, PL_CPU, PL_STORAGE, PL_EXTENDED, PL_MEASURED = PL_STORAGE };

/* ---- Settings ---- */

enum pl_strategy { PL_SPREAD, PL_PACK, PL_SHAPE };

struct pl_scored {
    int32_t resource; /* enum pl_resource */
    int32_t weight;
};

struct pl_point {
    int32_t utilization; /* 0 to 100 */
    int32_t score;       /* 0 to 10 */
};

struct pl_settings {
    int64_t interval_ms, max_age_ms, warm_up_ms, max_hold_ms;
    int32_t ceiling_bp[PL_MEASURED]; /* hundredths of a percent; 0 turns the line off */
    int32_t guard_new_nodes;         /* a node too new to be measured starts from empty */
    int32_t by_requests;             /* score on requests, exactly as upstream does */
    int32_t weighted;                /* leave soft rules to the stock scores */
    int32_t shortlist;
    int32_t strategy; /* enum pl_strategy */
    int32_t scored_count, point_count;
    struct pl_scored scored[PL_MAX_SCORED];
    struct pl_point shape[PL_MAX_POINTS];
    uint8_t curve[PL_MAX_POINTS]; /* written by pl_prepare: the score at each percent */
};

enum pl_setting {
    PL_SETTING_NONE,
    PL_SETTING_INTERVAL,
    PL_SETTING_MAX_AGE,
    PL_SETTING_WARM_UP,
    PL_SETTING_MAX_HOLD,
    PL_SETTING_MEMORY_CEILING,
    PL_SETTING_CPU_CEILING,
    PL_SETTING_SHORTLIST,
    PL_SETTING_RESOURCES,
    PL_SETTING_RESOURCE_WEIGHT,
    PL_SETTING_SHAPE,
    PL_SETTING_SHAPE_UTILIZATION,
    PL_SETTING_SHAPE_SCORE
};

/*
 * Checks the settings and completes them for the other calls. Returns the first enum pl_setting
 * that is out of range, and for an entry of a list sets *index.
 */
int32_t pl_prepare(struct pl_settings *settings, int32_t *index);

/* ---- Annotations ---- */

enum pl_key {
    PL_KEY_UNKNOWN,
    PL_KEY_SPLIT_BY,
    PL_KEY_SPLIT,
    PL_KEY_SPLIT_MAX,
    PL_KEY_SPLIT_MIN,
    PL_KEY_WAIT,
    PL_KEY_GROUP,
    PL_KEY_EXPECTED_MEMORY,
    PL_KEY_PREFERENCES,
    PL_KEY_REBALANCE,
    PL_KEY_SEAT,
    PL_KEY_MEMORY_CEILING, /* the only key of a node */
    PL_KEY_RESIZE,
    PL_KEY_WRITTEN_REQUESTS /* Plimsoll's own note, whose value is no rule */
};

/* One annotation: two spans of a shared text, the name without its prefix. */
struct pl_note {
    int32_t name_at, name_length, value_at, value_length;
    int32_t key;    /* out: enum pl_key */
    int32_t status; /* out: enum pl_status; a note that is not PL_OK has no effect */
};

enum pl_preferences { PL_PREFERENCES_UNSET, PL_PREFERENCES_STRICT, PL_PREFERENCES_WEIGHTED };

enum pl_resize { PL_RESIZE_OFF, PL_RESIZE_ON, PL_RESIZE_UP };

enum {
    PL_NO_POOL = PL_MAX_POOLS, /* the pool of a node that no name covers */
    PL_POOL_ENTRIES = PL_MAX_POOLS + 1,
    PL_UNLIMITED = INT32_MAX,
    PL_LINE_OFF = -1
};

struct pl_pool {
    char name[64];  /* lower case; "*" is every other node */
    int64_t weight; /* in millionths */
    int32_t min;
    int32_t max; /* or PL_UNLIMITED */
};

struct pl_rules {
    int64_t wait_ms; /* or PL_FOREVER */
    int64_t expected_memory;
    int32_t preferences; /* enum pl_preferences */
    int32_t rebalance;
    int32_t seat;
    int32_t memory_ceiling_bp; /* or PL_LINE_OFF */
    int32_t has_seats;         /* some pool has a weight or a minimum */
    int32_t pool_count;
    char split_by[320]; /* empty for capacity type */
    char group[256];
    struct pl_pool pools[PL_MAX_POOLS]; /* in order of name */
    int32_t resize;                     /* enum pl_resize */
};

/* Reads the annotations of a pod, or of a node, into rules. Each note gets its own status. */
int32_t pl_parse(const char *text, int32_t text_length, struct pl_note *notes, int32_t note_count,
                 int32_t on_node, struct pl_rules *rules);

/* Returns the pool that a node's label value names, else that of "*", else PL_NO_POOL. */
int32_t pl_pool_of(const struct pl_rules *rules, const char *value, int32_t length);

/* ---- Estimates ---- */

struct pl_usage {
    int64_t amount[PL_MEASURED];
    int64_t at_ms; /* 0: not in the sample */
};

/* What a moved pod has used, and so what its replacement is taken to need. */
struct pl_inherited {
    int64_t use[PL_MEASURED];
    int64_t peak; /* memory */
};

enum pl_trait { PL_DAEMON = 1, PL_TIED_TO_NODE = 2, PL_SYSTEM_CRITICAL = 4 };

/* What the pod being placed asks of a node. */
struct pl_demand {
    int64_t scored_request[PL_MAX_SCORED]; /* in: as upstream's scores count them */
    int64_t held_since_ms; /* since when the line has held it; 0 while the usual line is tried */
    int64_t now_ms;        /* in */
    int64_t request[PL_MEASURED];
    int64_t estimate[PL_MEASURED];
    int32_t traits;  /* enum pl_trait */
    int32_t overdue; /* held for maxHold or longer */
};

/* The most that a node may use before it is over its line. line_bp is above 0. */
int64_t pl_most_allowed(int64_t allocatable, int64_t requested, int32_t line_bp);

/* Says whether a pod uses at least half as much memory again as it requests, and 256Mi more. */
int32_t pl_far_over(int64_t request_bytes, int64_t used_bytes);

/* ---- The line ---- */

struct pl_node {
    int64_t capacity[PL_MEASURED], allocatable[PL_MEASURED], requested[PL_MEASURED];
    int64_t scored_allocatable[PL_MAX_SCORED], scored_requested[PL_MAX_SCORED];
    struct pl_usage usage;
    int64_t created_ms;
    int32_t free_pods;
    int32_t memory_ceiling_bp; /* its own line, or PL_LINE_OFF */
};

struct pl_figures {
    int64_t used[PL_MEASURED], projected[PL_MEASURED];
    int64_t fresh_until_ms; /* the line holds until then; 0 for a node never measured */
    int32_t ceiling_bp[PL_MEASURED];
};

struct pl_place {
    int32_t slot, slots;
};

/* A slot's verdict is a set of these. */
enum pl_verdict {
    PL_EMPTY = 1,
    PL_OVER_MEMORY = 2,
    PL_OVER_CPU = 4,
    PL_AT_SPLIT_MAX = 8,
    PL_NOT_FIRST_CHOICE = 16, /* of a pod that waits */
    PL_FULL = 32,             /* by requests: no refusal, but not worth trying */
    PL_RULED_OUT = 64,        /* set by the caller, or by pl_schedule if it has better nodes */
    PL_PAST_LINE = 128        /* admitted only because the pod is overdue */
};

struct pl_hold {
    int64_t wait_until_ms; /* in: 0 unless the pod waits */
    int64_t line_since_ms; /* in and out: since when the line has held the pod */
    int64_t retry_ms;      /* when time alone may free it, or PL_FOREVER */
    int32_t reason;        /* the enum pl_verdict that holds it, or 0 */
    int32_t coolest;       /* of the slots that the line refuses, or -1 */
};

/* Explains why a pod is held, from the verdicts of the nodes that only Plimsoll refused. */
int32_t pl_diagnose(const struct pl_settings *settings, const int64_t *table, int32_t slots,
                    const struct pl_demand *demand, const uint8_t *refusals, struct pl_hold *hold);

/* ---- Seats ---- */

struct pl_choice {
    int32_t placed[PL_POOL_ENTRIES];  /* in: the workload's replicas in each pool */
    int32_t waiting[PL_POOL_ENTRIES]; /* in: those that wait for it, and so keep their seats */
    int32_t own_seat;                 /* in: a StatefulSet pod's ordinal plus 1 */
    int32_t first;                    /* the first-choice pool, or PL_NO_POOL */
    int32_t rank[PL_POOL_ENTRIES];    /* lower is better */
    int32_t at_max[PL_POOL_ENTRIES];
};

/* Orders the pools for the next replica by their lowest free seat. */
int32_t pl_choose_pool(const struct pl_rules *rules, struct pl_choice *choice);

/*
 * Writes each pool's share of the first seats, as many as there are replicas, and returns how
 * many replicas the pools are owed. Both arrays hold PL_POOL_ENTRIES.
 */
int32_t pl_shares(const struct pl_rules *rules, const int32_t *placed, int32_t *wanted);

/* ---- Classes and ranking ---- */

/* A pod has PL_POD_COLUMNS columns of int32_t, then PL_TERM_COLUMNS for each term. */
enum pl_pod_column {
    PL_COLUMN_ZONE,       /* in: any number that tells zones apart, for them to take turns */
    PL_COLUMN_ZONE_LABEL, /* in: a number from 1 for each zone, and 0 where the label is missing */
    PL_COLUMN_FREE_GPUS,  /* in, with PL_PACKS_GPUS: in hundredths of a percent of the node's */
    PL_COLUMN_POOL,       /* in, with a split: from pl_pool_of */
    PL_COLUMN_RANK,       /* in, for a trial: PL_CLOSED, or up to PL_MAX_SLOTS; lower is better */
    PL_COLUMN_ORDER,      /* in and out: a list of slots */
    PL_COLUMN_VALUE,      /* out: a figure for each entry of that list */
    PL_POD_COLUMNS = 15
};

enum { PL_CLOSED = -1 }; /* the rank of a node that a trial may not use */

enum pl_term_column {
    PL_TERM_COUNT,    /* in: matching pods, untolerated taints, or 1 for a matching node */
    PL_TERM_DOMAIN,   /* in, for a term about pods: from 1; 0 where the label is missing */
    PL_TERM_ELIGIBLE, /* in, for a spread rule: 1 where the node counts */
    PL_TERM_COLUMNS = 5
};

enum pl_term_kind {
    PL_NODE_AFFINITY,
    PL_POD_AFFINITY,
    PL_POD_ANTI_AFFINITY,
    PL_SOFT_TAINTS,
    PL_SOFT_SPREAD,
    PL_HARD_SPREAD
};

struct pl_term {
    int32_t kind;    /* enum pl_term_kind */
    int32_t weight;  /* 1 to 100, of an affinity */
    int32_t domains; /* above every domain number; at most twice the slots */
    int32_t max_skew, min_domains, matches_self;
};

enum pl_rule {
    PL_RULE_NONE,
    PL_RULE_SPLIT,
    PL_RULE_PREFERENCES,
    PL_RULE_TAINTS,
    PL_RULE_SPREAD,
    PL_RULE_POOL_SPREAD,
    PL_RULE_APART,
    PL_RULE_RANK,
    PL_RULE_GPUS,
    PL_RULE_WARMTH
};

enum { PL_SEVERAL = -1 };

/* Where a workload's other replicas run, as far as that matters to keeping it apart. */
struct pl_gathering {
    int32_t any;  /* there is one */
    int32_t node; /* that has them all, or PL_SEVERAL */
    int32_t zone; /* the same, or 0 if none of their nodes has a zone */
};

/* One of the pod columns, in which lower is better. Nodes equal in every criterion are a class. */
struct pl_criterion {
    int32_t rule; /* enum pl_rule */
    int32_t term; /* of a spread rule */
    int32_t column;
};

struct pl_plan {
    struct pl_demand demand;       /* in */
    int64_t created_ms;            /* in: the pod's */
    int64_t wait_until_ms;         /* 0 unless it still holds out for its first choice */
    int32_t slots;                 /* in */
    int32_t term_count;            /* in */
    int32_t awaited_weight;        /* of the node affinity terms that it waits for, if no pool */
    int32_t criterion_count;       /* 0: no rule touches the pod */
    struct pl_gathering gathering; /* in: from pl_gather */
    struct pl_choice choice;       /* in, with a split */
    struct pl_term terms[PL_MAX_TERMS];                 /* in */
    struct pl_criterion criteria[7 + 2 * PL_MAX_TERMS]; /* in order of precedence */
};

/* What the caller found in the first-choice pool of a pod that has no room there. */
struct pl_survey {
    int32_t in_service; /* nodes neither cordoned nor starting */
    int32_t usable;     /* of those, the ones that would take the pod if they were empty */
    int32_t pinned;     /* the pod is bound to named nodes, so a new node cannot help */
};

/* Says whether waiting can do any good. */
int32_t pl_worth_waiting(struct pl_survey survey);

/* Returns the index of the criterion by which a slot loses to a rival, or the number of them. */
int32_t pl_outranked(const struct pl_plan *plan, const int32_t *columns, int32_t slot,
                     int32_t rival);

struct pl_miss {
    int32_t rule;  /* PL_RULE_SPLIT, PL_RULE_PREFERENCES or PL_RULE_NONE */
    int32_t count; /* of the first-choice nodes, listed in PL_COLUMN_ORDER */
};

/* Says whether the chosen slot is outside the pod's first choice. */
int32_t pl_missed(const struct pl_plan *plan, const uint8_t *verdicts, int32_t *columns,
                  int32_t chosen, struct pl_miss *miss);

/* ---- Stand-ins ---- */

struct pl_stand_in {
    int64_t since_ms;          /* in: since when the pod has needed a node */
    int64_t size[PL_MEASURED]; /* in: that of its present stand-in, if any; out: what to request */
    int32_t waits;             /* in: only the pod's first choice will do */
    int32_t pinned;            /* in: no new node could take the pod */
    int32_t prefers;           /* in: it has a preferred node affinity */
    int32_t preference_fits;   /* in: by stock rules, a node that it prefers has room */
    int32_t preference_heeded; /* in: the autoscaler adds such a node of its own accord */
    int32_t preferred_only;    /* the new node must meet that preference */
    int32_t pools[PL_POOL_ENTRIES]; /* 1 for each pool that the new node may be in */
};

/* Shapes the stand-in of a held pod, and says whether the pod should have one. */
int32_t pl_shape_stand_in(const struct pl_settings *settings, const struct pl_rules *rules,
                          const struct pl_choice *choice, const struct pl_demand *demand,
                          struct pl_stand_in *stand_in);

/* A node that a stand-in would match, and the held pods whose stand-ins those are. */
struct pl_candidate_node {
    int64_t created_ms;
    int64_t opened_ms; /* when its taints last changed */
    int64_t since_ms;  /* since when the first of the pods has needed a node */
    int64_t tried_ms;  /* when the scheduler last tried the one that it tried longest ago */
    int32_t occupied;  /* it runs more than its daemons */
    int32_t shut;      /* in and out: stand-ins may not fit here, so they ask for another node */
};

/* Decides which nodes are shut to stand-ins. */
int32_t pl_shut_out(struct pl_candidate_node *nodes, int32_t count, int64_t now_ms);

/* Counts the scale-ups whose new nodes did not take a held pod, so that it can back off. */
struct pl_rounds {
    int64_t counted_ms; /* nodes created up to then are counted; at first, when it was held */
    int64_t rest_until_ms;
    int32_t count;
};

/*
 * Takes the creation time of the newest node that is shut to a pod's stand-in, and says whether
 * the pod must do without one for now.
 */
int32_t pl_rests(struct pl_rounds *rounds, int64_t newest_ms, int64_t now_ms);

/* ---- Rebalancing ---- */

/* Why a pod moves. */
enum pl_cause {
    PL_CAUSE_UNKNOWN, /* a drain by someone else, or a move that an earlier leader began */
    PL_CAUSE_SPLIT,
    PL_CAUSE_PREFERENCE,
    PL_CAUSE_SPREAD,
    PL_CAUSE_APART,
    PL_CAUSE_HOT_NODE,
    PL_CAUSE_EMPTY_NODE
};

enum { PL_MAX_MOVERS = 16 };

struct pl_replica {
    int64_t created_ms;
    int32_t pool;     /* of its node */
    int32_t seat;     /* as written on it */
    int32_t own_seat; /* a StatefulSet pod's ordinal plus 1 */
    int32_t ready;
    int32_t stays; /* it does not ask to be rebalanced under these rules, or may not move */
};

struct pl_mover {
    uint64_t pools;  /* a bit for each pool in which its replacement would help */
    int32_t replica; /* an index */
    int32_t first;   /* the best of those pools */
};

struct pl_balance {
    int32_t owed; /* replicas that the pools are short of */
    int32_t mover_count;
    struct pl_mover movers[PL_MAX_MOVERS]; /* move the first whose replacement fits, and no other */
};

/* Chooses the pods that may move next. plimsoll_moves.h decides whether one does. */
int32_t pl_rebalance(const struct pl_rules *rules, const struct pl_replica *replicas, int32_t count,
                     struct pl_balance *balance);

#ifdef __cplusplus
}
#endif

#endif
