/*
 * Renumbering seats, so that a scale-down to any size keeps the split and the spread.
 *
 * Sorted by seat, the first k replicas are those that a scale-down to k keeps. The split fixes the
 * pool of each place in that order, so all that is left to choose is which of a pool's replicas has
 * which of its places. The spread rules choose in turn, from the coarsest to the finest. Each one
 * swaps replicas only within a group, which is the replicas that no earlier rule tells apart, and
 * then divides the groups by its own domains. So no rule undoes an earlier one.
 *
 * Every changed seat is a write to the API server, and a swap must be worth that.
 */
#include <string.h>

#include "common/amount.h"
#include "common/apart.h"
#include "parse/pools.h"

enum {
    /* One replica in the wrong domain, at one size of the workload, is worth this many writes. */
    WRITES_PER_MISPLACED = 64,
    /* The most domains of a group that are ordered with care. More than that must be nodes, and it
       is enough that those take turns. */
    DOMAINS_COMPARED = 64,
    /* Under Pack, more writes than this must shorten the time that nodes are kept by a 16th. */
    FEW_WRITES = 8,
    PACK_GAIN = 16,
    PLACE_BITS = 17 /* of a sort key: enough for an index, a domain or a group */
};

_Static_assert(PL_LAST_SEAT < 1 << PLACE_BITS, "an index must fit in its part of a sort key");

/* A cell is the replicas of one group that are in one domain. Each array has count entries. */
struct work {
    int32_t count;
    const int32_t *old_seat;                  /* by replica */
    int64_t *keys;                            /* for sorting */
    int32_t *replica, *seat, *group, *cell;   /* by place */
    int32_t *trial, *best;                    /* by place: the cell that should have it */
    int32_t *domain, *size, *left;            /* by cell */
    int32_t *open;                            /* cells that have replicas left, by group */
    int32_t *first, *cells, *open_count, *at; /* by group: its run of cells, and a cursor */
    int32_t *kept, *to_come;                  /* by domain */
    int32_t *rule_group; /* by place: its group once the pod's own rules have had their turns */
    int32_t cell_count;
};

enum { WORK_ARRAYS = 17 };
_Static_assert(PL_SEATING_WORK + WORK_ARRAYS == PL_SEATING_COLUMNS, "the table holds the work");

static int32_t *column(int32_t *table, int32_t count, int32_t index)
{
    return table + (ptrdiff_t)index * count;
}

static void zero(const struct work *work, int32_t *array)
{
    memset(array, 0, (size_t)work->count * sizeof *array);
}

static int64_t key_of(int64_t major, int64_t minor)
{
    return major << PLACE_BITS | minor;
}

static int32_t minor_of(int64_t key)
{
    return (int32_t)(key & ((1 << PLACE_BITS) - 1));
}

static void sift_down(int64_t *keys, int32_t root, int32_t count)
{
    const int64_t key = keys[root];
    for (int32_t child = 2 * root + 1; child < count; root = child, child = 2 * root + 1) {
        child += child + 1 < count && keys[child + 1] > keys[child];
        if (keys[child] <= key)
            break;
        keys[root] = keys[child];
    }
    keys[root] = key;
}

/* A heapsort. Those of libc and libbsd may allocate. */
static void sort_keys(int64_t *keys, int32_t count)
{
    for (int32_t root = count / 2 - 1; root >= 0; root--)
        sift_down(keys, root, count);
    for (int32_t end = count - 1; end > 0; end--) {
        const int64_t largest = keys[0];
        keys[0] = keys[end];
        keys[end] = largest;
        sift_down(keys, 0, end);
    }
}

/* ---- The seats that the workload should hold ---- */

enum { SEAT_BITS = 20, NO_SEAT = (1 << SEAT_BITS) - 1 };

/* A replica with no seat, or with a number that is never given, comes after the others. */
static int32_t seat_or_none(int32_t seat)
{
    return seat > 0 && seat < NO_SEAT ? seat : NO_SEAT;
}

/*
 * Gives a run of replicas, sorted by their old seats, the seats listed for them. Each keeps its own
 * if that is listed, and the others fill the gaps.
 */
