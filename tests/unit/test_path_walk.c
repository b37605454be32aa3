#include "base/path_walk.h"
#include "base/util.h"
#include "scratch_folder.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct folder root;

static int make_root(void **state __attribute__((unused)))
{
    static const char *const links[][2] = {
        {"a/b/absolute", "/a/file"},
        {"a/b/upwards", "../../../../a/file"},
        {"shortcut", "a/b"},
        {"chain", "shortcut/absolute"},
        {"loop", "loop"},
        {"outside", "/dev/null"},
    };
    int status;

    scratch_open(&root);
    status = mkdirat(root.fd, "a", 0700) || mkdirat(root.fd, "a/b", 0700) ||
             close(openat(root.fd, "a/file", O_CREAT | O_WRONLY, 0600));
    for (size_t i = 0; i < COUNT_OF(links); i++)
        status |= symlinkat(links[i][1], root.fd, links[i][0]);
    return status;
}

static int remove_root(void **state __attribute__((unused)))
{
    scratch_remove(&root);
    return 0;
}

static void assert_is_the_file(int fd)
{
    struct stat found = {0}, wanted = {0};

    assert_int_equal(fstat(fd, &found) || fstatat(root.fd, "a/file", &wanted, 0), 0);
    assert_int_equal(found.st_ino, wanted.st_ino);
    close(fd);
}

static void assert_refused(int fd, int error)
{
    assert_int_equal(errno, error);
    assert_int_equal(fd, -1);
}

static void links_and_dots_are_resolved_inside_the_root(void **state __attribute__((unused)))
{
    static const char *const paths[] = {"/a/file",     "a//./file",        "/../../a/file", "chain",
                                        "a/b/upwards", "shortcut/../file", "a/b/absolute"};

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_is_the_file(path_walk(root.fd, paths[i], NULL, NULL));
}

static void what_leads_nowhere_says_why(void **state __attribute__((unused)))
{
    char long_name[2 * NAME_MAX] = "";

    memset(long_name, 'x', sizeof(long_name) - 1);
    assert_refused(path_walk(root.fd, "outside", NULL, NULL), ENOENT);
    assert_refused(path_walk(root.fd, "loop", NULL, NULL), ELOOP);
    assert_refused(path_walk(root.fd, "a/file/more", NULL, NULL), ENOTDIR);
    assert_refused(path_walk(root.fd, long_name, NULL, NULL), ENAMETOOLONG);
}

static bool allow_some(void *left, const struct stat *link)
{
    return S_ISLNK(link->st_mode) && (*(int *)left)-- > 0;
}

static void each_link_is_judged(void **state __attribute__((unused)))
{
    assert_is_the_file(path_walk(root.fd, "chain", allow_some, &(int){3}));
    assert_refused(path_walk(root.fd, "chain", allow_some, &(int){2}), ELOOP);
}

static void only_our_own_walk_goes_through_our_descriptors(void **state __attribute__((unused)))
{
    int proc = open("/proc", O_PATH);
    char path[64];

    snprintf(path, sizeof(path), "/proc/self/fd/%d/a/file", root.fd);
    assert_is_the_file(path_walk(AT_FDCWD, path, NULL, NULL));
    assert_refused(path_walk(proc, path + strlen("/proc"), NULL, NULL), ENOENT);
    close(proc);
}

static void the_kernels_own_files_are_not_regular(void **state __attribute__((unused)))
{
    assert_refused(open_regular_file("/proc/self/environ"), EINVAL);
}

static void a_drafts_name_cannot_leave_its_folder(void **state __attribute__((unused)))
{
    struct draft draft;

    assert_int_equal(draft_begin(&draft, &root, "../escaped"), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_and_dots_are_resolved_inside_the_root),
        cmocka_unit_test(what_leads_nowhere_says_why),
        cmocka_unit_test(each_link_is_judged),
        cmocka_unit_test(only_our_own_walk_goes_through_our_descriptors),
        cmocka_unit_test(the_kernels_own_files_are_not_regular),
        cmocka_unit_test(a_drafts_name_cannot_leave_its_folder),
    };

    return cmocka_run_group_tests(tests, make_root, remove_root);
}
