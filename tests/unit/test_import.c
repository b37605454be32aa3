/* Damaged inputs give a result or an error. The end-to-end tests check what whole ones give. */
#include "base/error.h"
#include "capture/scratch_capture.h"
#include "import/dump.h"
#include "import/snapshot.h"
#include "sample_capture.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define ROUNDS 400

static const char dump_text[] =
    "ID,Event,Event Type,Name,Timestamp(ns),Process Id,Thread Id,Device Id,Ptr,Attr,"
    "Call Stack(Python),Call Stack(C)\n"
    "1,MSTX,Range_start,\"a \"b\",\nc\",11,4,4,0,N/A,,,\n"
    "2,MSTX,Range_start,\"step start\",12,4,4,0,N/A,,,\n"
    "3,MALLOC,PTA,N/A,13,4,4,0,0x10,\"{size:8,total:9,used:8,owner:a\\x3ab}\",\"a.py(1): f\n\","
    "\"l.so(_Z1fv+0x1) [0x2]\n\"\n"
    "4,MALLOC,HAL,N/A,14,4,4,0,16,\"{\"\"size\"\":9,\"\"alloc_type\"\":\"\"create\"\"}\",,\n"
    "5,KERNEL_LAUNCH,KERNEL_LAUNCH,k<1,2>,15,4,4,0,N/A,\"{streamId:1}\",,\n"
    "6,MSTX,Range_end,\"Range end from id 1\",16,4,4,0,N/A,,,\n"
    "7,SYSTEM,STEP,1,17,5,5,N/A,N/A,,,\n"
    "8,OOM_DETAIL,OOM_TRIGGER,x,18,4,4,0,N/A,\"{req_size:7}\",,\n";

/* One segment with a live block of 8 bytes, and a history with most kinds of action. */
static const char snapshot_bytes[] =
    "\200\004\225\261\001\000\000\000\000\000\000}\224(\214\010segments\224]\224}\224(\214\007"
    "address\224K@\214\012total_size\224K\040\214\015is_ex"
    "pandable\224\210\214\006blocks\224]\224(}\224(\214\004size\224"
    "K\010\214\005state\224\214\020active_allocated\224\214\006f"
    "rames\224]\224}\224(\214\004name\224\214\001f\224\214\010filename"
    "\224\214\004a.py\224\214\004line\224K\001uau}\224(h\012K\010h\013\214\023a"
    "ctive_pending_free\224ueua\214\015device_"
    "traces\224]\224]\224(}\224(\214\006action\224\214\013segmen"
    "t_map\224\214\004addr\224KPh\012K\040h\015h\016u}\224(h\033\214\005a"
    "lloc\224h\035KPh\012K\004h\015h\016u}\224(h\033\214\016free_re"
    "quested\224h\035KPh\012K\004h\015h\016u}\224(h\033\214\016free"
    "_completed\224h\035KPh\012K\004h\015h\016u}\224(h\033\214\003o"
    "om\224h\035K\000h\012\212\006\000\000\000\000\000\001h\015h\016u}\224(h\033\214\015seg"
    "ment_unmap\224h\035K`h\012K\020h\015h\016ueau.";

static int import_dump(void *path, const struct sink *sink)
{
    struct dump_extent extent = {0};
    int result = dump_import(&(const char *){path}, 1, sink, &extent);

    array_free(&extent.pids);
    return result;
}

static int import_snapshot(void *path, const struct sink *sink)
{
    return snapshot_import(path, sink);
}

typedef int (*importer)(void *path, const struct sink *sink);

/* An error must name the input: any other comes from a record that the importer made badly. */
static bool is_accepted(importer import, const char *bytes, size_t size)
{
    int input = memfd_create("input", 0);
    char path[32];

    assert_int_equal(write(input, bytes, size), size);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", input);
    int fd = scratch_capture(import, path);
    close(input);
    if (fd < 0) {
        assert_contains(error_message(), path);
        return false;
    }
    struct summary *summary = summary_build(path, fd, NULL, NULL);
    assert_non_null(summary);
    summary_free(summary);
    close(fd);
    return true;
}

static void damage(importer import, const char *whole, size_t size)
{
    char *bytes = malloc(size);
    uint64_t seed = 1;
    unsigned accepted = 0;

    assert_true(is_accepted(import, whole, size));
    for (unsigned round = 0; round < ROUNDS; round++) {
        memcpy(bytes, whole, size);
        for (unsigned i = 0; i <= round % 3; i++) {
            size_t place = sample_random(&seed) % size;

            bytes[place] = whole[sample_random(&seed) % size];
        }
        accepted += is_accepted(import, bytes, round % 8 ? size : sample_random(&seed) % size);
    }
    free(bytes);
    assert_in_range(accepted, 1, ROUNDS - 1);
}

static void test_damaged_dumps(void **state)
{
    (void)state;
    damage(import_dump, dump_text, sizeof(dump_text) - 1);
}

static void test_damaged_snapshots(void **state)
{
    (void)state;
    damage(import_snapshot, snapshot_bytes, sizeof(snapshot_bytes) - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_damaged_dumps),
        cmocka_unit_test(test_damaged_snapshots),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
