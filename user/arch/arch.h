/* What differs between architectures. Each is built on every host, and chosen by the file. */
#pragma once

#include "probe/elf_file.h"
#include "stack/unwind_rule.h"

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH,    /* to `target`, or on */
    FLOW_JUMP,      /* to `target` */
    FLOW_SLOT_JUMP, /* to the address that is stored at `target` */
    FLOW_INDIRECT_JUMP,
    FLOW_RETURN,
};

/* What the kernel does with a uprobe on an instruction. */
enum handling {
    HANDLING_UNSAFE, /* some kernel refuses it or gets it wrong */
    HANDLING_STEPPED,
    HANDLING_EMULATED,
};

/* Registers are numbered as in struct pt_regs. */
struct instruction {
    uint64_t address, target;
    uint32_t size;
    enum flow flow;
    enum handling handling;
    int64_t stack_growth;
    /* The fields around this one tell all that it does, and no other thread can see it. */
    bool understood;
    uint32_t written; /* a bit for each register */
    uint32_t copied;  /* the bit of the register whose whole value is what is written */
    bool uses_link;   /* it signs the link register, or saves it */
};

struct decoder;

/* The addresses that a scan of code looks for lie between two bounds. */
struct sought {
    uint64_t lowest, highest;
    void (*note)(struct sought *sought, uint64_t place, uint64_t target);
};

static inline bool may_be_sought(const struct sought *sought, uint64_t target)
{
    return target - sought->lowest <= sought->highest - sought->lowest;
}

#define DWARF_NO_REGISTER (~0U)

struct arch {
    uint8_t argument_registers[8];
    uint8_t argument_count;
    bool result_takes_argument; /* the place for a returned object is passed as a first one */
    uint8_t result_register;    /* which holds that place */
    uint32_t call_size;         /* what a call leaves on the stack */
    uint32_t link_bit;          /* 0 without a link register */
    bool emulates_return;       /* so probes on exits are cheap, and preferred to a return probe */
    struct {
        unsigned sp, fp, base, link, pc, return_address;
    } dwarf;

    /* Both are NULL if decoding needs no state. */
    int (*open_decoder)(struct decoder **decoder);
    void (*close_decoder)(struct decoder *decoder);
    /* False if the bytes hold no instruction that is known. */
    bool (*decode)(struct decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
                   struct instruction *instruction);
    /* Notes the calls, jumps and uses of an address that begin in the first `own` bytes. */
    void (*scan_references)(const uint8_t *code, size_t own, size_t size, uint64_t address,
                            struct sought *sought);
    /* Whether a PLT entry starts at the address, and which GOT slot it jumps through. */
    bool (*find_stub_slot)(const struct elf_file *file, uint64_t address, uint64_t *slot);
    /* Knows the signal trampoline by its code. NULL where .eh_frame describes it. */
    bool (*find_signal_rule)(const struct elf_file *file, uint64_t address,
                             struct unwind_rule *rule);
};

extern const struct arch arch_x86_64, arch_arm64;

const struct arch *arch_of(const struct elf_file *file);

/* A code address of this machine without its pointer authentication code. */
static inline uint64_t arch_strip_pointer(uint64_t pointer)
{
#ifdef __aarch64__
    register uint64_t link __asm__("x30") = pointer;

    __asm__("hint #7" : "+r"(link)); /* xpaclri, which does nothing on a CPU without the feature */
    return link;
#else
    return pointer;
#endif
}
