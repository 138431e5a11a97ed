/* Times one pass of the move planner on 5,000 nodes and 150,000 pods, by the thread's CPU time. */
#include <time.h>

#include "support/dice.h"
#include "support/site.h"

enum { NODES = 5000, PODS_PER_NODE = 30, REPLICAS = 15, ROUNDS = 5 };

static bool refuse_all(const struct site *site, int32_t pod, int32_t node)
{
    (void)site, (void)pod, (void)node;
    return false;
}

struct scene {
    const char *name;
    int32_t low_percent, high_percent; /* how full the nodes are */
    int32_t max_at_once;
    bool refused; /* the filters allow nothing, so that every limit on the work is reached */
};

static struct site *site_of(const struct scene *scene)
{
    struct dice dice = {.seed = 1};
    struct site *site = site_new(NODES, NODES * PODS_PER_NODE);
    site->pass.hot_nodes = site->pass.empty_nodes = site->pass.pack = 1;
    site->pass.after_ms = 0;
    site->pass.max_at_once = scene->max_at_once;
    site->filter = scene->refused ? refuse_all : NULL;
    for (int32_t n = 0; n < NODES; n++) {
        const int64_t mean =
            roll(&dice, scene->low_percent, scene->high_percent) * GI / PODS_PER_NODE;
        for (int32_t i = 0; i < PODS_PER_NODE; i++)
            site_add(site, roll(&dice, 0, NODES * PODS_PER_NODE / REPLICAS - 1), n,
                     roll64(&dice, mean * 9 / 10, mean * 11 / 10));
    }
    return site;
}

static double cpu_ms(void)
{
    struct timespec now;
    assert_same(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now), 0);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(void)
{
    static const struct scene SCENES[] = {
        {"every node near its line", 84, 84, 3, false},
        {"hot and spare nodes", 10, 99, 3, false},
        {"the same, 100 at once", 10, 99, 100, false},
        {"the same, and every trial fails", 10, 99, 3, true},
        {"only spare nodes, 100 at once", 10, 60, 100, false},
        {"every node hot", 92, 99, 3, false},
    };
    printf("%-36s %10s %9s %6s\n", "One pass of the move planner", "slowest ms", "trials", "moves");
    for (int32_t i = 0; i < COUNT(SCENES); i++) {
        struct site *site = site_of(&SCENES[i]);
        double slowest = 0;
        for (int32_t round = 0; round < ROUNDS; round++, site->pass.now_ms += MINUTE) {
            site_list(site);
            const double began = cpu_ms();
            site_plan(site);
            const double took = cpu_ms() - began;
            slowest = took > slowest ? took : slowest;
        }
        printf("%-36s %10.0f %9d %6d\n", SCENES[i].name, slowest, site->pass.trials,
               site->pass.move_count);
        site_free(site);
    }
    return 0;
}
