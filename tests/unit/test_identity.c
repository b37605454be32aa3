/* Who a process is: its container by its cgroups, and its rank by its environment. */
#include "target/identity.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define ID "3f4e5d6c7b8a99887766554433221100ffeeddccbbaa00112233445566778899"
#define OTHER_ID "aa4e5d6c7b8a99887766554433221100ffeeddccbbaa001122334455667788bb"
#define POD "pod1b2c3d4e_0a1b_4c2d_8e3f_a4b5c6d7e8f9"

#define assert_container(cgroups, prefix, expected)                                                \
    do {                                                                                           \
        struct container_id id = container_id_in(cgroups, prefix);                                 \
        assert_string_equal(id.text, expected);                                                    \
    } while (0)

/* `environment` is a literal with a NUL after each variable. */
#define assert_ranks(environment, global, local)                                                   \
    do {                                                                                           \
        struct identity identity = NO_IDENTITY;                                                    \
        identity_take_ranks(&identity, environment, sizeof(environment) - 1);                      \
        assert_int_equal(identity.rank, global);                                                   \
        assert_int_equal(identity.local_rank, local);                                              \
    } while (0)

static void every_engines_id_is_found(void **state)
{
    static const char *const cgroups[] = {
        "12:rdma:/\n11:memory:/docker/" ID "\n0::/system.slice/containerd.service\n",
        "0::/system.slice/docker-" ID ".scope\n",
        "0::/../docker-" ID ".scope\n",
        "4:pids:/kubepods/burstable/" POD "/" ID "\n",
        "0::/kubepods.slice/kubepods-" POD ".slice/cri-containerd-" ID ".scope\n",
        "3:cpu:/system.slice/containerd.service/kubepods-" POD ".slice:cri-containerd:" ID "\n",
        "0::/kubepods.slice/kubepods-" POD ".slice/crio-" ID ".scope/container\n",
        "5:memory:/kubepods/" POD "/crio-" ID "\n",
        "0::/machine.slice/libpod-" ID ".scope/container\n",
        "2:pids:/libpod_parent/libpod-" ID "\n",
        "0::/docker/" OTHER_ID "/kubelet/" POD "/" ID "\n",
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cgroups); i++)
        assert_container(cgroups[i], "", ID);
}

static void what_is_no_container_has_no_id(void **state)
{
    (void)state;
    assert_container("", "", "");
    assert_container("0::/user.slice/user-1000.slice/session-3.scope\n", "", "");
    assert_container("0::/kubepods.slice/kubepods-" POD ".slice\n", "", "");
    assert_container("0::/machine.slice/libpod-conmon-" ID ".scope\n", "", "");
    assert_container("0::/kubepods.slice/crio-conmon-" ID ".scope\n", "", "");
    assert_container("0::/" ID "0\n", "", "");
}

static void a_prefix_can_name_the_outer_of_two_containers(void **state)
{
    (void)state;
    assert_container("0::/docker/" OTHER_ID "/docker/" ID "\n", "aa4e", OTHER_ID);
    assert_container("0::/docker/" ID "\n", "4e5d", "");
}

static void each_launchers_ranks_are_read(void **state)
{
    (void)state;
    assert_ranks("GROUP_RANK=1\0LOCAL_RANK=3\0RANK=11\0", 11, 3);
    assert_ranks("RANK_SIZE=8\0RANK_ID=5\0", 5, -1);
    assert_ranks("OMPI_COMM_WORLD_RANK=9\0OMPI_COMM_WORLD_LOCAL_RANK=1\0", 9, 1);
    assert_ranks("PMI_RANK=6\0MPI_LOCALRANKID=2\0", 6, 2);
    assert_ranks("SLURM_LOCALID=0\0SLURM_PROCID=16\0", 16, 0);
    assert_ranks("LOCAL_RANK=4\0", -1, 4);
}

static void the_inner_launcher_wins_and_nonsense_is_no_rank(void **state)
{
    (void)state;
    assert_ranks("SLURM_PROCID=1\0SLURM_LOCALID=0\0RANK=11\0LOCAL_RANK=3\0", 11, 3);
    assert_ranks("SLURM_PROCID=1\0SLURM_LOCALID=0\0RANK_ID=11\0", 11, -1);
    assert_ranks("RANK=-1\0LOCAL_RANK=first\0SLURM_PROCID=99999999999\0", -1, -1);
    assert_ranks("", -1, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_engines_id_is_found),
        cmocka_unit_test(what_is_no_container_has_no_id),
        cmocka_unit_test(a_prefix_can_name_the_outer_of_two_containers),
        cmocka_unit_test(each_launchers_ranks_are_read),
        cmocka_unit_test(the_inner_launcher_wins_and_nonsense_is_no_rank),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
