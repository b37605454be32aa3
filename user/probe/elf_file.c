#include "probe/elf_file.h"

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_PAGE 65536
/* Constants are read by the window, since on arm64 their segment holds all the code too. */
#define WINDOW_SIZE 65536
#define WINDOW_OVERLAP 4096

#ifdef __aarch64__
#define NATIVE_MACHINE EM_AARCH64
#else
#define NATIVE_MACHINE EM_X86_64
#endif

struct segment {
    uint64_t address, offset, size;
    uint32_t flags;
    struct map windows; /* Elf_Data *, by number; each is read on first use */
};

struct elf_file {
    int fd;
    Elf *elf;
    unsigned machine;
    ARRAY(struct segment) segments;
    uint64_t unwind_index;
    Dwarf_CFI *cfi;
    bool cfi_sought;
    struct build_id_text build_id;
};

/* libelf keeps this in a global, so it is set before there are threads. */
__attribute__((constructor)) static void choose_libelf_version(void)
{
    elf_version(EV_CURRENT);
}

static int read_header(struct elf_file *file)
{
    GElf_Ehdr header;

    if (!file->elf || !gelf_getehdr(file->elf, &header))
        return fail("not an ELF file");
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64))
        return fail("not an ELF file for x86-64 or arm64");
    if (header.e_type != ET_DYN && header.e_type != ET_EXEC && header.e_type != ET_REL)
        return fail("not an executable or a library");
    file->machine = header.e_machine;
    return 0;
}

static int read_segments(struct elf_file *file)
{
    struct stat status;
    GElf_Phdr header;

    if (fstat(file->fd, &status))
        return fail("cannot examine an ELF file: %m");
    uint64_t file_size = (uint64_t)status.st_size;
    for (int i = 0; i < PN_XNUM && gelf_getphdr(file->elf, i, &header); i++) {
        if (header.p_type == PT_GNU_EH_FRAME)
            file->unwind_index = header.p_vaddr;
        if (header.p_type != PT_LOAD || header.p_offset >= file_size)
            continue;
        struct segment segment = {.address = header.p_vaddr,
                                  .offset = header.p_offset,
                                  .size = MIN(header.p_filesz, file_size - header.p_offset),
                                  .flags = header.p_flags,
                                  .windows = MAP_OF(Elf_Data *)};
        if (array_push(&file->segments, segment))
            return -1;
    }
    return 0;
}

struct elf_file *elf_file_open(int fd)
{
    struct elf_file *file = calloc(1, sizeof(*file));

    if (!file) {
        fail_no_memory();
        return NULL;
    }
    file->fd = fd;
    /* Read, never mapped: the owner can shorten the file, and a mapping then raises SIGBUS. */
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (read_header(file) || read_segments(file)) {
        elf_file_close(file);
        return NULL;
    }
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    if (file->cfi)
        dwarf_cfi_end(file->cfi);
    elf_end(file->elf);
    array_for_each (segment, &file->segments)
        map_clear(&segment->windows);
    array_free(&file->segments);
    free(file);
}

unsigned elf_file_machine(const struct elf_file *file)
{
    return file->machine;
}

bool elf_file_is_native(const struct elf_file *file)
{
    return file->machine == NATIVE_MACHINE;
}

uint64_t elf_file_unwind_index(const struct elf_file *file)
{
    return file->unwind_index;
}

Elf *elf_file_libelf(struct elf_file *file)
{
    return file->elf;
}

Dwarf_CFI *elf_file_cfi(struct elf_file *file)
{
    if (file->cfi_sought)
        return file->cfi;
    file->cfi_sought = true;
    /* Without the section, libdw reads the whole file, and libelf then leaks all other sections. */
    if (elf_file_has_section(file, ".eh_frame") || !elf_nextscn(file->elf, NULL))
        file->cfi = dwarf_getcfi_elf(file->elf);
    return file->cfi;
}

