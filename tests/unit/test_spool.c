#include "base/error.h"
#include "base/spool.h"
#include "sample_capture.h"

/* Its size does not divide a page. */
struct item {
    uint64_t index, owner, version;
};

#define ITEMS_IN_MEMORY (SPOOL_MEMORY_BYTES / sizeof(struct item))
#define REPLACED_EVERY 997

static void assert_holds(const struct spool *spool, uint64_t owner, uint64_t count)
{
    struct spool_cursor cursor = {spool};
    struct item item;

    for (uint64_t i = 0; i < count; i++) {
        struct item expected = {i, owner, i % REPLACED_EVERY == 0 || i == count - 1};

        assert_int_equal(spool_next(&cursor, &item), 1);
        assert_memory_equal(&item, &expected, sizeof(item));
    }
    assert_int_equal(spool_next(&cursor, &item), 0);
}

static void spools_keep_their_own_items_in_memory_and_on_disk(void **state __attribute__((unused)))
{
    struct spool_store store = {0};
    struct spool spools[] = {SPOOL_OF(struct item, &store), SPOOL_OF(struct item, &store)};
    uint64_t count = ITEMS_IN_MEMORY;

    for (uint64_t i = 0; i < 2 * count; i++)
        assert_int_equal(spool_push(&spools[i % 2], &(struct item){i / 2, i % 2}), 0);
    for (uint64_t owner = 0; owner < 2; owner++) {
        for (uint64_t i = 0; i < count; i++)
            if (i % REPLACED_EVERY == 0 || i == count - 1)
                assert_int_equal(spool_replace(&spools[owner], i, &(struct item){i, owner, 1}), 0);
        assert_holds(&spools[owner], owner, count);
        spool_free(&spools[owner]);
        assert_holds(&spools[owner], owner, 0);
    }
    assert_true(store.size > SPOOL_MEMORY_BYTES);
    assert_true(store.memory.capacity <= SPOOL_MEMORY_BYTES);
    spool_store_free(&store);
}

static void only_a_long_spool_needs_a_temporary_folder(void **state __attribute__((unused)))
{
    struct spool_store store = {0};
    struct spool spool = SPOOL_OF(struct item, &store);

    assert_int_equal(setenv("TMPDIR", "/dev/null/none", true), 0);
    while (spool.count < 2 * ITEMS_IN_MEMORY && !spool_push(&spool, &(struct item){0}))
        continue;
    assert_in_range(spool.count, ITEMS_IN_MEMORY * 99 / 100, ITEMS_IN_MEMORY * 101 / 100);
    assert_contains(error_message(), "set TMPDIR");
    spool_free(&spool);
    spool_store_free(&store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spools_keep_their_own_items_in_memory_and_on_disk),
        cmocka_unit_test(only_a_long_spool_needs_a_temporary_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