static void fill_gaps(struct work *work, int32_t from, int32_t to, int32_t *new_seat)
{
    int32_t *taken = work->kept;
    for (int32_t i = from, s = from; i < to; i++) {
        const int32_t replica = minor_of(work->keys[i]);
        while (s < to && work->seat[s] < seat_or_none(work->old_seat[replica]))
            s++;
        if (s < to && work->seat[s] == work->old_seat[replica]) {
            new_seat[replica] = work->seat[s];
            taken[s++] = true;
        }
    }
    for (int32_t i = from, s = from; i < to; i++) {
        const int32_t replica = minor_of(work->keys[i]);
        if (new_seat[replica] != 0)
            continue;
        while (taken[s])
            s++;
        new_seat[replica] = work->seat[s++];
    }
}

/* Gives each group its lowest seats, and puts the replicas in the order of those. */
static void take_lowest_seats(struct work *work, const struct pl_rules *rules,
                              const int32_t *groups)
{
    int32_t *new_seat = work->trial;
    int32_t *group_of = work->best;
    zero(work, new_seat);
    zero(work, work->kept);
    for (int32_t r = 0; r < work->count; r++) {
        const int64_t group = groups != NULL ? groups[r] : 0;
        work->keys[r] = key_of(group << SEAT_BITS | seat_or_none(work->old_seat[r]), r);
    }
    sort_keys(work->keys, work->count);
    for (int32_t from = 0, to = 0, dense = 0; from < work->count; from = to, dense++) {
        const int64_t group = work->keys[from] >> (PLACE_BITS + SEAT_BITS);
        for (; to < work->count && work->keys[to] >> (PLACE_BITS + SEAT_BITS) == group; to++)
            group_of[minor_of(work->keys[to])] = dense;
        (void)pl_list_seats(rules, (int32_t)group, work->seat + from, to - from);
        fill_gaps(work, from, to, new_seat);
    }
    for (int32_t r = 0; r < work->count; r++)
        work->keys[r] = key_of(key_of(new_seat[r], group_of[r]), r);
    sort_keys(work->keys, work->count);
    for (int32_t place = 0; place < work->count; place++) {
        const int32_t r = minor_of(work->keys[place]);
        work->replica[place] = r;
        work->seat[place] = new_seat[r];
        work->group[place] = group_of[r];
    }
}

/* ---- Swapping within groups ---- */

static void divide_into_cells(struct work *work, const int32_t *domains)
{
    for (int32_t place = 0; place < work->count; place++)
        work->keys[place] =
            key_of(key_of(work->group[place], domains[work->replica[place]]), place);
    sort_keys(work->keys, work->count);
    zero(work, work->cells);
    zero(work, work->size);
    int32_t cell = -1;
    for (int32_t i = 0; i < work->count; i++) {
        const int32_t place = minor_of(work->keys[i]);
        if (i == 0 || work->keys[i] >> PLACE_BITS != work->keys[i - 1] >> PLACE_BITS) {
            work->domain[++cell] = domains[work->replica[place]];
            if (work->cells[work->group[place]]++ == 0)
                work->first[work->group[place]] = cell;
        }
        work->cell[place] = cell;
        work->size[cell]++;
    }
    work->cell_count = cell + 1;
}

/* Counts the seats that an order of cells would change, less those that have changed already. */
static int64_t writes_for(const struct work *work, const int32_t *order)
{
    int64_t writes = 0;
    for (int32_t place = 0; place < work->count; place++)
        writes += order[place] != work->cell[place] &&
                  work->old_seat[work->replica[place]] == work->seat[place];
    return writes;
}

/* Reaches that order of cells by moving as few replicas as it can. Each cell then becomes a group.
 */
static void adopt(struct work *work, const int32_t *order)
{
    int32_t *displaced = work->left; /* by cell: the head of a list */
    int32_t *next = work->open;      /* by replica */
    for (int32_t place = work->count - 1; place >= 0; place--) {
        if (order[place] != work->cell[place]) {
            next[work->replica[place]] = displaced[work->cell[place]];
            displaced[work->cell[place]] = work->replica[place];
        }
    }
    for (int32_t place = 0; place < work->count; place++) {
        if (order[place] != work->cell[place]) {
            work->replica[place] = displaced[order[place]];
            displaced[order[place]] = next[work->replica[place]];
        }
        work->group[place] = order[place];
    }
}

