#include "reach/stopped_thread.h"

#include "target/procfs.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

/* When one of these fails with EINTR it has had no effect, or goes on where it was if repeated. */
static const long restartable_calls[] = {
#ifdef SYS_epoll_wait
    SYS_epoll_wait,
#endif
#ifdef SYS_epoll_pwait2
    SYS_epoll_pwait2,
#endif
    SYS_epoll_pwait,  SYS_rt_sigtimedwait, SYS_semop,          SYS_semtimedop, SYS_io_getevents,
    SYS_accept,       SYS_accept4,         SYS_recvfrom,       SYS_recvmsg,    SYS_recvmmsg,
    SYS_sendto,       SYS_sendmsg,         SYS_sendmmsg,       SYS_read,       SYS_readv,
    SYS_write,        SYS_writev,          SYS_preadv2,        SYS_pwritev2,   SYS_sendfile,
    SYS_splice,       SYS_connect,         SYS_io_uring_enter,
};

static bool get(pid_t tid, uintptr_t set, void *registers, size_t size)
{
    return !ptrace(PTRACE_GETREGSET, tid, set, &(struct iovec){registers, size});
}

static bool put(pid_t tid, uintptr_t set, void *registers, size_t size)
{
    return !ptrace(PTRACE_SETREGSET, tid, set, &(struct iovec){registers, size});
}

#ifdef __aarch64__

#define VECTOR_REGISTERS NT_PRFPREG
#define SVC_INSTRUCTION 0xd4000001
#define INSTRUCTION_SIZE 4

static long describe(pid_t tid, const struct user_regs_struct *general,
                     struct thread_registers *registers)
{
    int call = -1;

    registers->sp = general->sp;
    get(tid, NT_ARM_TLS, &registers->thread_pointer, sizeof(registers->thread_pointer));
    get(tid, NT_ARM_SYSTEM_CALL, &call, sizeof(call));
    return call;
}

/* By now the kernel has forgotten that there was a call. */
static long interrupted_call(pid_t tid, const struct user_regs_struct *general)
{
    return (long)general->regs[0] == -EINTR &&
                   (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, general->pc - INSTRUCTION_SIZE, NULL) ==
                       SVC_INSTRUCTION
               ? (long)general->regs[8]
               : -1;
}

/* The result has replaced the first argument, which /proc shows only of a thread in a call. */
static bool recall_first_argument(pid_t tid, struct user_regs_struct *general)
{
    int call = (int)general->regs[8], none = -1;
    char *text = put(tid, NT_ARM_SYSTEM_CALL, &call, sizeof(call))
                     ? procfs_read(tid, "syscall", NULL)
                     : NULL;
    char *rest = text;
    bool found = text && strtol(text, &rest, 10) == call && *rest == ' ';

    put(tid, NT_ARM_SYSTEM_CALL, &none, sizeof(none));
    if (found)
        general->regs[0] = strtoull(rest, NULL, 16);
    free(text);
    return found;
}

/* The return from a handler leaves the same registers, with an EINTR that is meant. */
static bool rewind_call(pid_t tid, struct user_regs_struct *general, bool had_real_interruption)
{
    general->pc -= INSTRUCTION_SIZE;
    return !had_real_interruption && recall_first_argument(tid, general);
}

static void fail_call(struct user_regs_struct *general)
{
    general->pc += INSTRUCTION_SIZE;
    general->regs[0] = (uint64_t)-EINTR;
}

#else

#define VECTOR_REGISTERS NT_X86_XSTATE
/* The kernel's own result for "start again, unless a handler runs". */
#define ERESTARTNOHAND 514

static long describe(pid_t tid, const struct user_regs_struct *general,
                     struct thread_registers *registers)
{
    (void)tid;
    registers->sp = general->rsp;
    registers->thread_pointer = general->fs_base;
    return (long)general->orig_rax;
}

static long interrupted_call(pid_t tid, const struct user_regs_struct *general)
{
    (void)tid;
    return (long)general->rax == -EINTR ? (long)general->orig_rax : -1;
}

static bool rewind_call(pid_t tid, struct user_regs_struct *general, bool had_real_interruption)
{
    (void)tid;
    (void)had_real_interruption;
    general->rax = (uint64_t)-ERESTARTNOHAND;
    return true;
}

/* The kernel does it, in the one thread that takes the signal. */
static void fail_call(struct user_regs_struct *general)
{
    (void)general;
}

#endif

bool stopped_thread_read(pid_t tid, struct thread_registers *registers)
{
    struct user_regs_struct general;
    const size_t general_words = sizeof(general) / sizeof(uint64_t);

    *registers = (struct thread_registers){tid};
    if (!get(tid, NT_PRSTATUS, &general, sizeof(general)))
        return false;
    long call = describe(tid, &general, registers);
    registers->ends_itself = call == SYS_exit;
    registers->ends_process = call == SYS_exit_group;
    memcpy(registers->words, &general, sizeof(general));
    registers->words[general_words] = registers->thread_pointer;
    /* What the last memcpy left in them is of no more use to a thread that has called exit. */
    if (!registers->ends_process)
        get(tid, VECTOR_REGISTERS, registers->words + general_words + 1,
            (REGISTER_WORDS - general_words - 1) * sizeof(uint64_t));
    return true;
}

bool stopped_thread_was_interrupted(pid_t tid)
{
    struct user_regs_struct general;
    long call =
        get(tid, NT_PRSTATUS, &general, sizeof(general)) ? interrupted_call(tid, &general) : -1;

    for (size_t i = 0; i < COUNT_OF(restartable_calls); i++)
        if (call == restartable_calls[i])
            return true;
    return false;
}

bool stopped_thread_restart_call(pid_t tid, bool had_real_interruption)
{
    struct user_regs_struct general;

    return get(tid, NT_PRSTATUS, &general, sizeof(general)) &&
           rewind_call(tid, &general, had_real_interruption) &&
           put(tid, NT_PRSTATUS, &general, sizeof(general));
}

void stopped_thread_interrupt_call(pid_t tid)
{
    struct user_regs_struct general;

    if (!get(tid, NT_PRSTATUS, &general, sizeof(general)))
        return;
    fail_call(&general);
    put(tid, NT_PRSTATUS, &general, sizeof(general));
}
