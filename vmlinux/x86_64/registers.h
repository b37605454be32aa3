/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The x86-64 registers as the kernel hands them to a uprobe's program. */
#pragma once

struct pt_regs {
    unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    unsigned long orig_ax, ip, cs, flags, sp, ss;
};

#define REGS_PC(regs) ((regs)->ip)
#define REGS_SP(regs) ((regs)->sp)
#define REGS_FP(regs) ((regs)->bp)
#define REGS_BASE(regs) ((regs)->bx)
#define REGS_LINK(regs) 0
#define REGS_RESULT(regs) ((regs)->ax)
/* Where the first few arguments come, in words from the start of the struct. */
#define REGS_ARGUMENT_INDEX(argument) (14 - (argument))

/* Where glibc keeps a thread's id, from its pthread_t. */
#define PTHREAD_TID_OFFSET 720

/* A process gets higher addresses only by asking, and on a CPU with five levels of pages. */
#define USER_ADDRESS_BITS 47

/* What a call leaves on the stack. */
#define RETURN_ADDRESS_SIZE 8
