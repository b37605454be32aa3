#include "arch/arch.h"

#include <elf.h>

const struct arch *arch_of(const struct elf_file *file)
{
    return elf_file_machine(file) == EM_AARCH64 ? &arch_arm64 : &arch_x86_64;
}