static void start_order(struct work *work)
{
    zero(work, work->kept);
    zero(work, work->to_come);
    zero(work, work->at);
    memcpy(work->open_count, work->cells, (size_t)work->count * sizeof *work->cells);
    for (int32_t cell = 0; cell < work->cell_count; cell++) {
        work->open[cell] = cell;
        work->left[cell] = work->size[cell];
        work->to_come[work->domain[cell]] += work->size[cell];
    }
}

/* ---- Spread ---- */

/* The pairs of replicas that share a domain, summed over every size. It is least when even. */
static int64_t crowding(struct work *work, const int32_t *order)
{
    int64_t sum = 0;
    zero(work, work->kept);
    for (int32_t place = 0; place < work->count; place++)
        sum += (int64_t)work->kept[work->domain[order[place]]]++ * (work->count - place);
    return sum;
}

/*
 * The emptier domain comes first. Of two as empty, it is the one that other groups can do least
 * for, as in Ryser's way to fill a table with given sums. So where all on-demand replicas are in
 * one zone, the spot seats between theirs go to the other zones.
 */
static bool comes_before(const struct work *work, int32_t cell, int32_t rival)
{
    const int32_t ours = work->domain[cell];
    const int32_t theirs = work->domain[rival];
    if (work->kept[ours] != work->kept[theirs])
        return work->kept[ours] < work->kept[theirs];
    const int64_t our_part = (int64_t)work->left[cell] * work->to_come[theirs];
    const int64_t their_part = (int64_t)work->left[rival] * work->to_come[ours];
    return our_part != their_part ? our_part > their_part : work->left[cell] > work->left[rival];
}

static int32_t best_cell(struct work *work, int32_t group)
{
    int32_t *open = work->open + work->first[group];
    int32_t *count = &work->open_count[group];
    int32_t best = -1;
    int32_t i = work->at[group];
    for (int32_t seen = 0; seen < least(*count, DOMAINS_COMPARED) || best < 0;) {
        i = i < *count ? i : 0;
        if (work->left[open[i]] == 0) {
            open[i] = open[--*count];
            seen = 0; /* the list has changed under the count */
            continue;
        }
        if (best < 0 || comes_before(work, open[i], best))
            best = open[i];
        seen++;
        i++;
    }
    work->at[group] = i;
    return best;
}

/* Orders the cells into trial. The first places stay as they are wherever that is as even. */
static void order_evenly(struct work *work, int32_t first_places)
{
    start_order(work);
    for (int32_t place = 0; place < work->count; place++) {
        const int32_t present = work->cell[place];
        int32_t cell = best_cell(work, work->group[place]);
        const bool as_even = work->kept[work->domain[present]] <= work->kept[work->domain[cell]];
        if (work->left[present] > 0 &&
            (place < first_places ? as_even : !comes_before(work, cell, present)))
            cell = present;
        work->trial[place] = cell;
        work->left[cell]--;
        work->kept[work->domain[cell]]++;
        work->to_come[work->domain[cell]]--;
    }
}

/* Leaving seats alone can lead to a dead end, so an ever longer tail is ordered afresh. */
static void keep_spread(struct work *work, const int32_t *domains)
{
    const size_t bytes = (size_t)work->count * sizeof *work->best;
    divide_into_cells(work, domains);
    memcpy(work->best, work->cell, bytes);
    int64_t lowest = WRITES_PER_MISPLACED * crowding(work, work->best);
    for (int32_t tail = 0;; tail = 3 * tail + 4) {
        order_evenly(work, work->count - tail);
        const int64_t cost =
            WRITES_PER_MISPLACED * crowding(work, work->trial) + writes_for(work, work->trial);
        if (cost < lowest) {
            lowest = cost;
            memcpy(work->best, work->trial, bytes);
        }
        if (tail >= work->count)
            break;
    }
    adopt(work, work->best);
}

/* ---- Pack ---- */

/* Sums, over the nodes, the sizes of the workload at which each still has a replica. A node that
 * other workloads keep in use counts less. */
