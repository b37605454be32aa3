#include "analysis/history.h"
#include "sample_capture.h"

static void a_thinned_history_has_the_extremes_of_its_samples(void **state)
{
    static uint64_t levels[20000];
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 200; round++) {
        struct history history = {0};
        uint64_t longest_run = 1 + sample_random(&seed) % 400, count = 0;

        for (uint64_t runs = sample_random(&seed) % 50; runs--;) {
            uint64_t level = sample_random(&seed) % 4;

            for (uint64_t run = 1 + sample_random(&seed) % longest_run; run--;)
                levels[count++] = level;
            assert_int_equal(history_extend(&history, count, level, 2 * level), 0);
        }
        uint64_t stride = history_stride(&history);
        assert_in_range(history_length(&history), MIN(count, HISTORY_POINTS / 2), HISTORY_POINTS);
        for (size_t point = 0; point < history_length(&history); point++) {
            uint64_t low = UINT64_MAX, high = 0;

            for (uint64_t i = point * stride; i < MIN((point + 1) * stride, count); i++) {
                low = MIN(low, levels[i]);
                high = MAX(high, levels[i]);
            }
            struct history_point found = history_at(&history, point);
            assert_memory_equal(&found, &((struct history_point){low, high, 2 * low}),
                                sizeof(found));
        }
        history_free(&history);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thinned_history_has_the_extremes_of_its_samples),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
