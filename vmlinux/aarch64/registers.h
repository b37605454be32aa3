/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The arm64 registers as the kernel hands them to a uprobe's program. */
#pragma once

struct pt_regs {
    unsigned long regs[31], sp, pc, pstate;
};

#define REGS_PC(state) ((state)->pc)
#define REGS_SP(state) ((state)->sp)
#define REGS_FP(state) ((state)->regs[29])
#define REGS_BASE(state) ((state)->regs[19])
#define REGS_LINK(state) ((state)->regs[30])
#define REGS_RESULT(state) ((state)->regs[0])
/* Where the first few arguments come, in words from the start of the struct. */
#define REGS_ARGUMENT_INDEX(argument) (argument)

/* Where glibc keeps a thread's id, from its pthread_t. */
#define PTHREAD_TID_OFFSET 208

/* The top byte of a process's address can hold a tag. */
#define USER_ADDRESS_BITS 63

/* A call leaves nothing on the stack. */
#define RETURN_ADDRESS_SIZE 0
