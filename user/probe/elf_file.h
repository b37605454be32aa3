/* An executable or shared library. Addresses are the file's own. A handle is for one thread. */
#pragma once

#include "base/util.h"

struct elf_file;

/* Borrows the descriptor. Fails for anything but an ELF64 file of a supported architecture. */
struct elf_file *elf_file_open(int fd);
void elf_file_close(struct elf_file *file);

/* Whether it is for the architecture that we run on. */
bool elf_file_is_native(const struct elf_file *file);
/* Each is NULL if the file has none. The build id is hexadecimal. */
const char *elf_file_soname(struct elf_file *file);
const char *elf_file_run_path(struct elf_file *file);
const char *elf_file_build_id(struct elf_file *file);

/* What was added to the file's addresses, given where one of its code segments is mapped. */
int elf_file_load_bias(struct elf_file *file, uint64_t mapping_start, uint64_t mapping_offset,
                       uint64_t *bias);
/* The bytes from an address: 4 KiB or more, or all that its segment has. NULL unless read-only. */
const uint8_t *elf_file_constant_bytes(struct elf_file *file, uint64_t address, size_t *size);

struct elf_function {
    const char *name;
    uint64_t address, size;
    bool exported;
    uint64_t name_at; /* see elf_tables.h */
};

typedef int elf_function_visitor(void *context, const struct elf_function *function);

/*
 * Visits the functions that .dynsym and .symtab define, so one can come twice. Stops at, and
 * returns, the first result that is not 0. The file keeps both tables: elf_tables.h does not.
 */
int elf_file_each_function(struct elf_file *file, elf_function_visitor *visit, void *context);

/* The address of a function in either table, or 0. */
uint64_t elf_file_function_named(struct elf_file *file, const char *name);
/* The address of a function or object in .dynsym, or 0. `size` can be NULL. */
uint64_t elf_file_export(struct elf_file *file, const char *name, uint64_t *size);
/* Visits the writable segments, with their sizes in memory, until a result is not 0. */
int elf_file_each_data_segment(struct elf_file *file,
                               int (*visit)(void *context, uint64_t address, uint64_t size),
                               void *context);
/* Overwrites `words` with what they would hold if the file were loaded without a bias. */
void elf_file_read_relocated(struct elf_file *file, uint64_t address, uint64_t *words,
                             size_t count);

/* EM_X86_64 or EM_AARCH64. */
unsigned elf_file_machine(const struct elf_file *file);
/* Copies what the file holds of these bytes, within one segment. Returns how many that was. */
size_t elf_file_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size);
/* The same by offset in the file. */
size_t elf_file_read_offset(const struct elf_file *file, uint64_t offset, void *buffer,
                            size_t size);
/* Where an instruction is in the file. Fails for an address outside the code segments. */
int elf_file_code_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);
/* The function that the loader binds a GOT slot to. False unless this file defines it. */
bool elf_file_slot_function(struct elf_file *file, uint64_t slot, uint64_t *address);
/* The address of .eh_frame_hdr, or 0. */
uint64_t elf_file_unwind_index(const struct elf_file *file);
bool elf_file_has_section(struct elf_file *file, const char *name);
bool elf_file_section_range(struct elf_file *file, const char *name, uint64_t *address,
                            uint64_t *size);

/* The handles of libelf and libdw, which the file keeps. The second is NULL without .eh_frame. */
struct Elf *elf_file_libelf(struct elf_file *file);
struct Dwarf_CFI_s *elf_file_cfi(struct elf_file *file);

struct build_id_text {
    char digits[129];
};

/* Writes a build id in hexadecimal. NULL if it is empty or too long. */
const char *elf_build_id_text(const uint8_t *bytes, size_t size, struct build_id_text *text);
