/* Some nodes and one pod to place on them, with the buffers that the library works in. */
#ifndef PLIMSOLL_TEST_FLEET_H
#define PLIMSOLL_TEST_FLEET_H

#include "plimsoll_schedule.h"
#include "plimsoll_seats.h"
#include "testing.h"

struct fleet {
    int32_t slots;
    struct pl_settings settings;
    struct pl_rules rules;
    struct pl_placement placement;
    struct pl_plan plan;
    int64_t *table;
    int32_t *columns;
    uint8_t *verdicts, *outcomes;
    int32_t *replicas;
    int32_t replica_count;
    const struct pl_votes *votes;
    int32_t *vote_cells;
    bool overdue; /* begin at the round that a pod gets once maxHold has passed */
    /* What went into each slot and came out of it, for the oracles. */
    bool *present;
    struct pl_node *nodes;
    struct pl_figures *figures;
};

/* The plugin's default arguments, prepared. */
struct pl_settings default_settings(void);
void prepare(struct pl_settings *settings);

struct parsed {
    struct pl_rules rules;
    struct pl_note notes[8];
    int32_t count;
};

/* Reads pairs of a name and a value. */
#define PARSE(on_node, ...) parse_pairs(on_node, (const char *const[]){__VA_ARGS__, NULL})
struct parsed parse_pairs(bool on_node, const char *const *pairs);

/* The same for a pod, all of whose annotations must be good. */
#define RULES(...) rules_of((const char *const[]){__VA_ARGS__, NULL})
struct pl_rules rules_of(const char *const *pairs);
int32_t pool_named(const struct pl_rules *rules, const char *name);

/* A node of 100Gi and 100 cores, so that gibibytes and cores are percents, measured just now. */
struct pl_node node_using(int64_t memory, int64_t millicores);

/* A pod on such a node, measured just now, this long after it started. */
struct pl_pod_info pod_using(int64_t memory, int64_t age_ms);

/* Empty slots under the default settings, with room for this many terms. */
struct fleet *fleet_new(int32_t slots, int32_t terms);
void fleet_free(struct fleet *fleet);

/* The node gets one idle pod, since the line treats an empty node more kindly. */
void fleet_put(struct fleet *fleet, int32_t slot, struct pl_node node);
void fleet_remove(struct fleet *fleet, int32_t slot);

int32_t *fleet_column(const struct fleet *fleet, int32_t column);
int32_t *fleet_term_column(const struct fleet *fleet, int32_t term, enum pl_term_column part);

/* Idle nodes, with room for a few terms to be added. */
struct fleet *fleet_of_equals(int32_t slots);

/* These take a string with a digit for each slot. Every node is eligible. */
void fleet_write(int32_t *column, const char *digits);
struct pl_term *fleet_add_term(struct fleet *fleet, struct pl_term term, const char *counts,
                               const char *domains);
void fleet_prefer(struct fleet *fleet, int32_t weight, const char *matches);

/* Places one more replica of the workload. There is room for four times as many as slots. */
void fleet_add_replica(struct fleet *fleet, int32_t slot);

/* Has the pod's like use this much, which makes it the pod's estimate. */
void fleet_expect(struct fleet *fleet, int64_t memory, int64_t millicores);

/* Has the line hold the pod for longer than maxHold. */
void fleet_make_overdue(struct fleet *fleet);

/* Keeps the curve of Spread or Pack, as a Shape. Only under those two does warmth order nodes. */
void fleet_ignore_warmth(struct fleet *fleet);

/* Each makes one call of pl_schedule, and returns its request. The first starts afresh. */
int32_t fleet_begin(struct fleet *fleet);
int32_t fleet_step(struct fleet *fleet);

/* Begins a placement, which gives every node its verdict and its class. */
void fleet_classify(struct fleet *fleet);

/* What a search did when the filters refused every node. */
struct search {
    int32_t count; /* of the nodes that were tried */
    int32_t head;  /* the length of the list before the whole sort, or 0 if it had no new node */
    bool trimmed;  /* that list left out some of the best class */
};

/*
 * Places the pod, and writes the slots in the order in which they were tried. PL_COLUMN_VALUE is
 * left with the class of each. ruled_out, if given, marks the nodes that PreFilter refuses.
 */
struct search fleet_try_all(struct fleet *fleet, const bool *ruled_out, int32_t *tried);

/* The size at which a pod is let in, if no node will have it at any larger one. */
struct sized {
    int64_t estimate[PL_MEASURED];
    bool overdue;
};

struct sized size_pod(const struct pl_settings *settings, struct pl_pending_pod pod);

/* The verdicts that keep a node off a scheduler's list. */
enum {
    UNFIT = PL_OVER_MEMORY | PL_OVER_CPU | PL_AT_SPLIT_MAX | PL_NOT_FIRST_CHOICE | PL_FULL |
            PL_RULED_OUT
};

#endif
