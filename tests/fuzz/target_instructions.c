/*
 * The input is an ELF file, which gets every search. Or it is a byte that chooses the architecture
 * and the request, and then the code of one function.
 */
#include "harness.h"
#include "probe/api_choice.h"
#include "probe/api_search.h"
#include "probe/code_range.h"
#include "probe/method_table.h"
#include "probe/pool_anchor.h"
#include "probe/references.h"
#include "probe/search.h"
#include "record/call_sites.h"

#include <elf.h>
#include <unistd.h>

#define FUNCTIONS_TRIED 24
#define RETURN_ADDRESSES_TRIED 16

struct trial {
    struct elf_file *file;
    uint64_t file_size;
    struct symbolizer *symbolizer;
    struct call_sites *sites;
    unsigned functions;
};

struct __attribute__((packed)) bare_file {
    Elf64_Ehdr header;
    Elf64_Phdr code;
};

static void plan(const struct trial *trial, const struct elf_function *function, unsigned choice)
{
    struct plan_request request = {3, {0, 2, RESULT_PLACE}, choice % 3, choice & 4, choice & 8};
    struct probe_plan plan;

    if (plan_probe(trial->file, function, &request, &plan))
        return;
    require(plan.entry_offset < trial->file_size && plan.exit_count <= PLAN_MAX_EXITS);
    require(request.return_probe_allowed || plan.route != ROUTE_RETURN_PROBE);
    for (size_t i = 0; i < plan.exit_count; i++)
        require(plan.exit_offsets[i] < trial->file_size);
}

static int read_place(void *context, const struct source_place *place)
{
    *(size_t *)context += strlen(place->function ?: "") + strlen(place->file ?: "");
    return 0;
}

static int try_function(void *context, const struct elf_function *function)
{
    struct trial *trial = context;
    struct code_range range, next;
    struct call_site site;
    size_t letters = 0;

    plan(trial, function, trial->functions);
    if (code_range_at(trial->file, function->address, &range))
        code_range_after(trial->file, &range, &next);
    if (trial->sites) {
        symbolizer_describe(trial->symbolizer, function->address, read_place, &letters);
        for (uint64_t i = 1; i <= RETURN_ADDRESSES_TRIED; i++)
            if (call_sites_find(trial->sites, function->address + i, &site))
                require(site.size && strlen(site.text) < sizeof(site.text));
    }
    return ++trial->functions >= FUNCTIONS_TRIED;
}

static void search_catalogue(int fd, struct elf_file *file)
{
    struct search_request request = {fd, library_by_file_name(elf_file_soname(file)), true,
                                     .path = "input"};
    struct api_findings findings = {0};
    found_probes found = {0};

    if (!search_file(&request, &found))
        search_check_essentials(&found, request.library);
    search_free(&found);
    api_choice_add(NULL);
    api_search(file, &findings);
    array_free(&findings.probes);
}

static void search_whole_file(struct trial *trial, int fd)
{
    uint64_t address;

    trial->symbolizer = symbolizer_open(fd, NULL, "input");
    trial->sites = trial->symbolizer ? call_sites_open(fd, trial->symbolizer) : NULL;
    elf_file_build_id(trial->file);
    elf_file_run_path(trial->file);
    elf_file_load_bias(trial->file, 0x7f0000001000, 0x1000, &address);
    elf_file_each_function(trial->file, try_function, trial);
    methods_in_file(trial->file, try_function, trial);
    if (!pool_anchor_find(trial->file, &address))
        plan(trial, &(struct elf_function){"report", address}, RESULT_UNNEEDED);
    search_catalogue(fd, trial->file);
    if (trial->sites)
        call_sites_close(trial->sites);
    if (trial->symbolizer)
        symbolizer_close(trial->symbolizer);
}

static void search_bare_code(const struct trial *trial, unsigned choice)
{
    uint64_t start = sizeof(struct bare_file), size = trial->file_size - start;
    reference_list found = {0};

    plan(trial, &(struct elf_function){"bare", start, choice & 16 ? size / 2 : size}, choice);
    references_find(trial->file, &(address_list){&start, 1}, &found);
    array_free(&found);
}

static int wrap_code(const uint8_t *code, size_t size, uint16_t machine)
{
    struct bare_file bare = {
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         ET_DYN,
         machine,
         EV_CURRENT,
         .e_phoff = sizeof(bare.header),
         .e_ehsize = sizeof(bare.header),
         .e_phentsize = sizeof(bare.code),
         .e_phnum = 1},
        {PT_LOAD, PF_R | PF_X, .p_filesz = sizeof(bare) + size, .p_memsz = sizeof(bare) + size},
    };
    int fd = fuzz_file("input", (const uint8_t *)&bare, sizeof(bare));

    require(write(fd, code, size) == (ssize_t)size);
    return fd;
}

static bool run(const uint8_t *data, size_t size)
{
    bool is_elf = fuzz_is_elf(data, size);
    unsigned choice = is_elf ? 0 : (unsigned)fuzz_take(&data, &size, 1);
    int fd = is_elf ? fuzz_file("input", data, size)
                    : wrap_code(data, size, choice & 0x80 ? EM_AARCH64 : EM_X86_64);
    struct trial trial = {elf_file_open(fd), (uint64_t)lseek(fd, 0, SEEK_END)};

    require(trial.file || is_elf);
    if (trial.file && is_elf)
        search_whole_file(&trial, fd);
    else if (trial.file)
        search_bare_code(&trial, choice);
    if (trial.file)
        elf_file_close(trial.file);
    close(fd);
    return true;
}

const struct fuzz_target instructions_target = {"instructions", run};
