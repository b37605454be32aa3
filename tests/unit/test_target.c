/* What is known of a live process: its command and its mappings. */
#include "target/live_process.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

/* `arguments` is a literal with a NUL after each word. */
#define assert_command(arguments, full, expected)                                                  \
    do {                                                                                           \
        char *command = command_from_arguments(arguments, sizeof(arguments), full);                \
        assert_string_equal(command, expected);                                                    \
        free(command);                                                                             \
    } while (0)

static void only_the_program_and_script_are_kept(void **state)
{
    (void)state;
    assert_command("/usr/bin/python3\0train.py\0--token\0secret", false, "python3 train.py");
    assert_command("python\0-u\0-X\0dev\0a/train.py\0secret", false, "python a/train.py");
    assert_command("python\0-m\0vllm.serve\0--key=secret", false, "python -m vllm.serve");
    assert_command("python\0-c\0login('secret')", false, "python");
    assert_command("bash\0-ec\0curl -u secret", false, "bash");
    assert_command("python\0-\0secret", false, "python");
    assert_command("./server\0secret", false, "server");
    assert_command("worker --token a/secret", false, "worker");
    assert_command("python\0-m", false, "python");
}

static void the_full_command_is_kept_when_asked_for(void **state)
{
    (void)state;
    assert_command("/bin/job\0--lr\0.1", true, "/bin/job --lr .1");
}

static uint64_t inode_at(const struct live_process *process, uint64_t address)
{
    const struct mapping *mapping = live_process_mapping_at(process, address);

    return mapping ? mapping->region.inode : 0;
}

static void a_mapping_replaces_what_it_overlaps(void **state)
{
    struct live_process *process = live_process_new(1, 0, "job");

    (void)state;
    live_process_map(process, &(struct code_region){0x5000, 0x8000, 0, 2, "b"});
    live_process_map(process, &(struct code_region){0x1000, 0x3000, 0, 1, "a"});
    live_process_map(process, &(struct code_region){0x8000, 0x9000, 0, 3, "c"});
    live_process_map(process, &(struct code_region){0x4000, 0x6000, 0, 4, "d"});

    const uint64_t expected[] = {0, 1, 1, 0, 4, 4, 0, 0, 3, 0};
    for (size_t page = 0; page < COUNT_OF(expected); page++)
        assert_int_equal(inode_at(process, page * 0x1000), expected[page]);
    live_process_free(process);
}

static void a_part_that_is_reported_again_leaves_the_rest(void **state)
{
    struct live_process *process = live_process_new(1, 0, "job");

    (void)state;
    live_process_map(process, &(struct code_region){0x11000, 0x15000, 0x1000, 7, "a"});
    live_process_map(process, &(struct code_region){0x12000, 0x13000, 0x2000, 7, "a"});

    assert_int_equal(process->mappings.count, 1);
    assert_int_equal(process->mappings.items[0].region.start, 0x11000);
    assert_int_equal(process->mappings.items[0].region.end, 0x15000);
    assert_int_equal(process->mappings.items[0].region.offset, 0x1000);
    live_process_free(process);
}

static void copies_with_equal_size_and_time_are_not_twins(void **state)
{
    const struct timespec times[] = {{1000, 0}, {1000, 0}};
    struct module *copies[2];
    module_list modules = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        int fd = memfd_create("copy", 0);
        assert_return_code(futimens(fd, times), 0);
        copies[i] = module_of_file(&modules, NULL, fd);
    }
    assert_int_not_equal(module_twin_key(copies[0]), module_twin_key(copies[1]));
    assert_ptr_equal(module_of_file(&modules, NULL, dup(copies[0]->fd)), copies[0]);
    modules_free(&modules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_program_and_script_are_kept),
        cmocka_unit_test(the_full_command_is_kept_when_asked_for),
        cmocka_unit_test(a_mapping_replaces_what_it_overlaps),
        cmocka_unit_test(a_part_that_is_reported_again_leaves_the_rest),
        cmocka_unit_test(copies_with_equal_size_and_time_are_not_twins),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
