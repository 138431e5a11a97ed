/* The whole path of a pod, on random fleets, against the oracles. */
#include "support/properties.h"

TEST(with_everyday_figures)
{
    for_seeds(3000, false, placing_agrees_with_oracles);
}

TEST(with_extreme_figures)
{
    for_seeds(2000, true, placing_agrees_with_oracles);
}

int main(void)
{
    const struct CMUnitTest placing[] = {
        cmocka_unit_test(with_everyday_figures),
        cmocka_unit_test(with_extreme_figures),
    };
    return cmocka_run_group_tests(placing, NULL, NULL);
}