static int64_t nodes_kept(struct work *work, const int32_t *order, const int32_t *others)
{
    int64_t sum = 0;
    zero(work, work->kept);
    for (int32_t place = 0; place < work->count; place++) {
        const int32_t node = work->domain[order[place]];
        if (work->kept[node]++ == 0)
            sum += (int64_t)(work->count - place) * PL_LAST_SEAT / (1 + others[node]);
    }
    return sum;
}

/* Keeps each node's replicas together, and last those of the nodes that are the easiest to free. */
static void free_whole_nodes(struct work *work, const int32_t *nodes, const int32_t *other_pods)
{
    int32_t *others = work->best;       /* by node */
    int32_t *first_place = work->trial; /* by cell */
    divide_into_cells(work, nodes);
    start_order(work);
    for (int32_t place = work->count - 1; place >= 0; place--) {
        const int32_t replica = work->replica[place];
        others[nodes[replica]] = clamp32(other_pods[replica], 0, 1 << 10);
        first_place[work->cell[place]] = place;
    }
    for (int32_t cell = 0; cell < work->cell_count; cell++) {
        const int32_t node = work->domain[cell];
        const int64_t effort = (int64_t)work->to_come[node] * (1 + others[node]);
        work->keys[cell] = key_of(INT32_MAX - effort, first_place[cell]);
    }
    sort_keys(work->keys, work->cell_count);
    for (int32_t i = 0; i < work->cell_count; i++) {
        const int32_t place = minor_of(work->keys[i]);
        const int32_t group = work->group[place];
        work->open[work->first[group] + work->at[group]++] = work->cell[place];
    }
    zero(work, work->at);
    for (int32_t place = 0; place < work->count; place++) {
        const int32_t group = work->group[place];
        work->trial[place] = work->open[work->first[group] + work->at[group]];
        work->at[group] += --work->left[work->trial[place]] == 0;
    }
    const int64_t present = nodes_kept(work, work->cell, others);
    const int64_t gain = present - nodes_kept(work, work->trial, others);
    if (gain > (writes_for(work, work->trial) <= FEW_WRITES ? 0 : present / PACK_GAIN))
        adopt(work, work->trial);
}

/* ---- Apart ---- */

struct whereabouts {
    const int32_t *node, *zone; /* by replica */
};

static int32_t closeness_of(const struct pl_gathering *others, struct whereabouts of,
                            int32_t replica)
{
    return closeness(others, of.node[replica], of.zone[replica]);
}

/* Gives a place to the replica of its group that is furthest from the others, from a place on. */
static void seat_furthest(struct work *work, struct whereabouts of,
                          const struct pl_gathering *others, int32_t place, int32_t from)
{
    int32_t best = place;
    for (int32_t rival = from; rival < work->count; rival++)
        if (work->rule_group[rival] == work->rule_group[place] &&
            closeness_of(others, of, work->replica[rival]) <
                closeness_of(others, of, work->replica[best]))
            best = rival;
    const int32_t replica = work->replica[best];
    work->replica[best] = work->replica[place];
    work->replica[place] = replica;
}

static void gather_place(const struct work *work, struct whereabouts of, int32_t place,
                         struct pl_gathering *replicas)
{
    gather(replicas, of.node[work->replica[place]], of.zone[work->replica[place]]);
}

/*
 * Once the first few replicas are apart, so is every larger number. The second is chosen to suit
 * the first, and the first to suit the second. If their groups cannot do it, a later one may.
 */
static void keep_apart(struct work *work, struct whereabouts of)
{
    if (work->count < 2)
        return;
    struct pl_gathering first = {0};
    struct pl_gathering kept = {0};
    gather_place(work, of, 0, &first);
    seat_furthest(work, of, &first, 1, 2);
    gather_place(work, of, 1, &kept);
    seat_furthest(work, of, &kept, 0, 2);
    gather_place(work, of, 0, &kept);

    int32_t *tried = work->kept; /* by group: its first place got the best that it has */
    zero(work, tried);
    for (int32_t place = 2, groups = 0;
         place < work->count && groups < PL_POOL_ENTRIES && worst_closeness(&kept) > 0; place++) {
        if (tried[work->rule_group[place]]++ == 0) {
            seat_furthest(work, of, &kept, place, place + 1);
            groups++;
        }
        gather_place(work, of, place, &kept);
    }
}

/* ---- The call ---- */

