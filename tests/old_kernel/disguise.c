/*
 * Preloaded, this makes the kernel refuse the system calls, BPF commands and attributes that Linux
 * 4.19 would. What it lets through is still judged and run by the real kernel.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define FIRST_NEWER_CALL 424
#define PERF_FLAG_COUNT 29
#define ARGUMENTS 6
/* As in Debian's, the release does not give it away. */
#define LAST_OF_VERSION 249

#define END_OF(field) (offsetof(union bpf_attr, field) + sizeof(((union bpf_attr *)0)->field))

static long (*real_syscall)(long number, ...);

__attribute__((constructor)) static void refuse_newer_calls(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_NEWER_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){sizeof(rules) / sizeof(*rules), rules}))
        abort();
}

static bool is_set_from(const void *attributes, size_t start, size_t size)
{
    for (size_t i = start; i < size; i++)
        if (((const char *)attributes)[i])
            return true;
    return false;
}

static unsigned kernel_version(void)
{
    struct utsname host;
    char *rest;

    uname(&host);
    unsigned long major = strtoul(host.release, &rest, 10);
    return (unsigned)(major << 16 | strtoul(rest + 1, NULL, 10) << 8 | LAST_OF_VERSION);
}

static bool is_old_program(union bpf_attr *attr)
{
    struct bpf_insn *code = (struct bpf_insn *)attr->insns;

    for (struct bpf_insn *at = code; at < code + attr->insn_cnt; at++) {
        bool calls_helper = at->code == (BPF_JMP | BPF_CALL) && !at->src_reg;

        if (BPF_CLASS(at->code) == BPF_JMP32 ||
            (calls_helper && at->imm > BPF_FUNC_skb_ancestor_cgroup_id) ||
            (at->code == (BPF_LD | BPF_IMM | BPF_DW) && at->src_reg > BPF_PSEUDO_MAP_FD))
            return false;
        /* As on arm64 with PAN and UAO. */
        if (calls_helper && at->imm == BPF_FUNC_probe_read && getenv("DISGUISE_READS_NO_PROCESS"))
            at->imm = BPF_FUNC_probe_read_kernel;
    }
    if (attr->prog_type == BPF_PROG_TYPE_KPROBE)
        attr->expected_attach_type = 0; /* it is ignored there */
    return attr->insn_cnt <= BPF_MAXINSNS && attr->prog_type <= BPF_PROG_TYPE_SK_REUSEPORT &&
           (attr->prog_type != BPF_PROG_TYPE_KPROBE || attr->kern_version == kernel_version());
}

static bool is_old_command(int command, union bpf_attr *attr, size_t size)
{
    switch (command) {
    case BPF_MAP_CREATE:
        return attr->map_type <= BPF_MAP_TYPE_REUSEPORT_SOCKARRAY &&
               attr->map_flags < BPF_F_ZERO_SEED &&
               !is_set_from(attr, END_OF(btf_value_type_id), size);
    case BPF_PROG_LOAD:
        return !is_set_from(attr, END_OF(expected_attach_type), size) && is_old_program(attr);
    case BPF_BTF_LOAD: /* it takes a few kinds of type, and nothing may depend on that */
        return false;
    default:
        return command <= BPF_TASK_FD_QUERY;
    }
}

static bool is_old_event(const struct perf_event_attr *attr)
{
    const __u64 *flags = &attr->read_format + 1;

    return !(*flags >> PERF_FLAG_COUNT) && !is_set_from(attr, PERF_ATTR_SIZE_VER5, attr->size);
}

long syscall(long number, ...)
{
    long words[ARGUMENTS];
    va_list arguments;

    va_start(arguments, number);
    for (int i = 0; i < ARGUMENTS; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if ((number == SYS_bpf &&
         !is_old_command((int)words[0], (void *)words[1], (unsigned)words[2])) ||
        (number == SYS_perf_event_open && !is_old_event((void *)words[0]))) {
        errno = EINVAL;
        return -1;
    }
    if (!real_syscall)
        real_syscall = dlsym(RTLD_NEXT, "syscall");
    return real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
