/* The parts of host memory's recording that need no process: cgroups, free space and the graph. */
#include "reach/graph.h"
#include "scratch_folder.h"
#include "target/host_memory.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static void put(const struct folder *folder, const char *path, const char *text)
{
    int fd = openat(folder->fd, path, O_WRONLY | O_CREAT, 0600);

    assert_true(dprintf(fd, "%s\n", text) > 0);
    close(fd);
}

/* `mount` is the end of a line of mountinfo, from the filesystem's type on. */
static struct process_sample_record sample_of(const struct folder *folder, const char *root,
                                              const char *mount, const char *groups)
{
    struct process_sample_record sample = {0};
    struct cgroup_mount found;
    char text[2 * PATH_MAX];

    snprintf(text, sizeof(text),
             "30 1 0:26 / /unified rw - cgroup2 none rw\n31 1 0:27 / /cpu rw - cgroup none rw,cpu\n"
             "32 1 0:28 %s %s rw shared:9 - %s\n",
             root, folder->path, mount);
    cgroup_mount_find(&found, strstr(mount, "cgroup2") ? strchr(text, '\n') + 1 : text);
    snprintf(text, sizeof(text), "%s", groups);
    cgroup_read(&found, text, &sample);
    return sample;
}

static void version_2_gives_the_group_with_the_lowest_limit(void **state)
{
    struct folder folder;

    (void)state;
    scratch_open(&folder);
    assert_false(mkdirat(folder.fd, "pod", 0700) || mkdirat(folder.fd, "pod/job", 0700) ||
                 mkdirat(folder.fd, "pod/job/uncontrolled", 0700));
    put(&folder, "pod/job/memory.current", "100");
    put(&folder, "pod/job/memory.max", "max");
    put(&folder, "pod/memory.current", "300");
    const char *groups = "1:name=systemd:/\n0::/pod/job/uncontrolled\n";
    struct process_sample_record sample = sample_of(&folder, "/", "cgroup2 none rw", groups);
    assert_true(sample.cgroup_used == 100 && sample.cgroup_limit == 0);

    put(&folder, "pod/memory.max", "1000");
    sample = sample_of(&folder, "/", "cgroup2 none rw", groups);
    assert_true(sample.cgroup_used == 300 && sample.cgroup_limit == 1000);

    put(&folder, "pod/job/memory.max", "500");
    sample = sample_of(&folder, "/", "cgroup2 none rw", groups);
    assert_true(sample.cgroup_used == 100 && sample.cgroup_limit == 500);
    assert_int_equal(sample_of(&folder, "/", "cgroup2 none rw", "0::/../other\n").cgroup_used, 0);
    scratch_remove(&folder);
}

static void version_1_is_read_below_a_containers_mount(void **state)
{
    const char *mount = "cgroup none rw,memory";
    struct folder folder;

    (void)state;
    scratch_open(&folder);
    put(&folder, "memory.usage_in_bytes", "700");
    put(&folder, "memory.limit_in_bytes", "9223372036854771712");
    struct process_sample_record sample =
        sample_of(&folder, "/docker/ab", mount, "5:cpu:/\n4:memory:/docker/ab\n0::/\n");
    assert_true(sample.cgroup_used == 700 && sample.cgroup_limit == 0);
    assert_int_equal(sample_of(&folder, "/docker/ab", mount, "4:memory:/docker/abc\n").cgroup_used,
                     0);
    scratch_remove(&folder);
}

static void free_space_matches_a_plain_array(void **state)
{
    enum {
        BYTES = 5 * FREE_SPACE_SPAN
    };
    static bool is_free[BYTES];
    struct free_space space = NO_FREE_SPACE;
    unsigned seed = 1;

    (void)state;
    for (int round = 0; round < 300; round++) {
        uint64_t start = (uint64_t)rand_r(&seed) % BYTES / 8 * 8;
        uint64_t size = (uint64_t)rand_r(&seed) % (round % 3 ? 999 : BYTES);
        uint64_t end = MIN(BYTES, start + size);
        bool adds = rand_r(&seed) % 2;

        assert_false((adds ? free_space_add : free_space_remove)(&space, start, end));
        memset(is_free + start, adds, (adds ? end / 8 * 8 : roundup(end, 8)) - start);
        for (uint64_t address = 0; round % 10 == 0 && address < BYTES; address += 8)
            assert_int_equal(free_space_has(&space, address), is_free[address]);
    }
    assert_false(free_space_add(&space, 0, BYTES) || free_space_remove(&space, 8, 1ULL << 46));
    assert_true(free_space_has(&space, 0) && space.spans.count == 1 && !free_space_has(&space, 8));
    free_space_clear(&space);
}

/* Block N has 24 bytes at AT(N), and one word of it is given. */
#define AT(index) (0x10000 + 32 * (index))

static void point(struct graph *graph, uint64_t from, uint64_t to, bool of_libc)
{
    assert_false(graph_add_memory(graph, from, &to, 1, of_libc));
}

static void each_block_is_judged_by_what_points_to_it(void **state)
{
    static const char expected[] = "RRRLIIILLRLRLR";
    struct graph graph = {.free_space = NO_FREE_SPACE};

    (void)state;
    for (size_t i = strlen(expected); i-- > 0;)
        assert_false(array_push(&graph.blocks, (struct graph_block){AT(i), 24, .mapped = i == 12}));
    assert_false(free_space_add(&graph.free_space, 0x100, 0x200));
    graph_begin(&graph);

    graph_add_roots(&graph, (uint64_t[]){(AT(2) + 23) | 0xb4ULL << 56, AT(3) + 24}, 2);
    point(&graph, 0x100, AT(8), false);
    point(&graph, 0x200, AT(9), false);
    point(&graph, 0x208, AT(10) + 16, true);
    point(&graph, 0x210, AT(11) + 16, false);
    const uint8_t edges[][2] = {{1, 0}, {2, 1}, {3, 4}, {5, 6}, {6, 5}, {7, 7}, {12, 13}};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        point(&graph, AT(edges[i][0]) + 8, AT(edges[i][1]), false);
    assert_false(graph_finish(&graph));

    for (size_t i = 0; expected[i]; i++)
        assert_int_equal("LIR"[graph.blocks.items[i].reach], expected[i]);
    graph_free(&graph);
}

static void a_block_that_holds_another_is_not_judged(void **state)
{
    struct graph graph = {.free_space = NO_FREE_SPACE};

    (void)state;
    assert_false(array_push(&graph.blocks, (struct graph_block){AT(0), 4096, .mapped = true}));
    assert_false(array_push(&graph.blocks, (struct graph_block){AT(1), 0}));
    graph_begin(&graph);
    point(&graph, AT(0), AT(1), false);
    assert_false(graph_finish(&graph));

    assert_true(graph.blocks.count == 1 && graph.blocks.items[0].reach == BLOCK_REACHABLE);
    graph_free(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_gives_the_group_with_the_lowest_limit),
        cmocka_unit_test(version_1_is_read_below_a_containers_mount),
        cmocka_unit_test(free_space_matches_a_plain_array),
        cmocka_unit_test(each_block_is_judged_by_what_points_to_it),
        cmocka_unit_test(a_block_that_holds_another_is_not_judged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