static bool all_below(const int32_t *values, int32_t count, int32_t bound)
{
    for (int32_t i = 0; i < count; i++)
        if (values[i] < 0 || values[i] >= bound)
            return false;
    return true;
}

static bool valid_table(const struct pl_seating *seating, int32_t *table)
{
    const int32_t count = seating->count;
    bool valid = all_below(column(table, count, PL_SEATING_POOL), count, PL_POOL_ENTRIES) &&
                 all_below(column(table, count, PL_SEATING_NODE), count, count);
    for (int32_t key = 0; key < seating->key_count; key++)
        valid = valid && all_below(column(table, count, PL_SEATING_DOMAINS + key), count, count);
    return valid;
}

/* Lists the columns of domains, those with the fewest first. */
static void order_keys(struct work *work, int32_t *table, int32_t key_count, int32_t *columns)
{
    int64_t keys[PL_MAX_SEAT_KEYS];
    for (int32_t key = 0; key < key_count; key++) {
        const int32_t *domains = column(table, work->count, PL_SEATING_DOMAINS + key);
        int32_t distinct = 0;
        zero(work, work->kept);
        for (int32_t r = 0; r < work->count; r++)
            distinct += work->kept[domains[r]]++ == 0;
        keys[key] = key_of(distinct, PL_SEATING_DOMAINS + key);
    }
    sort_keys(keys, key_count);
    for (int32_t key = 0; key < key_count; key++)
        columns[key] = minor_of(keys[key]);
}

static struct work work_in(int32_t *table, int32_t count)
{
    struct work w = {.count = count, .old_seat = column(table, count, PL_SEATING_SEAT)};
    int32_t **const arrays[WORK_ARRAYS] = {
        &w.replica,    &w.seat, &w.group, &w.cell,    &w.trial,     &w.best,
        &w.domain,     &w.size, &w.left,  &w.open,    &w.first,     &w.cells,
        &w.open_count, &w.at,   &w.kept,  &w.to_come, &w.rule_group};
    for (int32_t i = 0; i < WORK_ARRAYS; i++)
        *arrays[i] = column(table, count, PL_SEATING_WORK + i);
    return w;
}

int32_t pl_seats_by_domain(const struct pl_rules *rules, int32_t key_count)
{
    return valid_rules(rules) ? !rules->has_seats && key_count == 1 : PL_BAD_CALL;
}

int32_t pl_renumber(const struct pl_rules *rules, const struct pl_seating *seating, int32_t *table,
                    int64_t *scratch)
{
    if (!valid_rules(rules) || seating == NULL || seating->count < 1 || seating->key_count < 0 ||
        seating->key_count > PL_MAX_SEAT_KEYS || table == NULL || scratch == NULL)
        return PL_BAD_CALL;
    if (seating->count > PL_LAST_SEAT)
        return PL_TOO_LARGE;
    if (!valid_table(seating, table))
        return PL_BAD_CALL;
    const int32_t count = seating->count;
    struct work work = work_in(table, count);
    work.keys = scratch;
    if (pl_seats_by_domain(rules, seating->key_count)) {
        take_lowest_seats(&work, rules, column(table, count, PL_SEATING_DOMAINS));
    } else {
        int32_t columns[PL_MAX_SEAT_KEYS];
        take_lowest_seats(&work, rules,
                          rules->has_seats ? column(table, count, PL_SEATING_POOL) : NULL);
        order_keys(&work, table, seating->key_count, columns);
        for (int32_t key = 0; key < seating->key_count; key++)
            keep_spread(&work, column(table, count, columns[key]));
    }
    memcpy(work.rule_group, work.group, (size_t)count * sizeof *work.group);
    const int32_t *nodes = column(table, count, PL_SEATING_NODE);
    if (seating->pack)
        free_whole_nodes(&work, nodes, column(table, count, PL_SEATING_OTHER_PODS));
    keep_apart(&work, (struct whereabouts){nodes, column(table, count, PL_SEATING_ZONE)});

    int32_t *seats = column(table, count, PL_SEATING_SEAT);
    int32_t changed = 0;
    for (int32_t place = 0; place < count; place++) {
        changed += seats[work.replica[place]] != work.seat[place];
        seats[work.replica[place]] = work.seat[place];
    }
    return changed;
}
