#include "target/identity.h"

#include "base/units.h"

/* Launchers nest, as torchrun does under srun, and the inner one numbers the workers. */
static const struct {
    const char *rank, *local_rank;
} launchers[] = {
    {"RANK", "LOCAL_RANK"},                                 /* torchrun, DeepSpeed, Accelerate */
    {"RANK_ID", "LOCAL_RANK"},                              /* MindSpore */
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"}, /* Open MPI */
    {"PMI_RANK", "MPI_LOCALRANKID"},                        /* MPICH */
    {"SLURM_PROCID", "SLURM_LOCALID"},
    {NULL, "LOCAL_RANK"}, /* a script that numbers only its own machine's workers */
};

static int32_t number_in(const char *environment, size_t size, const char *name)
{
    const char *text = name ? environment_find(environment, size, name) : NULL;
    uint64_t number;

    return text && !parse_integer(text, INT32_MAX, &number) ? (int32_t)number : -1;
}

void identity_take_ranks(struct identity *identity, const char *environment, size_t size)
{
    /* Both come from one launcher: an outer one's number is the same in all the inner's workers. */
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        identity->rank = number_in(environment, size, launchers[i].rank);
        identity->local_rank = number_in(environment, size, launchers[i].local_rank);
        if (identity->rank >= 0)
            return;
    }
}

void identity_read_ranks(struct identity *identity, pid_t thread)
{
    size_t size = 0;
    char *environment = procfs_read(thread, "environ", &size);

    if (size)
        identity_take_ranks(identity, environment, size);
    free(environment);
}

void identity_read_place(struct identity *identity, pid_t thread)
{
    char *cgroups = procfs_read(thread, "cgroup", NULL);
    struct container_id container = container_id_in(cgroups ?: "", "");
    struct process_status status;

    if (*container.text)
        identity->container = container;
    if (procfs_status(thread, &status) && status.inner_pid)
        identity->job_pid = status.inner_pid;
    free(cgroups);
}