const char *elf_build_id_text(const uint8_t *bytes, size_t size, struct build_id_text *text)
{
    if (!size || 2 * size >= sizeof(text->digits))
        return NULL;
    for (size_t i = 0; i < size; i++)
        snprintf(text->digits + 2 * i, 3, "%02x", bytes[i]);
    return text->digits;
}

const char *elf_file_build_id(struct elf_file *file)
{
    const void *bytes;

    if (file->build_id.digits[0])
        return file->build_id.digits;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);
    return size > 0 ? elf_build_id_text(bytes, (size_t)size, &file->build_id) : NULL;
}

static struct segment *segment_at(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->segments.count; i++) {
        struct segment *segment = &file->segments.items[i];
        if (address >= segment->address && address - segment->address < segment->size)
            return segment;
    }
    return NULL;
}

/* A mapping starts on a page boundary, so it can start before its segment, inside another. */
static const struct segment *code_segment_mapped_from(struct elf_file *file, uint64_t offset)
{
    const struct segment *first = NULL;

    array_for_each (segment, &file->segments) {
        if (!(segment->flags & PF_X) || offset >= segment->offset + segment->size ||
            offset + LARGEST_PAGE <= segment->offset)
            continue;
        if (segment->offset - offset < (uint64_t)getpagesize())
            return segment;
        if (!first)
            first = segment;
    }
    return first;
}

int elf_file_load_bias(struct elf_file *file, uint64_t mapping_start, uint64_t mapping_offset,
                       uint64_t *bias)
{
    const struct segment *segment = code_segment_mapped_from(file, mapping_offset);

    if (!segment)
        return fail("the file has no code at offset %#" PRIx64, mapping_offset);
    *bias = mapping_start - mapping_offset - (segment->address - segment->offset);
    return 0;
}

const uint8_t *elf_file_constant_bytes(struct elf_file *file, uint64_t address, size_t *size)
{
    struct segment *segment = segment_at(file, address);

    if (!segment || segment->flags & PF_W)
        return NULL;
    uint64_t place = address - segment->address, start = place - place % WINDOW_SIZE;
    Elf_Data **window = map_ensure(&segment->windows, place / WINDOW_SIZE);
    if (window && !*window)
        *window = elf_getdata_rawchunk(file->elf, (int64_t)(segment->offset + start),
                                       MIN(WINDOW_SIZE + WINDOW_OVERLAP, segment->size - start),
                                       ELF_T_BYTE);
    if (!window || !*window)
        return NULL;
    *size = (*window)->d_size - (place - start);
    return (const uint8_t *)(*window)->d_buf + (place - start);
}

size_t elf_file_read_offset(const struct elf_file *file, uint64_t offset, void *buffer, size_t size)
{
    ssize_t count = pread(file->fd, buffer, size, (off_t)offset);

    return count < 0 ? 0 : (size_t)count;
}

size_t elf_file_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
    const struct segment *segment = segment_at(file, address);

    if (!segment)
        return 0;
    uint64_t skipped = address - segment->address;
    return elf_file_read_offset(file, segment->offset + skipped, buffer,
                                MIN(size, segment->size - skipped));
}

int elf_file_code_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    const struct segment *segment = segment_at(file, address);

    if (!segment || !(segment->flags & PF_X))
        return fail("the file has no code at %#" PRIx64, address);
    *offset = segment->offset + (address - segment->address);
    return 0;
}

int elf_file_each_data_segment(struct elf_file *file,
                               int (*visit)(void *context, uint64_t address, uint64_t size),
                               void *context)
{
    GElf_Phdr header;
    int result = 0;

    for (int i = 0; !result && i < PN_XNUM && gelf_getphdr(file->elf, i, &header); i++)
        if (header.p_type == PT_LOAD && header.p_flags & PF_W)
            result = visit(context, header.p_vaddr, header.p_memsz);
    return result;
}
